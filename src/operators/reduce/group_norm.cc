#include "operators/reduce/group_norm.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "operators/pacing.h"
#include "ukernels/normalize.h"

namespace weft {
namespace {

// Sums in fp32 run over this many rows, and then go on in double precision.
constexpr size_t kBandRows = 128;
// A row is a multiple of this many floats, unless one pixel is already long.
constexpr size_t kRowMultiple = 32, kLongPixel = 64;

// Of a group's elements less its first. Measuring from one of them keeps a large mean from cancelling the variance.
struct Deviations {
  double sum, squares;
};

class GroupNormStep : public Operator {
 protected:
  explicit GroupNormStep(const GroupNormPlan& plan) : plan_(plan), group_size_(plan.channels / plan.groups) {}

  double elements() const { return static_cast<double>(plan_.images * plan_.image_size); }

  // Calls `body(first element, rows, width)` for the whole rows among some of an image, and for a short last one.
  template <class Body>
  void for_each_block(Range rows, Body body) const {
    const size_t whole_rows = plan_.image_size / plan_.width, end = std::min(rows.end, whole_rows);
    if (rows.begin < end) body(rows.begin * plan_.width, end - rows.begin, plan_.width);
    if (rows.end > whole_rows) body(whole_rows * plan_.width, 1, plan_.image_size % plan_.width);
  }

  const GroupNormPlan plan_;
  const size_t group_size_;
};

// Its rows are the bands of all images.
class GroupSums final : public GroupNormStep {
 public:
  GroupSums(const GroupNormPlan& plan, const Kernels& kernels) : GroupNormStep(plan), kernels_(kernels.normalize) {}

  Work work() const override { return {.rows = plan_.images * plan_.bands, .cycles = 0.25 * elements()}; }
  std::string kernel_name() const override { return "group sums"; }

  Fault run(Region region, const Call& call) const noexcept override {
    Pacer pacer(call);
    for (size_t band = region.rows.begin; band < region.rows.end; ++band) {
      const float* image = call.input<float>(0) + band / plan_.bands * plan_.image_size;
      Deviations* totals = call.output<Deviations>() + band * plan_.groups;
      std::fill_n(totals, plan_.groups, Deviations{});
      const size_t first_row = band % plan_.bands * kBandRows;
      for_each_block(
          {first_row, std::min(first_row + kBandRows, plan_.rows)},
          [&](size_t first, size_t rows, size_t width) { add_block(image, first, rows, width, totals, pacer); });
    }
    return {};
  }

 private:
  void add_block(const float* image, size_t first, size_t rows, size_t width, Deviations* totals, Pacer& pacer) const {
    constexpr size_t kMostColumns = 256;
    float sums[kMostColumns], squares[kMostColumns];
    const auto count = static_cast<double>(rows);
    size_t group = 0, member = 0;
    for (size_t column = 0; column < width; column += kMostColumns) {
      const float* x = image + first + column;
      const size_t columns = std::min(kMostColumns, width - column);
      kernels_.sum_deviations({rows, columns, plan_.width, x, nullptr}, sums, squares);
      for (size_t i = 0; i < columns; ++i) {
        const double offset = double{x[i]} - image[group * group_size_];
        totals[group].sum += sums[i] + count * offset;
        totals[group].squares += squares[i] + offset * (2.0 * sums[i] + count * offset);
        if (++member < group_size_) continue;
        member = 0;
        if (++group == plan_.groups) group = 0;
      }
      if (pacer.stops_after(rows * columns)) return;
    }
  }

  const NormalizeKernels& kernels_;
};

// Its rows are the images, and its columns the groups. An image's tables are those of a ColumnScaling.
class GroupTables final : public GroupNormStep {
 public:
  GroupTables(const GroupNormPlan& plan, float epsilon) : GroupNormStep(plan), epsilon_(epsilon) {}

  Work work() const override {
    const size_t each = plan_.groups * (40 + 3 * plan_.bands) + 3 * plan_.width;
    return {.rows = plan_.images, .columns = plan_.groups, .cycles = static_cast<double>(plan_.images * each)};
  }
  std::string kernel_name() const override { return "group tables"; }

