#include "operators/image/resize.h"

#include <cmath>
#include <cstring>

#include "operators/image/resampling.h"
#include "operators/pacing.h"
#include "ukernels/movement.h"
#include "ukernels/resize.h"

namespace weft {
namespace {

// Where each output cell of one axis samples the input. Positions are exact fractions, so that a cell that falls on an
// input cell, or midway between two, does so at every size.
Buffer place_between(weft_sampling sampling, size_t input, size_t output, const Allocator& allocator) {
  const auto in = static_cast<int64_t>(input), out = static_cast<int64_t>(output);
  const bool corners = sampling == WEFT_SAMPLING_ALIGN_CORNERS;
  const int64_t step = 2 * (corners ? in - 1 : in), denominator = 2 * (corners ? std::max<int64_t>(out - 1, 1) : out);
  const int64_t start = sampling == WEFT_SAMPLING_HALF_PIXEL ? in - out : 0;
  Buffer samples = allocator.allocate(output * sizeof(Sample));
  for (int64_t i = 0; i < out; ++i) {
    const int64_t numerator = std::clamp<int64_t>(start + i * step, 0, (in - 1) * denominator);
    const auto first = static_cast<uint32_t>(numerator / denominator);
    const int64_t rest = numerator % denominator;
    const auto weight = static_cast<float>(static_cast<double>(rest) / static_cast<double>(denominator));
    samples.as<Sample>()[i] = {first, first + (rest != 0), weight};
  }
  return samples;
}

// The input cell that each output cell of one axis copies. Every step is in fp32, as in the frameworks that train
// models, so a position that is exactly on a boundary may fall just before it.
Buffer place_nearest(weft_sampling sampling, size_t input, size_t output, const Allocator& allocator) {
  const bool corners = sampling == WEFT_SAMPLING_ALIGN_CORNERS;
  const size_t ends = corners && output > 1 ? 1 : 0;
  const float ratio = static_cast<float>(input - ends) / static_cast<float>(output - ends);
  const float offset = sampling == WEFT_SAMPLING_HALF_PIXEL ? 0.5F : 0;
  Buffer samples = allocator.allocate(output * sizeof(Sample));
  for (size_t i = 0; i < output; ++i) {
    const float position = (static_cast<float>(i) + offset) * ratio;
    const auto cell = static_cast<size_t>(corners ? std::round(position) : position);
    const auto inside = static_cast<uint32_t>(std::min(cell, input - 1));
    samples.as<Sample>()[i] = {inside, inside, 0};
  }
  return samples;
}

// Kernels work along rows, and would spend their time starting on such short ones.
bool is_column_resize(const TensorInfo& input, const TensorInfo& output) {
  constexpr size_t kShortRow = 8;
  return input.shape[2] == 1 && output.shape[2] <= kShortRow;
}

class ResizeOperator : public Operator {
 public:
  std::optional<Range> reads(size_t /*input*/, Range rows) const override {
    return pixels_under(input_.shape, output_.shape, rows, [&](size_t y) {
      return Range{row_sample(y).first, row_sample(y).second + size_t{1}};
    });
  }

 protected:
  using Placement = Buffer (*)(weft_sampling, size_t input, size_t output, const Allocator&);

  // With `as_row`, an input of one column is run as the row that has the same bytes, and so is the whole output.
  ResizeOperator(weft_sampling sampling, Placement place, const TensorInfo& input, const TensorInfo& output,
                 bool as_row, const Allocator& allocator)
      : input_(as_row ? as_one_row(input) : input),
        output_(as_row ? as_one_row(output) : output),
        rows_(place(sampling, input_.shape[1], output_.shape[1], allocator)),
        columns_(place(sampling, input_.shape[2], output.shape[as_row ? 1 : 2], allocator)) {
    if (!as_row || output.shape[2] == 1) return;
    const Buffer by_row = std::exchange(columns_, allocator.allocate(output_.shape[2] * sizeof(Sample)));
    for (size_t x = 0; x < output_.shape[2]; ++x) columns_.as<Sample>()[x] = by_row.as<Sample>()[x / output.shape[2]];
  }

  const Sample& row_sample(size_t y) const { return rows_.as<Sample>()[y]; }
  const Sample& column_sample(size_t x) const { return columns_.as<Sample>()[x]; }

  TensorInfo input_, output_;

 private:
  Buffer rows_, columns_;
};

// Stretches each input row once, and blends pairs of stretched rows as flat arrays, whatever the channel count. It goes
// down the image in strips narrow enough for the pair to stay in the first-level cache.
class BilinearResizeOperator final : public ResizeOperator {
 public:
  BilinearResizeOperator(weft_sampling sampling, Bounds bounds, const TensorInfo& input, const TensorInfo& output,
                         const Kernels& kernels, const Allocator& allocator)
      // Codes are rescaled between the two axes, so their order counts unless that changes nothing.
      : ResizeOperator(sampling, place_between, input, output,
                       is_column_resize(input, output) && input.quantization.scale == output.quantization.scale,
                       allocator),
        rescaling_(make_rescaling(input, output, bounds)),
        kernels_(is_quantized8(input.type) ? kernels.resize.codes : kernels.resize.floats) {}

  Work work() const override {
    const auto row = static_cast<double>(output_.shape.product(2, 4));
    const size_t stretched_rows = input_.shape[0] * std::min(input_.shape[1], 2 * output_.shape[1]);
    return {.rows = output_.shape.pixels(),
            .cycles = 0.3 * (static_cast<double>(output_.shape.elements()) + row * static_cast<double>(stretched_rows)),
            .row_cut_cycles = 0.6 * row};
  }

