#include "operators/convolution/depthwise.h"

#include <algorithm>
#include <array>

#include "ukernels/fp16.h"

namespace weft {
namespace {

constexpr size_t kMostLanes = 16;
// A long row is taken in parts, so that the epilogue finds each in the cache.
constexpr size_t kPartBytes = 32 << 10;

std::span<const DepthwiseKernel> depthwise_kernels_for(const Kernels& best, const DepthwiseLayout& layout,
                                                       weft_type input) {
  const Kernels& kernels = best.lanes == layout.vector_floats ? best : *best.narrower;
  const DepthwiseKernels& own = kernels.depthwise;
  if (layout.spreads) return {input == WEFT_F32 ? &own.spreading_f32 : &own.spreading_quantized, 1};
  if (input == WEFT_F16) return kernels.fp16.depthwise;
  if (input == WEFT_F32) return own.f32;
  return own.quantized;
}

// The kernel that slides along a row of this window, or else the one that takes any window tap by tap.
const DepthwiseKernel& choose_depthwise_kernel(std::span<const DepthwiseKernel> kernels, const WindowAxis& x) {
  const bool always_inside =
      x.pad_before < static_cast<ptrdiff_t>(x.span()) && x.origin(x.output - 1) < static_cast<ptrdiff_t>(x.input);
  if (x.output == 1) return kernels[0];
  for (const DepthwiseKernel& kernel : kernels.subspan(1)) {
    if (kernel.width == x.size && kernel.stride == x.stride && always_inside &&
        (x.dilation == 1 || (x.stride == 1 && x.dilation <= x.input))) {
      return kernel;
    }
  }
  return kernels[0];
}

// The grid is output pixels, in whole rows unless it is a signal, by cache lines of channels. The last line also takes
// the channels that are left over.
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
        element_bytes_(element_size(input.type)),
        pixel_bytes_(input.pixel_bytes()),
        row_bytes_(window.x.input * pixel_bytes_),
        output_stride_(epilogue_.result().pixel_bytes()),
        common_{.group_vectors = layout_.piece_vectors(),
                .min = epilogue_.bounds().min,
                .max = epilogue_.bounds().max,
                .clamps = epilogue_.clamps(),
                .input_flip = sign_flip(input.type),
                .input_zero_point = signed_zero_point(input),
                .requantization = epilogue_.requantization(),
                .depth = layout_.group_depth},
        line_channels_(layout_.spreads ? layout_.channels : kAlignment / element_bytes_),
        lines_(std::max<size_t>(layout_.channels / line_channels_, 1)),
        line_weight_bytes_(line_channels_ / layout_.lanes() * layout_.piece_bytes()),
        part_cells_(round_up(kPartBytes / output_stride_ + 1, kSignalGranule)),
        interior_(window.x.interior()) {
    if (layout_.spreads) find_sources();
  }

  Work work() const override {
    const size_t pixels = window_.output_pixels();
    const double vectors = static_cast<double>(pixels) * static_cast<double>(layout_.pieces() * layout_.weights);
    return {.rows = pixels,
            .columns = lines_,
            .row_granule = window_.is_signal() ? kSignalGranule : window_.x.output,
            .cycles = vectors / static_cast<double>(pixels_together_) + epilogue_.cycles(),
            .row_cut_cycles = static_cast<double>(layout_.bytes()) / 16,
            .multiply_adds = uint64_t{pixels} * layout_.channels * layout_.weights,
            .weight_bytes = layout_.bytes()};
  }

  std::string kernel_name() const override {
    const std::string name = text("depthwise_", layout_.fp16 ? "fp16" : input_.type == WEFT_F32 ? "f32" : "i8");
    if (layout_.spreads) return name + "_spread";
    return kernel_.width == 1 ? name + "_taps" : text(name, "_w", kernel_.width, "s", kernel_.stride);
  }

  size_t scratch_bytes() const override { return window_.taps() * sizeof(DepthwiseTaps); }

