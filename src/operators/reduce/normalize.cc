// Quantised tensors are normalised by portable loops in double precision, so they are rounded only once and have the
// same bits at every level.
#include "operators/reduce/normalize.h"

#include <array>
#include <cmath>
#include <functional>

#include "operators/elementwise/code_encoder.h"
#include "operators/pacing.h"

namespace weft {
namespace {

// Works on lines along one axis. The work's rows are the axes before it, and its columns those after.
class LineOperator : public Operator {
 public:
  LineOperator(std::string name, size_t axis, const TensorInfo& input, double element_cycles)
      : input_(input),
        length_(input.shape[axis]),
        inner_(input.shape.product(axis + 1, input.shape.rank)),
        last_axis_(axis + 1 == input.shape.rank),
        name_(std::move(name)),
        element_cycles_(element_cycles) {}

  Work work() const final {
    const size_t lines = input_.shape.elements() / length_;
    return {.rows = lines / inner_,
            .columns = inner_,
            .column_granule = 16,
            .cycles = static_cast<double>(lines) * (static_cast<double>(length_) * element_cycles_ + 20)};
  }

  std::string kernel_name() const final { return text(name_, " ", input_.type); }
  bool runs_in_place(size_t input) const final { return input == 0; }

  std::optional<Range> reads(size_t input, Range rows) const final {
    if (!last_axis_) return std::nullopt;
    return input == 0 ? rows : Range{0, 1};
  }

 protected:
  template <class T>
  const T* input_row(const Call& call, size_t row) const {
    return call.input<T>(0) + row * length_ * inner_;
  }

  template <class T>
  T* output_row(const Call& call, size_t row) const {
    return call.output<T>() + row * length_ * inner_;
  }

  const TensorInfo input_;
  const size_t length_, inner_;

 private:
  bool last_axis_;
  std::string name_;
  double element_cycles_;
};

class FloatLines final : public LineOperator {
 public:
  // A line is a row of the block if its elements are neighbours, and otherwise a column.
  using Kernel = std::function<void(const NormalizeBlock&, const Call&)>;

  FloatLines(std::string name, size_t axis, const TensorInfo& input, double element_cycles, Kernel kernel)
      : LineOperator(std::move(name), axis, input, element_cycles), kernel_(std::move(kernel)) {}

  Fault run(Region region, const Call& call) const noexcept override {
    const auto run_block = [&](size_t row, size_t rows, size_t columns, size_t stride) {
      const size_t first = region.columns.begin;
      kernel_({rows, columns, stride, input_row<float>(call, row) + first, output_row<float>(call, row) + first}, call);
    };
    if (inner_ == 1) {
      run_block(region.rows.begin, region.rows.size(), length_, length_);
      return {};
    }
    for (size_t row = region.rows.begin; row < region.rows.end; ++row) {
      run_block(row, length_, region.columns.size(), inner_);
    }
    return {};
  }

 private:
  Kernel kernel_;
};

class CodeSoftmax final : public LineOperator {
 public:
  CodeSoftmax(SoftmaxParams params, size_t axis, const TensorInfo& input, const TensorInfo& output)
      : LineOperator("softmax", axis, input, 5),
        logarithm_(params.logarithm),
        flip_((is_unsigned_byte(input.type) ? 0 : 128) ^ (params.beta < 0 ? 255 : 0)),
        step_(-std::abs(double{params.beta}) * input.quantization.scale),
        encode_(output, {}) {
    for (size_t i = 0; i < weights_.size(); ++i) weights_[i] = std::exp(static_cast<double>(i) * step_);
  }

  Fault run(Region region, const Call& call) const noexcept override {
    if (!logarithm_ && inner_ == 1 && length_ <= kRanks) {
      run_short_rows(input_row<uint8_t>(call, region.rows.begin), output_row<uint8_t>(call, region.rows.begin),
                     region.rows.size());
      return {};
    }
    Pacer pacer(call);
    for (size_t row = region.rows.begin; row < region.rows.end; ++row) {
      for (size_t column = region.columns.begin; column < region.columns.end; ++column) {
        run_line(input_row<uint8_t>(call, row) + column, output_row<uint8_t>(call, row) + column, pacer);
      }
    }
    return {};
  }

 private:
  static constexpr size_t kRanks = 256;

  // Too short for a table of results to pay. It takes one division for each row.
  void run_short_rows(const uint8_t* x, uint8_t* y, size_t rows) const {
    const size_t length = length_, flip = flip_;
    const CodeEncoder encode = encode_;
    for (size_t row = 0; row < rows; ++row, x += length, y += length) {
      size_t top = 0;
      for (size_t i = 0; i < length; ++i) top = std::max(top, x[i] ^ flip);
      double terms[kRanks], sums[2] = {};
      const auto add_term = [&](size_t i, double& sum) {
        terms[i] = weights_[top - (x[i] ^ flip)];
        sum += terms[i];
      };
      size_t i = 0;
      for (; i + 2 <= length; i += 2) {
        add_term(i, sums[0]);
        add_term(i + 1, sums[1]);
      }
      if (i < length) add_term(i, sums[0]);
      encode.encode_shares(terms, length, sums[0] + sums[1], y);
    }
  }

