#include "operators/gemm/driver.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "base/cpu.h"

namespace weft {
namespace {

constexpr size_t kMaxBlockRows = 288;
constexpr double kStreamedBytesPerCycle = 8;

bool has_nibbles(const PanelLayout& layout) {
  return layout.kernel->format == WeightFormat::kI4 || layout.kernel->format == WeightFormat::kI4Blocks;
}

const InputKernels& input_kernels_for(const IntegerGemmKernels& kernels, const GemmKernel& kernel) {
  if (kernel.input_bytes != 1) return kernels.to_shorts;
  const bool is_unsigned = kernel.format == WeightFormat::kI8 && kernels.to_unsigned_bytes.from_codes;
  return is_unsigned ? kernels.to_unsigned_bytes : kernels.to_bytes;
}

}  // namespace

GemmDriver::GemmDriver(const Kernels& kernels, const PanelLayout& layout, const Window& window, const TensorInfo& input,
                       Epilogue epilogue, Options options)
    : input_kernels_(&input_kernels_for(kernels.integer_gemm, *layout.kernel)),
      layout_(layout),
      pixels_(window.output_pixels()),
      input_(input),
      patches_(window, input, window.taps() ? layout.depth / window.taps() : 0),
      epilogue_(std::move(epilogue)),
      options_(options) {
  epilogue_.move_residual_to_kernel();
  const size_t depth = !layout.is_integer() ? patches_.segment_bytes() / layout.kernel->input_bytes
                       : layout.block_size  ? layout.block_size
                                            : layout.padded_depth();
  common_ = {.segments = depth ? layout.padded_depth() / depth : 0,
             .depth = depth,
             .panel_bytes = layout.panel_bytes(),
             .output_stride = epilogue_.result().pixel_bytes() * options.output_step,
             .min = epilogue_.bounds().min,
             .max = epilogue_.bounds().max,
             .clamps = epilogue_.clamps(),
             .residual_stride = epilogue_.residual_stride(),
             .result = input.type == WEFT_F32 ? GemmResult::kFloats : GemmResult::kCodes,
             .requantization = epilogue_.requantization(),
             .block_scale_type = layout.block_scale_type};
  choose_blocks();

  scratch_.add(table_, block_rows_ * common_.segments);
  if (!layout.is_integer()) {
    scratch_.add(spare_, patches_.spare_bytes(block_rows_));
    return;
  }
  scratch_.add(spare_, patches_.is_pointwise() ? 0 : block_rows_ * layout.padded_depth() * element_size(input.type));
  scratch_.add(prepared_, block_rows_ * layout.padded_depth() * layout.kernel->input_bytes);
  scratch_.add(row_scales_, block_rows_);
  scratch_.add(row_zero_points_, block_rows_);
  scratch_.add(input_sums_, block_rows_ * std::max<size_t>(common_.segments, 1));
}

// A strip of rows stays in L1 while it meets a block of weights in L2, beside the next block, which is being
// prefetched, and the block of rows that will meet that one too. Sums are never split, so no output is read back.
void GemmDriver::choose_blocks() {
  const Cpu& cpu = host_cpu();
  const GemmKernel& kernel = *layout_.kernel;
  const size_t row_bytes = std::max<size_t>(layout_.padded_depth() * kernel.input_bytes, 1);
  const size_t output_bytes = kernel.columns * element_size(epilogue_.result().type);
  const size_t panels = std::max<size_t>(layout_.group_panels(), 1);
  size_t rows = 0;
  if (pixels_ == 1 || layout_.group_bytes() <= cpu.l2_bytes / 8) {
    block_panels_ = panels;
    rows = cpu.l1_bytes / 2 / std::max(panels * output_bytes, layout_.is_integer() ? row_bytes : 0);
    rows = std::min(std::max(rows, 4 * kernel.rows), cpu.l2_bytes / 2 / row_bytes);
  } else {
    block_panels_ = even_block(panels, cpu.l2_bytes / 8 / layout_.panel_bytes());
    rows = std::min(cpu.l2_bytes / 2 / row_bytes, cpu.l2_bytes / 4 / (block_panels_ * output_bytes));
    // Weights that come from far away must serve a good many rows. Patches that are pointed to take no scratch.
    if (!layout_.is_integer() && row_bytes < SIZE_MAX / 1024 && patches_.spare_bytes(64) <= cpu.l2_bytes)
      rows = std::max<size_t>(rows, 64);
  }
  block_rows_ =
      std::min(round_up(std::clamp<size_t>(rows, 1, kMaxBlockRows), kernel.rows), round_up(pixels_, kernel.rows));
}

Work GemmDriver::work(size_t products) const {
  const auto count = static_cast<double>(products);
  const uint64_t multiply_adds = uint64_t{products} * pixels_ * layout_.depth * layout_.columns;
  const double padded = count * static_cast<double>(pixels_) *
                        static_cast<double>(layout_.padded_depth() * layout_.group_panels() * layout_.kernel->columns);
  const double weight_cycles = count * static_cast<double>(layout_.group_bytes()) / kStreamedBytesPerCycle;
  const double input_bytes = count * static_cast<double>(pixels_) * static_cast<double>(input_.pixel_bytes());
  // Prefetching hides most of a second pass over the weights. Integer inputs are prepared again for other columns.
  return {.rows = pixels_,
          .columns = layout_.group_panels(),
          .cycles = std::max(padded / multiply_adds_per_cycle(*layout_.kernel), weight_cycles) + epilogue_.cycles(),
          .row_cut_cycles = weight_cycles / 4,
          .column_cut_cycles = input_bytes / (layout_.is_integer() ? 8 : 48),
          .multiply_adds = multiply_adds,
          .weight_bytes = layout_.groups * layout_.group_bytes(),
          .polls_stop = true};
}

// Brings a block's patches into the kernel's input format, once for all the columns.
void GemmDriver::prepare_integer_inputs(const Operands& operands, Range pixels, std::byte* scratch) const {
  const size_t rows = pixels.size(), depth = layout_.depth, padded = layout_.padded_depth();
  const size_t input_bytes = layout_.kernel->input_bytes, row_bytes = padded * input_bytes;
  std::byte* prepared = prepared_.in(scratch);
  const std::byte* source = spare_.in(scratch);
  size_t stride = padded * element_size(input_.type);
  if (patches_.is_pointwise()) {
    stride = input_.pixel_bytes();
    source = operands.input + pixels.begin * stride;
  } else {
    patches_.gather(operands.input, pixels, spare_.in(scratch), stride);
  }

  int32_t* zero_points = row_zero_points_.in(scratch);
  if (input_.type == WEFT_F32) {
    for (size_t r = 0; r < rows; ++r) {
      const DynamicQuantization& range = operands.ranges[(pixels.begin + r) / options_.pixels_per_range];
      input_kernels_->from_floats(reinterpret_cast<const float*>(source + r * stride), depth, range,
                                  prepared + r * row_bytes);
      row_scales_.in(scratch)[r] = range.scale;
      zero_points[r] = range.zero_point;
    }
  } else {
    const int32_t zero_point = signed_zero_point(input_);
    const size_t together = stride == padded ? rows : 1;
    for (size_t r = 0; r < rows; r += together) {
      input_kernels_->from_codes(source + r * stride, (together - 1) * padded + depth, sign_flip(input_.type),
                                 zero_point, prepared + r * row_bytes);
    }
    if (input_bytes == 1) std::fill_n(zero_points, rows, zero_point);
  }

  // Whatever lies in a row's padding meets weights of zero.
  const size_t segment_bytes = common_.depth * input_bytes;
  const void** table = table_.in(scratch);
  for (size_t s = 0; s < common_.segments; ++s) {
    for (size_t r = 0; r < rows; ++r) table[s * rows + r] = prepared + r * row_bytes + s * segment_bytes;
  }
  if (!has_nibbles(layout_)) return;
  std::fill_n(input_sums_.in(scratch), rows, 0);
  for (size_t run = 0; run < common_.segments * rows; ++run) {
    const auto* codes = static_cast<const int8_t*>(table[run]);
    input_sums_.in(scratch)[run] = std::accumulate(codes, codes + segment_bytes, 0);
  }
}

void GemmDriver::run(const Operands& operands, Range pixels, Range panels, const Call& call) const {
  const TensorInfo& result = epilogue_.result();
  GemmBlock block = common_;
  block.inputs = table_.in(call.scratch);
  block.row_scales = row_scales_.in(call.scratch);
  block.row_zero_points = row_zero_points_.in(call.scratch);
  block.input_sums = input_sums_.in(call.scratch);
  const size_t row_step = even_block(pixels.size(), block_rows_, layout_.kernel->rows);
  const size_t panel_step = even_block(panels.size(), block_panels_);

  for (size_t first = pixels.begin; first < pixels.end; first += row_step) {
    const Range rows{first, std::min(pixels.end, first + row_step)};
    if (layout_.is_integer()) {
      prepare_integer_inputs(operands, rows, call.scratch);
    } else if (block.segments != 0) {
      patches_.point(operands.input, rows, table_.in(call.scratch), spare_.in(call.scratch));
    }
    block.rows = rows.size();
    const size_t pixel = operands.first_pixel + first * options_.output_step;
    for (size_t panel = panels.begin; panel < panels.end; panel += panel_step) {
      if (call.stopped()) return;
      const size_t end = std::min(panels.end, panel + panel_step);
      // After its last block, a worker most likely goes on to the columns beside this region.
      const size_t next = end == panels.end && rows.end < pixels.end ? panels.begin : end;
      const Range columns = layout_.columns_of({panel, end});
      const size_t channel = operands.first_channel + columns.begin;
      block.columns = columns.size();
      block.panels = operands.panels + panel * block.panel_bytes;
      block.output = call.output() + pixel * result.pixel_bytes() + channel * element_size(result.type);
      block.residual = epilogue_.residual(call, pixel, channel);
      block.upcoming = operands.panels + next * block.panel_bytes;
      block.upcoming_bytes =
          next == panel ? 0 : std::min(panel_step, layout_.group_panels() - next) * block.panel_bytes;
      layout_.kernel->run(block);
      if (epilogue_.has_stages())
        epilogue_.apply(call, {pixel, pixel + block.rows}, {channel, channel + block.columns});
    }
  }
}

void GemmDriver::run_groups(Operands operands, Range pixels, Range panels, const Call& call) const {
  const std::byte *input = operands.input, *weights = operands.panels;
  const size_t each = layout_.group_panels(),
               input_bytes = input_.shape.channels() / layout_.groups * element_size(input_.type);
  for (size_t group = panels.begin / each; group * each < panels.end; ++group) {
    const size_t first = group * each;
    operands.input = input + group * input_bytes;
    operands.panels = weights + group * layout_.group_bytes();
    operands.first_channel = group * layout_.columns;
    run(operands, pixels, {std::max(panels.begin, first) - first, std::min(panels.end - first, each)}, call);
  }
}

}  // namespace weft