  std::string kernel_name() const override { return text("resize_bilinear_2d_", input_.type); }
  size_t scratch_bytes() const override { return 2 * kRowFloats * sizeof(float); }

  Fault run(Region region, const Call& call) const noexcept override {
    const size_t channels = output_.shape.channels(), depth = even_block(channels, kStripFloats);
    for_each_patch(output_.shape, region.rows, [&](const Patch& patch) {
      const size_t width = even_block(patch.x.size(), kStripFloats / depth);
      for (size_t x = patch.x.begin; x < patch.x.end; x += width) {
        for (size_t c = 0; c < channels && !(c > 0 && call.stopped()); c += depth) {
          resize_strip({patch.image, patch.y, {x, std::min(x + width, patch.x.end)}},
                       {c, std::min(c + depth, channels)}, call);
        }
      }
    });
    return {};
  }

 private:
  static constexpr size_t kStripFloats = 2560, kRowFloats = kStripFloats + kStretchedSlack;

  void resize_strip(const Patch& strip, Range channels, const Call& call) const {
    struct Stretched {
      float* data;
      size_t row = SIZE_MAX;
    };
    auto* scratch = reinterpret_cast<float*>(call.scratch);
    Stretched top{scratch}, bottom{scratch + kRowFloats};
    const size_t floats = strip.x.size() * channels.size();
    // What lies past a row's end is computed with and dropped, so it should be a plain number.
    for (float* row : {top.data, bottom.data}) std::fill_n(row + floats, kStretchedSlack, 0.0F);
    const size_t gapless_bytes = input_.dense() && channels.begin == 0 ? input_.shape[2] * input_.pixel_bytes() : 0;
    const auto hold = [&](Stretched& stretched, size_t row) {
      if (std::exchange(stretched.row, row) == row) return;
      kernels_.stretch({strip.x.size(), channels.size(), &column_sample(strip.x.begin),
                        call.input(0) + byte_offset(input_, strip.image, row, 0, channels.begin), input_.pixel_bytes(),
                        gapless_bytes, stretched.data},
                       rescaling_);
    };
    const bool flat = output_.pixel_bytes() == channels.size() * element_size(output_.type);
    for (size_t y = strip.y.begin; y < strip.y.end; ++y) {
      const Sample& sample = row_sample(y);
      if (bottom.row == sample.first) std::swap(top, bottom);
      hold(top, sample.first);
      const bool between = sample.second != sample.first;
      if (between) hold(bottom, sample.second);
      kernels_.blend(
          {flat ? 1 : strip.x.size(), flat ? floats : channels.size(), top.data, between ? bottom.data : top.data,
           sample.weight, call.output() + byte_offset(output_, strip.image, y, strip.x.begin, channels.begin),
           output_.pixel_bytes()},
          rescaling_);
    }
  }

  Rescaling rescaling_;
  const ResizeKernels::ForType& kernels_;
};

class NearestResizeOperator final : public ResizeOperator {
 public:
  NearestResizeOperator(weft_sampling sampling, const TensorInfo& input, const TensorInfo& output,
                        const Kernels& kernels, const Allocator& allocator)
      : ResizeOperator(sampling, place_nearest, input, output, is_column_resize(input, output), allocator),
        kernels_(kernels.movement),
        offsets_(allocator.allocate(output_.shape[2] * sizeof(size_t))) {
    for (size_t x = 0; x < output_.shape[2]; ++x) {
      offsets_.as<size_t>()[x] = column_sample(x).first * input.pixel_bytes();
    }
  }

  Work work() const override {
    const size_t pixels = output_.shape.pixels();
    return {.rows = pixels,
            .columns = output_.shape.channels(),
            .column_granule = kLongRun,
            .cycles = static_cast<double>(pixels) + static_cast<double>(output_.bytes()) / 16};
  }

  std::string kernel_name() const override { return "gather"; }

  Fault run(Region region, const Call& call) const noexcept override {
    const size_t channel = region.columns.begin, bytes = region.columns.size() * element_size(output_.type);
    for_each_patch(output_.shape, region.rows, [&](const Patch& patch) {
      const std::byte* above = nullptr;
      for (size_t y = patch.y.begin; y < patch.y.end; ++y) {
        std::byte* to = call.output() + byte_offset(output_, patch.image, y, patch.x.begin, channel);
        if (above && row_sample(y).first == row_sample(y - 1).first && bytes == output_.pixel_bytes()) {
          std::memcpy(to, above, patch.x.size() * bytes);
        } else {
          kernels_.gather({.from = call.input(0) + byte_offset(input_, patch.image, row_sample(y).first, 0, channel),
                           .to = to,
                           .bytes = bytes,
                           .inner = {.count = patch.x.size(), .to = static_cast<ptrdiff_t>(output_.pixel_bytes())}},
                          offsets_.as<size_t>() + patch.x.begin);
        }
        above = to;
      }
    });
    return {};
  }

 private:
  const MovementKernels& kernels_;
  Buffer offsets_;
};

}  // namespace

std::unique_ptr<Operator> make_bilinear_resize(weft_sampling sampling, Bounds bounds, const TensorInfo& input,
                                               const TensorInfo& output, const Kernels& kernels,
                                               const Allocator& allocator) {
  return std::make_unique<BilinearResizeOperator>(sampling, bounds, input, output, kernels, allocator);
}

std::unique_ptr<Operator> make_nearest_resize(weft_sampling sampling, const TensorInfo& input, const TensorInfo& output,
                                              const Kernels& kernels, const Allocator& allocator) {
  return std::make_unique<NearestResizeOperator>(sampling, input, output, kernels, allocator);
}

}  // namespace weft