  void run_line(const uint8_t* x, uint8_t* y, Pacer& pacer) const {
    const size_t stride = inner_, end = length_ * stride;
    const int32_t flip = flip_;
    const CodeEncoder encode = encode_;
    int32_t top = 0;
    pacer.for_each(length_, [&](size_t i) { top = std::max(top, x[i * stride] ^ flip); });
    double sum = 0;
    pacer.for_each(length_, [&](size_t i) { sum += weights_[top - (x[i * stride] ^ flip)]; });
    if (pacer.stopped()) return;
    const double log_sum = logarithm_ ? std::log(sum) : 0;
    const auto result = [&](int32_t below) {
      return encode(logarithm_ ? below * step_ - log_sum : weights_[below] / sum);
    };
    if (length_ <= static_cast<size_t>(top)) {
      for (size_t i = 0; i < end; i += stride) y[i] = result(top - (x[i] ^ flip));
      return;
    }
    uint8_t table[kRanks];
    for (int32_t rank = 0; rank <= top; ++rank) table[rank ^ flip] = result(top - rank);
    pacer.for_each(length_, [&](size_t i) { y[i * stride] = table[x[i * stride]]; });
  }

  bool logarithm_;
  int32_t flip_;  // Turns a byte into a rank, which rises with its result.
  double step_;   // The exponent's change from one rank to the next below.
  CodeEncoder encode_;
  std::array<double, kRanks> weights_{};  // By ranks below the top.
};

class CodeNorm final : public LineOperator {
 public:
  CodeNorm(NormParams params, size_t axis, const TensorInfo& input, const TensorInfo& output)
      : LineOperator("norm", axis, input, 8), params_(params), encode_(output, {}) {}

  Fault run(Region region, const Call& call) const noexcept override {
    const float *scale = call.input<float>(1), *shift = call.input<float>(2);
    const int32_t flip = is_unsigned_byte(input_.type) ? 0 : 128, zero = input_.quantization.zero_point + flip;
    const CodeEncoder encode = encode_;
    const size_t count = length_;
    const double length = static_cast<double>(count), unit = input_.quantization.scale;
    Pacer pacer(call);
    for (size_t row = region.rows.begin; row < region.rows.end; ++row) {
      const auto* x = input_row<uint8_t>(call, row);
      auto* y = output_row<uint8_t>(call, row);
      int64_t sum = 0, squares = 0;
      pacer.for_each(count, [&](size_t i) {
        const int64_t steps = (x[i] ^ flip) - zero;
        sum += steps;
        squares += steps * steps;
      });
      const double mean = params_.form == NormForm::kLayer ? static_cast<double>(sum) / length : 0;
      const double spread = std::max(static_cast<double>(squares) - mean * static_cast<double>(sum), 0.0) * unit * unit;
      const double divisor = params_.form == NormForm::kLength ? std::max<double>(std::sqrt(spread), params_.epsilon)
                                                               : std::sqrt(spread / length + params_.epsilon);
      const double factor = divisor == 0 ? 0 : unit / divisor;
      pacer.for_each(count, [=](size_t i) {
        y[i] = encode(((x[i] ^ flip) - zero - mean) * factor * (scale ? scale[i] : 1) + (shift ? shift[i] : 0));
      });
    }
    return {};
  }

 private:
  NormParams params_;
  CodeEncoder encode_;
};

}  // namespace

std::unique_ptr<Operator> make_softmax(SoftmaxParams params, size_t axis, const TensorInfo& input,
                                       const TensorInfo& output, const Kernels& kernels) {
  if (is_quantized8(input.type)) return std::make_unique<CodeSoftmax>(params, axis, input, output);
  const bool neighbours = input.shape.product(axis + 1, input.shape.rank) == 1;
  const auto kernel = neighbours ? kernels.normalize.softmax_rows : kernels.normalize.softmax_columns;
  return std::make_unique<FloatLines>("softmax", axis, input, 1.2,
                                      [=](const NormalizeBlock& block, const Call&) { kernel(block, params); });
}

std::unique_ptr<Operator> make_norm(NormForm form, float epsilon, const TensorInfo& input, const TensorInfo& output,
                                    const Kernels& kernels) {
  const size_t axis = input.shape.rank - 1;
  if (is_quantized8(input.type)) return std::make_unique<CodeNorm>(NormParams{form, epsilon}, axis, input, output);
  const auto kernel = kernels.normalize.norm_rows;
  return std::make_unique<FloatLines>("norm", axis, input, 0.5, [=](const NormalizeBlock& block, const Call& call) {
    kernel(block, {form, epsilon, call.input<float>(1), call.input<float>(2)});
  });
}

}  // namespace weft