  std::optional<Range> reads(size_t input, Range rows) const override {
    if (input == kPackedInput) return std::nullopt;
    return input == kDataInput ? window_.reads_finely(rows) : epilogue_.reads(input, rows);
  }

  Fault run(Region region, const Call& call) const noexcept override {
    const size_t width = window_.x.output;
    const Range channels{region.columns.begin * line_channels_,
                         region.columns.end == lines_ ? layout_.channels : region.columns.end * line_channels_};
    auto* taps = reinterpret_cast<DepthwiseTaps*>(call.scratch);
    DepthwiseRun run = common_;
    run.channels = channels.size();
    run.rows = taps;
    run.sources = sources_.data();
    run.weights =
        reinterpret_cast<const float*>(packed_data(*weights_, call) + region.columns.begin * line_weight_bytes_);
    for (size_t pixel = region.rows.begin; pixel < region.rows.end;) {
      const auto [index, cell] = divide(pixel, width);
      const auto [image, y] = divide(index, window_.y.output);
      const size_t left = std::min(width - cell, region.rows.end - pixel);
      const size_t count = left < 2 * part_cells_ || !epilogue_.has_stages() ? left : part_cells_;
      const Row row{call.input(kDataInput) + image * window_.y.input * row_bytes_ + channels.begin * element_bytes_,
                    y,
                    {cell, cell + count},
                    call.output() + index * width * output_stride_ + channels.begin * element_bytes_};
      if (kernel_.width == 1) {
        run_by_taps(row, run, taps);
      } else {
        run_sliding(row, run, taps);
      }
      if (epilogue_.has_stages()) epilogue_.apply(call, {pixel, pixel + count}, channels);
      pixel += count;
    }
    return {};
  }

 private:
  // A part of one output row.
  struct Row {
    const std::byte* image;
    size_t y;
    Range cells;
    std::byte* output;  // Of cell 0.
  };

  void find_sources() {
    const bool is_dense = input_.dense() && epilogue_.result().dense();
    pixels_together_ = is_dense ? layout_.pixels_per_vector(window_.x.stride) : 1;
    const size_t width = layout_.groups_per_vector() * layout_.group_columns();
    for (size_t lane = 0; lane < pixels_together_ * width; ++lane) {
      const size_t pixel_start = lane / width * window_.x.stride * input_.shape.channels();
      sources_[lane] = static_cast<int32_t>(pixel_start + lane % width / layout_.group_columns() * layout_.group_depth);
    }
  }

  DepthwiseTaps taps_at(const Row& row, size_t ky, size_t kx, size_t column) const {
    const size_t y = window_.y.origin(row.y) + ky * window_.y.dilation;
    return {row.image + y * row_bytes_ + column * pixel_bytes_,
            (layout_.header_vectors() + (ky * window_.x.size + kx) * layout_.group_depth) * layout_.vector_floats};
  }

  // The rows below the window. Past the image there may be no memory, which is slow to prefetch, so its last row stands
  // in.
  void find_upcoming(const Row& row, Range taps, DepthwiseRun& run) const {
    const size_t last = window_.y.origin(row.y) + (taps.end - 1) * window_.y.dilation;
    for (size_t i = 0; i < std::size(run.upcoming); ++i) {
      run.upcoming[i] =
          reinterpret_cast<uintptr_t>(row.image) + std::min(last + 1 + i, window_.y.input - 1) * row_bytes_;
    }
  }

