#include "operators/convolution/depthwise.h"

#include <algorithm>

#include "ukernels/fp16.h"

namespace weft {
namespace {

std::span<const DepthwiseKernel> depthwise_kernels_for(const Kernels& best, const DepthwiseLayout& layout,
                                                       weft_type input) {
  const Kernels& kernels = best.lanes == layout.vector_floats ? best : *best.narrower;
  if (input == WEFT_F16) return kernels.fp16.depthwise;
  return input == WEFT_F32 ? kernels.depthwise.f32 : kernels.depthwise.quantized;
}

// The kernel that slides along a row of this window, or else the one that takes any window tap by tap.
const DepthwiseKernel& choose_depthwise_kernel(std::span<const DepthwiseKernel> kernels, const WindowAxis& x) {
  const bool always_inside =
      x.pad_before < static_cast<ptrdiff_t>(x.span()) && x.origin(x.output - 1) < static_cast<ptrdiff_t>(x.input);
  for (const DepthwiseKernel& kernel : kernels.subspan(1)) {
    if (kernel.width == x.size && kernel.stride == x.stride && always_inside &&
        (x.dilation == 1 || (x.stride == 1 && x.dilation <= x.input))) {
      return kernel;
    }
  }
  return kernels[0];
}

// The grid is output pixels, in whole image rows, by channels.
class Depthwise final : public Operator {
 public:
  Depthwise(const Kernels& kernels, std::shared_ptr<const PackedDepthwise> weights, const Window& window,
            const TensorInfo& input, Epilogue epilogue)
      : kernel_(choose_depthwise_kernel(depthwise_kernels_for(kernels, weights->layout, input.type), window.x)),
        weights_(std::move(weights)),
        layout_(weights_->layout),
        window_(window),
        input_(input),
        epilogue_(std::move(epilogue)),
        common_{.group_vectors = layout_.group_vectors(),
                .min = epilogue_.bounds().min,
                .max = epilogue_.bounds().max,
                .clamps = epilogue_.clamps(),
                .input_flip = sign_flip(input.type),
                .input_zero_point = signed_zero_point(input),
                .requantization = epilogue_.requantization()} {}

  Work work() const override {
    const size_t channels = input_.shape.channels();
    const uint64_t multiply_adds = uint64_t{window_.output_pixels()} * channels * window_.taps();
    return {.rows = window_.output_pixels(),
            .columns = channels,
            .row_granule = window_.x.output,
            .column_granule = kAlignment / element_size(input_.type),
            .cycles = static_cast<double>(multiply_adds) / static_cast<double>(layout_.lanes()) + epilogue_.cycles(),
            .row_cut_cycles = static_cast<double>(layout_.bytes()) / 16,
            .multiply_adds = multiply_adds,
            .weight_bytes = layout_.bytes()};
  }

  std::string kernel_name() const override {
    const std::string name = text("depthwise_", layout_.fp16 ? "fp16" : input_.type == WEFT_F32 ? "f32" : "i8");
    return kernel_.width == 1 ? name + "_taps" : text(name, "_w", kernel_.width, "s", kernel_.stride);
  }

  size_t scratch_bytes() const override { return window_.taps() * sizeof(DepthwiseTaps); }

  std::optional<Range> reads(size_t input, Range rows) const override {
    if (input == kPackedInput) return std::nullopt;
    return input == kDataInput ? window_.reads(rows) : epilogue_.reads(input, rows);
  }

  Fault run(Region region, const Call& call) const noexcept override {
    const size_t width = window_.x.output, size = element_size(input_.type);
    auto* taps = reinterpret_cast<DepthwiseTaps*>(call.scratch);
    DepthwiseRun run = common_;
    run.channels = region.columns.size();
    run.rows = taps;
    const size_t group = region.columns.begin / layout_.lanes();
    run.weights = reinterpret_cast<const float*>(packed_data(*weights_, call) + group * layout_.group_bytes());
    for (size_t pixel = region.rows.begin; pixel < region.rows.end; pixel += width) {
      const size_t image = pixel / width / window_.y.output;
      const Row row{call.input(kDataInput) + image * window_.y.input * row_bytes() + region.columns.begin * size,
                    pixel / width % window_.y.output,
                    call.output() + pixel * output_stride() + region.columns.begin * size};
      kernel_.width == 1 ? run_by_taps(row, run, taps) : run_sliding(row, run, taps);
      if (epilogue_.has_stages()) epilogue_.apply(call, {pixel, pixel + width}, region.columns);
    }
    return {};
  }

