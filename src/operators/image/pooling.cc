#include "operators/image/pooling.h"

#include <cmath>
#include <cstring>
#include <utility>

#include "base/memory.h"
#include "operators/image/resampling.h"
#include "operators/pacing.h"
#include "ukernels/movement.h"
#include "ukernels/pooling.h"

namespace weft {
namespace {

const PoolingKernels::ForType& pooling_kernels_for(weft_type type, const Kernels& kernels) {
  return is_quantized8(type) ? kernels.pooling.codes : kernels.pooling.floats;
}

// A kernel takes a window in one go, so a larger one would hold up a stop.
constexpr size_t kMostKernelCells = size_t{1} << 22;

// Pools one channel of one window of any size, by the rules of the kernels.
class VastWindow {
 public:
  VastWindow(weft_op op, bool codes, const Rescaling& rescaling) : op_(op), codes_(codes), rescaling_(rescaling) {}

  void pool(const PoolingRun& run, size_t channel, Pacer& pacer) const {
    double sum = 0, best = -INFINITY;
    size_t position = run.first_position;
    for (size_t column = 0; column < run.columns && !pacer.stopped(); ++column) {
      pacer.for_each(run.rows, [&](size_t row) {
        const double x =
            read(static_cast<const std::byte*>(run.input) + row * run.row_stride + column * run.column_stride, channel);
        sum += x;
        if (x <= best || std::isnan(best)) return;
        best = x;
        position = run.first_position + column * run.window_height + row;
      });
    }
    const bool averages = op_ == WEFT_OP_AVERAGE_POOLING_2D;
    write(averages ? sum : best, averages ? run.rows * run.columns : 1, run.output, channel);
    if (run.positions) run.positions[channel] = static_cast<int32_t>(position);
  }

 private:
  double read(const std::byte* cell, size_t channel) const {
    if (!codes_) return reinterpret_cast<const float*>(cell)[channel];
    return (static_cast<uint8_t>(cell[channel]) ^ rescaling_.flip) - rescaling_.input_zero;
  }

  void write(double total, size_t cells, void* pixel, size_t channel) const {
    if (!codes_) {
      const auto result = static_cast<float>(total / static_cast<double>(cells));
      static_cast<float*>(pixel)[channel] = std::clamp(result, rescaling_.min, rescaling_.max);
      return;
    }
    const float steps = std::nearbyint(static_cast<float>(total) * rescaling_.ratio / static_cast<float>(cells));
    const float code = std::clamp<float>(steps + rescaling_.output_zero, rescaling_.min_code, rescaling_.max_code);
    static_cast<uint8_t*>(pixel)[channel] = static_cast<uint8_t>(code) ^ rescaling_.flip;
  }

  weft_op op_;
  bool codes_;
  const Rescaling& rescaling_;
};

class PoolingOperator final : public Operator {
 public:
  PoolingOperator(weft_op op, const Window& window, Bounds bounds, const TensorInfo& input, const TensorInfo& output,
                  TensorInfo positions, const Kernels& kernels)
      : op_(op),
        window_(window),
        interior_(window.x.interior()),
        input_(input),
        output_(output),
        positions_(std::move(positions)),
        rescaling_(make_rescaling(input, output, bounds)),
        copy_(kernels.movement.copy) {
    const PoolingKernels::ForType& typed = pooling_kernels_for(input.type, kernels);
    const bool like_codes = is_quantized8(input.type) && same_encoding(input, output);
    average_ = typed.average;
    kernel_ = op == WEFT_OP_AVERAGE_POOLING_2D  ? typed.average
              : op == WEFT_OP_ARGMAX_POOLING_2D ? typed.argmax
              : like_codes                      ? kernels.pooling.max_of_like_codes
                                                : typed.max;
    if (kernel_ == kernels.pooling.max_of_like_codes) few_channels_ = size_t{2} * kernels.lanes;
  }

  Work work() const override {
    const double cycles_per_cell = op_ == WEFT_OP_ARGMAX_POOLING_2D ? 0.4 : 0.15;
    return {.rows = window_.output_pixels(),
            .columns = output_.shape.channels(),
            .column_granule = 64 / element_size(input_.type),
            .cycles = cycles_per_cell * static_cast<double>(window_.most_cells() + 1) *
                      static_cast<double>(output_.shape.elements())};
  }

