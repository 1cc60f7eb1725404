#include "operators/gemm/input_rows.h"

#include <algorithm>
#include <numeric>

#include "operators/gemm/epilogue.h"

namespace weft {
namespace {

const InputKernels& input_kernels_for(const IntegerGemmKernels& kernels, const GemmKernel& kernel) {
  if (kernel.input_bytes != 1) return kernels.to_shorts;
  const bool is_unsigned = kernel.format == WeightFormat::kI8 && kernels.to_unsigned_bytes.from_codes;
  return is_unsigned ? kernels.to_unsigned_bytes : kernels.to_bytes;
}

bool takes_strips(const PanelLayout& layout, const Patches& patches, const TensorInfo& input) {
  if (layout.run_depth != 0) return true;
  if (input.type == WEFT_F32 || !layout.reads_past_runs() || patches.is_pointwise() || layout.depth == 0) return false;
  const size_t segments = patches.strip_segments(), run = layout.depth / segments;
  // Dilated taps would be copied one by one, so even short runs gain.
  const size_t least_run = patches.window().x.dilation == 1 ? kLeastStripRun : kLeastStripRun / 2;
  if (segments > 1 && (run < least_run || run % layout.depth_step != 0)) return false;
  const WindowAxis& x = patches.window().x;
  return (x.output - 1) * x.stride + x.span() < x.output * x.size;
}

// Short rows with gaps, such as those of one group, are gathered so that one call converts them all.
bool reads_in_place(const Patches& patches, const TensorInfo& input) {
  if (patches.is_whole_image()) return true;
  const bool has_gaps = input.pixel_bytes() != patches.patch_bytes();
  return patches.is_pointwise() && !(has_gaps && patches.patch_bytes() < kAlignment);
}

}  // namespace

InputRows::InputRows(const Kernels& kernels, const PanelLayout& layout, const Patches& patches, const TensorInfo& input,
                     size_t pixels_per_range, bool fine)
    : kernels_(kernels),
      layout_(layout),
      input_(input),
      pixels_per_range_(pixels_per_range),
      input_bytes_(kernel_for(kernels, layout).input_bytes),
      input_block_(layout.segment_depth % kLongInputBlock == 0 ? kLongInputBlock : kShortInputBlock),
      planes_(fine && layout.has_blocks() ? 2 : 1),
      stride_in_place_(
          reads_in_place(patches, input) && layout.run_depth == 0 ? patches.window().taps() * input.pixel_bytes() : 0),
      strip_segments_(takes_strips(layout, patches, input) ? patches.strip_segments() : 0),
      padded_depth_(layout.padded_depth()),
      plane_bytes_(padded_depth_ * input_bytes_ +
                   (layout.has_blocks() ? padded_depth_ / input_block_ * sizeof(BlockTrailer) : 0)),
      input_kernels_(input_kernels_for(kernels.integer_gemm, kernel_for(kernels, layout))) {}

void InputRows::describe(GemmBlock& block) const {
  block.depth = layout_.segment_depth ? layout_.segment_depth : padded_depth_;
  if (strip_segments_ != 0) block.depth /= strip_segments_;
  block.segments = block.depth ? padded_depth_ / block.depth : 0;
  block.rows_start_alike = input_.type != WEFT_F32 && layout_.format == WeightFormat::kI8;
  block.input_block = input_block_;
  block.input_planes = planes_;
  block.block_scale_type = layout_.block_scale_type;
  block.has_zero_points = layout_.has_zero_points;
}

// The block kernels have segments too, but take no pointer for each.
size_t InputRows::table_segments() const {
  if (strip_segments_ != 0) return strip_segments_;
  return layout_.segment_depth && !layout_.has_blocks() ? padded_depth_ / layout_.segment_depth : 1;
}

void InputRows::reserve(ScratchLayout& scratch, const Patches& patches, size_t rows) {
  scratch.add(table_, rows * planes_ * table_segments());
  scratch.add(output_rows_, rows * planes_);
  scratch.add(remainder_, planes_ > 1 ? padded_depth_ : 0);
  if (strip_segments_ != 0) {
    scratch.add(gathered_, patches.strip_bytes(rows));
    scratch.add(prepared_, (patches.strip_bytes(rows) + layout_.depth_step) * input_bytes_);
  } else {
    scratch.add(gathered_, stride_in_place_ != 0 ? 0 : rows * padded_depth_ * element_size(input_.type));
    scratch.add(prepared_, rows * row_bytes());
  }
  scratch.add(scales_, rows);
  scratch.add(zero_points_, rows);
  scratch.add(sums_, rows);
}

bool InputRows::takes_even_rows() const {
  const bool has_one_scale = layout_.scales_by_column && !layout_.has_zero_points;
  return kernels_.block_gemm.quantize_if_even && layout_.format == WeightFormat::kBlocks8 && has_one_scale &&
         planes_ == 1 && layout_.depth <= kMaxEvenRow;
}

// The even rows fill the table from its start, and the others from its end.
void InputRows::quantize_blocks(const Source& source, std::byte* scratch, GemmBlock& block) const {
  const BlockGemmKernels& kernels = kernels_.block_gemm;
  const int32_t code_offset = layout_.format == WeightFormat::kBlocks8 ? kernels.code_offset8 : 0;
  const bool tries_even = takes_even_rows();
  BlockRow row{.count = layout_.depth,
               .padded = padded_depth_,
               .input_block = input_block_,
               .zero_point = layout_.has_zero_points ? 1 : layout_.zero_point - code_offset};
  size_t front = 0;
  size_t back = source.count * planes_;
  for (size_t r = 0; r < source.count; ++r) {
    row.x = source.floats(r);
    for (size_t plane = 0; plane < planes_; ++plane) {
      row.plane = prepared_.in(scratch) + (r * planes_ + plane) * plane_bytes_;
      row.remainder = plane + 1 < planes_ ? remainder_.in(scratch) : nullptr;
      const bool is_even = tries_even && kernels.quantize_if_even(row);
      if (!is_even) kernels.quantize_blocks(row);
      const size_t entry = is_even ? front++ : --back;
      table_.in(scratch)[entry] = row.plane;
      output_rows_.in(scratch)[entry] = static_cast<uint32_t>(r);
      row.x = row.remainder;
    }
  }
  block.output_rows = output_rows_.in(scratch);
  block.even_rows = front;
}

void InputRows::quantize_rows(const Source& source, std::byte* scratch) const {
  auto* codes = reinterpret_cast<int16_t*>(prepared_.in(scratch));
  for (size_t r = 0; r < source.count; ++r) {
    scales_.in(scratch)[r] =
        kernels_.integer_gemm.to_fine_shorts(source.floats(r), layout_.depth, codes + r * padded_depth_);
  }
}

void InputRows::quantize_in_ranges(const Source& source, const DynamicQuantization* ranges, size_t first,
                                   std::byte* scratch) const {
  const size_t bytes = row_bytes();
  for (size_t r = 0; r < source.count; ++r) {
    const DynamicQuantization& range = ranges[(first + r) / pixels_per_range_];
    input_kernels_.from_floats(source.floats(r), layout_.depth, range, prepared_.in(scratch) + r * bytes);
    scales_.in(scratch)[r] = range.scale;
    zero_points_.in(scratch)[r] = range.zero_point;
  }
}

// Returns the bytes from one prepared row to the next.
size_t InputRows::convert_codes(const Source& source, std::byte* scratch) const {
  const bool is_one_run =
      source.stride == padded_depth_ || (source.stride < padded_depth_ && layout_.reads_past_runs());
  const size_t together = is_one_run ? source.count : 1;
  for (size_t r = 0; r < source.count; r += together) {
    input_kernels_.from_codes(source.first + r * source.stride, (together - 1) * source.stride + layout_.depth,
                              sign_flip(input_.type), signed_zero_point(input_),
                              prepared_.in(scratch) + r * padded_depth_ * input_bytes_);
  }
  return (is_one_run ? source.stride : padded_depth_) * input_bytes_;
}

void InputRows::describe_codes(size_t rows, std::byte* scratch, GemmBlock& block) const {
  if (input_bytes_ == 1) {
    std::fill_n(zero_points_.in(scratch), block.rows_start_alike ? 1 : rows, signed_zero_point(input_));
  }
  if (block.result == GemmResult::kFloats) std::fill_n(scales_.in(scratch), rows, input_.quantization.scale);
}

void InputRows::prepare(const Patches& patches, const std::byte* input, const DynamicQuantization* ranges, Range pixels,
                        std::byte* scratch, GemmBlock& block) const {
  const size_t rows = pixels.size();
  const void** table = table_.in(scratch);
  block.inputs = table;
  block.row_scales = scales_.in(scratch);
  block.row_zero_points = zero_points_.in(scratch);
  block.input_sums = sums_.in(scratch);
  if (input_.type != WEFT_F32) describe_codes(rows, scratch, block);
  if (strip_segments_ != 0) {
    const size_t count =
        patches.gather_strips(input, pixels, gathered_.in(scratch), table, prepared_.in(scratch), input_bytes_);
    return input_kernels_.from_codes(gathered_.in(scratch), count, sign_flip(input_.type), signed_zero_point(input_),
                                     prepared_.in(scratch));
  }

  Source source{input + pixels.begin * stride_in_place_, stride_in_place_, rows};
  if (stride_in_place_ == 0) {
    source = {gathered_.in(scratch), padded_depth_ * element_size(input_.type), rows};
    patches.gather(input, pixels, gathered_.in(scratch), source.stride);
  }

  if (layout_.segment_depth != 0 && layout_.has_blocks()) return quantize_blocks(source, scratch, block);
  size_t bytes = row_bytes();
  if (input_.type != WEFT_F32) {
    bytes = convert_codes(source, scratch);
  } else if (pixels_per_range_ == 0) {
    quantize_rows(source, scratch);
  } else {
    quantize_in_ranges(source, ranges, pixels.begin, scratch);
  }

  // Whatever lies in a row's padding meets weights of zero.
  for (size_t s = 0, segments = table_segments(); s < segments; ++s) {
    const std::byte* segment = prepared_.in(scratch) + s * block.depth * input_bytes_;
    point_in_steps(table + s * rows, rows, segment, bytes);
  }
  if (layout_.format == WeightFormat::kI4 || layout_.format == WeightFormat::kI2) {
    for (size_t r = 0; r < rows; ++r) {
      const auto* codes = static_cast<const int8_t*>(table[r]);
      sums_.in(scratch)[r] = static_cast<int32_t>(std::accumulate(codes, codes + bytes, int64_t{0}));
    }
  }
}

}  // namespace weft