 private:
  struct Row {
    const std::byte* image;
    size_t y;
    std::byte* output;
  };

  size_t row_bytes() const { return window_.x.input * input_.pixel_bytes(); }
  size_t output_stride() const { return epilogue_.result().pixel_bytes(); }

  DepthwiseTaps taps_at(const Row& row, size_t ky, size_t kx, size_t column) const {
    const size_t y = window_.y.origin(row.y) + ky * window_.y.dilation;
    return {row.image + y * row_bytes() + column * input_.pixel_bytes(),
            (layout_.header_vectors() + ky * window_.x.size + kx) * layout_.vector_floats};
  }

  // With dilation d, every d-th output sees every d-th input as an undilated row.
  void run_sliding(const Row& row, DepthwiseRun& run, DepthwiseTaps* taps) const {
    const WindowAxis& x = window_.x;
    const Range rows = window_.y.taps(row.y);
    const auto dilation = static_cast<ptrdiff_t>(x.dilation);
    run.row_count = rows.size();
    run.input_stride = x.dilation * input_.pixel_bytes();
    run.output_stride = x.dilation * output_stride();
    for (size_t phase = 0; phase < std::min(x.dilation, x.output); ++phase) {
      const ptrdiff_t column = (x.origin(phase) % dilation + dilation) % dilation;
      for (size_t i = 0; i < rows.size(); ++i) taps[i] = taps_at(row, rows.begin + i, 0, column);
      run.upcoming[0] = rows.empty() ? 0 : reinterpret_cast<uintptr_t>(taps[rows.size() - 1].input) + row_bytes();
      run.upcoming[1] = run.upcoming[0] + row_bytes();
      run.pixels = divide_up(x.output - phase, x.dilation);
      run.first_column = (x.origin(phase) - column) / dilation;
      run.columns = divide_up(x.input - column, x.dilation);
      run.output = row.output + phase * output_stride();
      kernel_.run(run);
    }
  }

  // The interior is one run. Each pixel at the edges has its own list of taps.
  void run_by_taps(const Row& row, DepthwiseRun& run, DepthwiseTaps* taps) const {
    const WindowAxis& x = window_.x;
    const Range rows = window_.y.taps(row.y), interior = x.interior();
    run.input_stride = x.stride * input_.pixel_bytes();
    run.output_stride = output_stride();
    for (size_t cell = 0; cell < x.output; cell += run.pixels) {
      const Range columns = x.taps(cell);
      run.row_count = 0;
      for (size_t ky = rows.begin; ky < rows.end; ++ky) {
        for (size_t kx = columns.begin; kx < columns.end; ++kx) {
          taps[run.row_count++] = taps_at(row, ky, kx, x.origin(cell) + kx * x.dilation);
        }
      }
      run.pixels = run.columns = cell == interior.begin && !interior.empty() ? interior.size() : 1;
      run.output = row.output + cell * output_stride();
      kernel_.run(run);
    }
  }

  const DepthwiseKernel& kernel_;
  std::shared_ptr<const PackedDepthwise> weights_;
  const DepthwiseLayout& layout_;
  Window window_;
  TensorInfo input_;
  Epilogue epilogue_;
  DepthwiseRun common_;
};

}  // namespace

std::unique_ptr<Operator> make_depthwise(const Kernels& kernels, std::shared_ptr<const PackedDepthwise> weights,
                                         const Window& window, const TensorInfo& input, Epilogue epilogue) {
  return std::make_unique<Depthwise>(kernels, std::move(weights), window, input, std::move(epilogue));
}

}  // namespace weft