  std::string kernel_name() const override { return text(weft_op_name(op_), "_", input_.type); }

  std::optional<Range> reads(size_t /*input*/, Range rows) const override {
    return op_ == WEFT_OP_ARGMAX_POOLING_2D ? std::nullopt : std::optional(window_.reads(rows));
  }

  Fault run(Region region, const Call& call) const noexcept override {
    for_each_patch(output_.shape, region.rows, [&](const Patch& patch) {
      for (size_t y = patch.y.begin; y < patch.y.end && !call.stopped(); ++y) {
        pool_row(patch.image, y, patch.x, region.columns, call);
      }
    });
    return {};
  }

 private:
  static constexpr size_t kMostWastedStride = 3;

  void pool_row(size_t image, size_t y, Range xs, Range channels, const Call& call) const {
    const WindowAxis &vertical = window_.y, &horizontal = window_.x;
    const Range rows = vertical.taps(y);
    const size_t pixel_bytes = input_.pixel_bytes();
    PoolingRun run{.channels = channels.size(),
                   .window_stride = horizontal.stride * pixel_bytes,
                   .row_stride = vertical.dilation * horizontal.input * pixel_bytes,
                   .column_stride = horizontal.dilation * pixel_bytes,
                   .output_stride = output_.pixel_bytes(),
                   .positions_stride = positions_.pixel_bytes(),
                   .window_height = vertical.size};
    for (size_t x = xs.begin; x < xs.end; x += run.pixels) {
      const bool interior = x >= interior_.begin && x < interior_.end;
      const Range columns = interior ? Range{0, horizontal.size} : horizontal.taps(x);
      const bool vast = rows.size() * columns.size() > kMostKernelCells;
      run.pixels = interior && !rows.empty() && !vast ? std::min(xs.end, interior_.end) - x : 1;
      run.output = call.output() + byte_offset(output_, image, y, x, channels.begin);
      if (op_ == WEFT_OP_ARGMAX_POOLING_2D) {
        run.positions = call.output<int32_t>(1) + byte_offset(positions_, image, y, x, channels.begin) / 4;
      }
      if (rows.empty() || columns.empty()) {
        write_zeros(run);
        continue;
      }
      run.rows = rows.size();
      run.columns = columns.size();
      run.first_position = columns.begin * vertical.size + rows.begin;
      run.input =
          call.input(0) + byte_offset(input_, image, vertical.origin(y) + rows.begin * vertical.dilation,
                                      horizontal.origin(x) + columns.begin * horizontal.dilation, channels.begin);
      if (vast) {
        const VastWindow window(op_, is_quantized8(input_.type), rescaling_);
        Pacer pacer(call);
        for (size_t c = 0; c < run.channels; ++c) window.pool(run, c, pacer);
      } else {
        pool_run(run);
      }
    }
  }

  // Where pixels have no gaps, neighbouring windows are a whole row of channels to the kernel, which then has no tails.
  void pool_run(PoolingRun run) const {
    const size_t pixel_bytes = run.channels * element_size(input_.type), stride = window_.x.stride;
    const bool gapless = !run.positions && run.pixels > 1 && input_.pixel_bytes() == pixel_bytes;
    if (gapless && stride == 1 && run.output_stride == pixel_bytes) {
      run.channels *= std::exchange(run.pixels, 1);
    } else if (gapless && run.channels < few_channels_ && stride <= kMostWastedStride) {
      return pool_every_window(run, pixel_bytes);
    }
    kernel_(run, rescaling_);
  }

  // Computes the windows that the stride skips too, which costs less than leaving most lanes idle.
  void pool_every_window(const PoolingRun& run, size_t pixel_bytes) const {
    alignas(kAlignment) std::byte every[4096];
    const size_t most = sizeof every / run.window_stride;
    for (size_t first = 0; first < run.pixels; first += most) {
      const size_t pixels = std::min(most, run.pixels - first);
      PoolingRun flat = run;
      flat.pixels = 1;
      flat.channels *= (pixels - 1) * window_.x.stride + 1;
      flat.input = static_cast<const std::byte*>(run.input) + first * run.window_stride;
      flat.output = every;
      kernel_(flat, rescaling_);
      copy_({.from = every,
             .to = static_cast<std::byte*>(run.output) + first * run.output_stride,
             .bytes = pixel_bytes,
             .inner = {pixels, static_cast<ptrdiff_t>(run.window_stride), static_cast<ptrdiff_t>(run.output_stride)}});
    }
  }