  // With dilation d, every d-th output sees every d-th input as an undilated row.
  void run_sliding(const Row& row, DepthwiseRun& run, DepthwiseTaps* taps) const {
    const WindowAxis& x = window_.x;
    const Range rows = window_.y.taps(row.y);
    const auto dilation = static_cast<ptrdiff_t>(x.dilation);
    run.row_count = rows.size();
    run.input_stride = x.dilation * pixel_bytes_;
    run.output_stride = x.dilation * output_stride_;
    for (size_t phase = row.cells.begin; phase < std::min(row.cells.begin + x.dilation, row.cells.end); ++phase) {
      const ptrdiff_t column = dilation == 1 ? 0 : (x.origin(phase) % dilation + dilation) % dilation;
      const auto undilated = [&](ptrdiff_t cells) { return dilation == 1 ? cells : cells / dilation; };
      for (size_t i = 0; i < rows.size(); ++i) taps[i] = taps_at(row, rows.begin + i, 0, column);
      find_upcoming(row, rows, run);
      run.pixels = undilated(static_cast<ptrdiff_t>(row.cells.end - phase) + dilation - 1);
      run.first_column = undilated(x.origin(phase) - column);
      run.columns = undilated(static_cast<ptrdiff_t>(x.input) - column + dilation - 1);
      run.output = row.output + phase * output_stride_;
      kernel_.run(run);
    }
  }

  // Neighbouring pixels that find the same taps inside the input are one run.
  void run_by_taps(const Row& row, DepthwiseRun& run, DepthwiseTaps* taps) const {
    const WindowAxis& x = window_.x;
    const Range rows = window_.y.taps(row.y);
    const size_t input_step = x.dilation * pixel_bytes_, weight_step = layout_.group_depth * layout_.vector_floats;
    for (size_t cell = row.cells.begin; cell < row.cells.end;) {
      const Range columns = x.taps(cell);
      size_t end = cell >= interior_.begin && cell < interior_.end ? std::min(interior_.end, row.cells.end) : cell + 1;
      while (x.dilation > 1 && end < row.cells.end && x.taps(end) == columns) ++end;
      // Whole vectors of pixels go first, and the rest in a run of their own.
      const size_t together = std::min(pixels_together_, end - cell);
      DepthwiseTaps* next = taps;
      for (size_t ky = rows.begin; ky < rows.end && !columns.empty(); ++ky) {
        DepthwiseTaps tap = taps_at(row, ky, columns.begin, x.origin(cell) + columns.begin * x.dilation);
        for (const DepthwiseTaps* last = next + columns.size(); next != last; ++next) {
          *next = tap;
          tap = {static_cast<const std::byte*>(tap.input) + input_step, tap.weight_offset + weight_step};
        }
      }
      run.row_count = next - taps;
      run.pixels = together == 1 ? end - cell : (end - cell) / together;
      run.columns = run.pixels;
      run.input_stride = together * x.stride * pixel_bytes_;
      run.output_stride = together * output_stride_;
      run.output = row.output + cell * output_stride_;
      if (layout_.spreads) describe_groups(together, run);
      kernel_.run(run);
      cell += run.pixels * together;
    }
  }

  // To the kernel, pixels that share a vector are one wide pixel.
  void describe_groups(size_t together, DepthwiseRun& run) const {
    run.channels = together * layout_.channels;
    run.input_channels = ((together - 1) * window_.x.stride + 1) * input_.shape.channels();
    run.group_outputs = together > 1 ? run.channels : layout_.groups_per_vector() * layout_.group_columns();
    run.group_inputs = together > 1 ? run.input_channels : layout_.groups_per_vector() * layout_.group_depth;
  }

  const DepthwiseKernel& kernel_;
  std::shared_ptr<const PackedDepthwise> weights_;
  const DepthwiseLayout& layout_;
  Window window_;
  TensorInfo input_;
  Epilogue epilogue_;
  size_t element_bytes_, pixel_bytes_, row_bytes_, output_stride_;
  DepthwiseRun common_;
  size_t line_channels_, lines_, line_weight_bytes_, part_cells_;
  Range interior_;
  size_t pixels_together_ = 1;
  std::array<int32_t, kMostLanes> sources_{};
};

}  // namespace

std::unique_ptr<Operator> make_depthwise(const Kernels& kernels, std::shared_ptr<const PackedDepthwise> weights,
                                         const Window& window, const TensorInfo& input, Epilogue epilogue) {
  return std::make_unique<Depthwise>(kernels, std::move(weights), window, input, std::move(epilogue));
}

}  // namespace weft