  Fault run(Region region, const Call& call) const noexcept override {
    Pacer pacer(call);
    for (size_t image = region.rows.begin; image < region.rows.end; ++image) {
      for (size_t group = region.columns.begin; group < region.columns.end; ++group) fill(image, group, call, pacer);
    }
    return {};
  }

 private:
  void fill(size_t image, size_t group, const Call& call, Pacer& pacer) const {
    const Deviations* parts = call.input<Deviations>(1) + image * plan_.bands * plan_.groups + group;
    Deviations total{};
    for (size_t band = 0; band < plan_.bands; ++band) {
      total.sum += parts[band * plan_.groups].sum;
      total.squares += parts[band * plan_.groups].squares;
    }
    const size_t members = plan_.image_size / plan_.groups, first = group * group_size_;
    const double offset = total.sum / static_cast<double>(members);
    const double variance = std::max(total.squares / static_cast<double>(members) - offset * offset, 0.0);
    const double divisor = std::sqrt(variance + epsilon_), factor = divisor == 0 ? 0 : 1 / divisor;
    const auto mean = static_cast<float>(call.input<float>(0)[image * plan_.image_size + first] + offset);

    const float *scale = call.input<float>(2), *shift = call.input<float>(3);
    float* means = call.output<float>() + image * 3 * plan_.width;
    float *factors = means + plan_.width, *shifts = factors + plan_.width;
    pacer.for_each(group_size_, [&](size_t member) {
      const size_t channel = first + member;
      for (size_t column = channel; column < plan_.width; column += plan_.channels) {
        means[column] = mean;
        factors[column] = static_cast<float>(scale ? factor * scale[channel] : factor);
        shifts[column] = shift ? shift[channel] : 0;
      }
    });
  }

  float epsilon_;
};

// Its rows are the rows of all images.
class GroupScaling final : public GroupNormStep {
 public:
  GroupScaling(const GroupNormPlan& plan, const Kernels& kernels) : GroupNormStep(plan), kernels_(kernels.normalize) {}

  Work work() const override {
    return {.rows = plan_.images * plan_.rows,
            .columns = plan_.width,
            .column_granule = kLongRun,
            .cycles = 0.35 * elements()};
  }
  std::string kernel_name() const override { return "group norm"; }
  bool runs_in_place(size_t input) const override { return input == 0; }

  Fault run(Region region, const Call& call) const noexcept override {
    for (Range rows = region.rows; !rows.empty();) {
      const size_t image = rows.begin / plan_.rows, first_row = rows.begin % plan_.rows;
      const size_t count = std::min(rows.size(), plan_.rows - first_row);
      const float* means = call.input<float>(1) + image * 3 * plan_.width + region.columns.begin;
      for_each_block({first_row, first_row + count}, [&](size_t first, size_t block_rows, size_t width) {
        const size_t start = image * plan_.image_size + first + region.columns.begin;
        const size_t columns = std::min(width, region.columns.end) - region.columns.begin;
        kernels_.scale_columns(
            {block_rows, columns, plan_.width, call.input<float>(0) + start, call.output<float>() + start},
            {means, means + plan_.width, means + 2 * plan_.width});
      });
      rows.begin += count;
    }
    return {};
  }

 private:
  const NormalizeKernels& kernels_;
};

}  // namespace

GroupNormPlan::GroupNormPlan(const Shape& x, size_t group_count)
    : images(x[0]),
      image_size(x.product(1, x.rank)),
      channels(x.channels()),
      groups(group_count),
      width(channels >= kLongPixel ? channels : std::min(std::lcm(channels, kRowMultiple), image_size)),
      rows(divide_up(image_size, width)),
      bands(divide_up(rows, kBandRows)) {}

std::unique_ptr<Operator> make_group_sums(const GroupNormPlan& plan, const Kernels& kernels) {
  return std::make_unique<GroupSums>(plan, kernels);
}

std::unique_ptr<Operator> make_group_tables(const GroupNormPlan& plan, float epsilon) {
  return std::make_unique<GroupTables>(plan, epsilon);
}

std::unique_ptr<Operator> make_group_scaling(const GroupNormPlan& plan, const Kernels& kernels) {
  return std::make_unique<GroupScaling>(plan, kernels);
}

}  // namespace weft