  // For one window that lies wholly in the padding.
  void write_zeros(PoolingRun run) const {
    run.rows = run.columns = 0;
    run.input = run.output;  // Never read, but valid for arithmetic.
    average_(run, rescaling_);
    if (run.positions) std::memset(run.positions, 0, run.channels * sizeof(int32_t));
  }

  weft_op op_;
  Window window_;
  Range interior_;
  TensorInfo input_, output_, positions_;
  Rescaling rescaling_;
  decltype(MovementKernels::copy) copy_;
  PoolingKernel kernel_, average_;
  size_t few_channels_ = 8;  // Fewer leave half of a vector idle.
};

class UnpoolingOperator final : public Operator {
 public:
  UnpoolingOperator(const weft_window& window, TensorInfo values, const TensorInfo& output, const Kernels& kernels)
      : window_(window),
        values_(std::move(values)),
        output_(output),
        kernel_(pooling_kernels_for(output.type, kernels).unpool) {}

  Work work() const override {
    return {.rows = output_.shape.pixels(),
            .columns = output_.shape.channels(),
            .column_granule = kLongRun,
            .cycles = 0.4 * static_cast<double>(output_.shape.elements())};
  }

  std::string kernel_name() const override { return text("unpooling_2d_", output_.type); }

  std::optional<Range> reads(size_t /*input*/, Range rows) const override {
    return pixels_under(values_.shape, output_.shape, rows, [&](size_t y) {
      const size_t row = (y + window_.pad_before[0]) / window_.size[0];
      return Range{row, row + 1};
    });
  }

  Fault run(Region region, const Call& call) const noexcept override {
    bool in_range = true;
    for_each_patch(output_.shape, region.rows, [&](const Patch& patch) {
      const size_t height = window_.size[0], width = window_.size[1], column = patch.x.begin + window_.pad_before[1];
      for (size_t y = patch.y.begin; y < patch.y.end; ++y) {
        const size_t row = y + window_.pad_before[0];
        const size_t source = byte_offset(values_, patch.image, row / height, column / width, region.columns.begin);
        in_range &= kernel_(
            {.pixels = patch.x.size(),
             .channels = region.columns.size(),
             .pixel_stride = output_.shape.channels(),
             .values = call.input(0) + source,
             .positions = call.input<int32_t>(1) + source / element_size(values_.type),
             .output = call.output() + byte_offset(output_, patch.image, y, patch.x.begin, region.columns.begin),
             .row = row % height,
             .first_column = column % width,
             .window_height = height,
             .window_width = width,
             .zero_code = static_cast<uint8_t>(output_.quantization.zero_point)});
      }
    });
    return in_range ? Fault{} : Fault{WEFT_INVALID_DATA, "a position is out of range for the window"};
  }

 private:
  weft_window window_;
  TensorInfo values_, output_;
  UnpoolingKernel kernel_;
};

}  // namespace

std::unique_ptr<Operator> make_pooling(weft_op op, const Window& window, Bounds bounds, const TensorInfo& input,
                                       const TensorInfo& output, const TensorInfo& positions, const Kernels& kernels) {
  const bool one_column = window.x.input == 1 && window.x.output == 1 && !window.x.taps(0).empty();
  if (one_column && op != WEFT_OP_ARGMAX_POOLING_2D) {
    const Window along_width{window.batch, {}, window.y};
    return std::make_unique<PoolingOperator>(op, along_width, bounds, as_one_row(input), as_one_row(output), positions,
                                             kernels);
  }
  return std::make_unique<PoolingOperator>(op, window, bounds, input, output, positions, kernels);
}

std::unique_ptr<Operator> make_unpooling(const weft_window& window, const TensorInfo& values, const TensorInfo& output,
                                         const Kernels& kernels) {
  return std::make_unique<UnpoolingOperator>(window, values, output, kernels);
}

}  // namespace weft
