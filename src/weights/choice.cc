#include "weights/choice.h"

#include <fp16.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <new>
#include <vector>

#include "ukernels/block_gemm.h"
#include "ukernels/fp16.h"
#include "ukernels/integer_gemm.h"
#include "ukernels/matrix.h"

namespace weft {
namespace {

// Far too short to overflow, and short enough to waste little on padding the last.
constexpr size_t kDeepSegment = 2048;

BlockScaleType narrowest_scale_type(const Quantization& quantization) {
  if (!quantization.block_size) return BlockScaleType::kF32;
  const auto fits_bf16 = [](float x) { return std::bit_cast<uint32_t>(x) << 16 == 0; };
  const auto fits_f16 = [](float x) { return fp16_ieee_to_fp32_value(fp16_ieee_from_fp32_value(x)) == x; };
  if (std::ranges::all_of(*quantization.scales, fits_bf16)) return BlockScaleType::kBf16;
  return std::ranges::all_of(*quantization.scales, fits_f16) ? BlockScaleType::kF16 : BlockScaleType::kF32;
}

// By depth, each column takes a step for each vector of a run, and a few to add its lanes up. Otherwise all the columns
// together take a step for each input.
bool is_faster_by_depth(const Filter& filter, size_t columns, size_t lanes) {
  const size_t run = filter.input_run ? filter.input_run : filter.depth;
  return columns <= lanes / 2 && columns * (divide_up(run, lanes) + 5) < run + 4;
}

// Weights stay as narrow as they came, and are widened a block at a time when many rows meet them. A convolution's
// small filter is stored wide instead: it meets its pixels in many short runs, and gets the tile that suits it best.
bool is_stored_wide(const Machine& machine, const Filter& filter, size_t columns, size_t wide_bytes) {
  return filter.input_run != 0 && uint64_t{columns} * filter.depth * wide_bytes <= machine.l2_bytes / 8;
}

bool codes_fit(const Filter& filter, size_t bits) {
  const CodeRange range = filter.centred_range();
  return range.min >= -(1 << (bits - 1)) && range.max < 1 << (bits - 1);
}

bool sums_could_overflow(const Filter& filter) {
  const CodeRange range = filter.centred_range();
  return filter.depth > static_cast<size_t>(INT32_MAX / (255 * std::max(-range.min, range.max)));
}

const GemmKernel& choose_float_kernel(const Kernels& kernels, const Machine& machine, const Filter& filter,
                                      size_t columns) {
  if (filter.allows_fp16) return kernels.fp16.gemm;
  // A computed filter is converted faster by the unit's own kernel.
  const bool fills_group = columns >= kMatrixGroup && filter.depth >= kMatrixGroup;
  if (filter.precision == WEFT_PRECISION_BF16 && filter.is_constant && fills_group) return kernels.matrix.bf16.gemm;
  const Kernels& level = level_for_columns(kernels, machine, columns);
  if (is_faster_by_depth(filter, columns, level.lanes)) return level.gemm.f32_by_depth;
  const GemmKernel& narrow = filter.tensor->type == WEFT_F16 ? kernels.gemm.f16 : kernels.gemm.bf16;
  if (is_half(filter.tensor->type) && narrow.run && !is_stored_wide(machine, filter, columns, sizeof(float))) {
    return narrow;
  }
  // The driver takes a deep panel in parts, of about this depth for a tile of six rows.
  const size_t part_depth = machine.l1_bytes / 2 / sizeof(float) / 6;
  return best_tile(level.gemm.f32, machine, columns, std::min(filter.depth, part_depth));
}

const GemmKernel& choose_integer_kernel(const IntegerGemmKernels& kernels, const Machine& machine, const Filter& filter,
                                        size_t columns) {
  if (filter.result != GemmResult::kSums && sums_could_overflow(filter)) {
    return codes_fit(filter, 8) ? kernels.deep_i8 : kernels.deep_i16;
  }
  if (codes_fit(filter, 2)) return kernels.i2;
  if (codes_fit(filter, 4)) return kernels.i4;
  if (filter.has_tame_pairs) return kernels.tame_i8;
  const bool wide = kernels.i8.widen && is_stored_wide(machine, filter, columns, sizeof(int16_t));
  if (!codes_fit(filter, 8) || wide) return best_tile(kernels.i16, machine, columns, filter.depth);
  const size_t run = filter.overlapping_run != 0 ? filter.overlapping_run : filter.depth;
  if (columns <= kernels.slim_i8.columns / 2 && run >= 2 * kernels.slim_i8.depth_step) return kernels.slim_i8;
  return columns <= kernels.narrow_i8.columns ? kernels.narrow_i8 : kernels.i8;
}

// Where 8-bit weights are multiplied as 16 bits anyway, inputs of 16 bits are both faster and finer than blocks.
bool takes_fine_rows(const Kernels& kernels, const Filter& filter) {
  const bool plain_bytes = is_quantized8(filter.tensor->type) && !filter.tensor->quantization.block_size;
  const bool multiplies_shorts = kernels.integer_gemm.i8.input_bytes == sizeof(int16_t);
  return plain_bytes && multiplies_shorts && codes_fit(filter, 8) && filter.depth <= kMaxFineRow;
}

PanelLayout block_layout(const BlockGemmKernels& kernels, const Filter& filter) {
  const Quantization& quantization = filter.tensor->quantization;
  const size_t bits = element_bits(filter.tensor->type);
  const GemmKernel& kernel = bits == 8 ? kernels.blocks8 : bits == 4 ? kernels.blocks4 : kernels.blocks2;
  PanelLayout layout = panels_for(kernel, filter.matrices, filter.columns, filter.depth);
  const bool is_cut = quantization.block_size != 0 && quantization.block_size < filter.depth;
  layout.segment_depth =
      is_cut ? quantization.block_size : round_up(std::max<size_t>(filter.depth, 1), kLongInputBlock);
  layout.block_scale_type = narrowest_scale_type(quantization);
  layout.scales_by_column = quantization.block_size == 0;
  layout.has_zero_points = quantization.zero_points != nullptr;
  layout.zero_point = layout.has_zero_points ? 0 : quantization.zero_point - code_range(filter.tensor->type).min;
  return layout;
}

PanelLayout integer_layout(const IntegerGemmKernels& kernels, const Machine& machine, Filter filter, size_t groups) {
  const size_t merged = groups_to_merge(filter, groups, kernels.i8.lanes), columns = filter.columns / groups * merged;
  filter.depth *= merged;
  filter.overlapping_run *= merged;
  PanelLayout layout = panels_for(choose_integer_kernel(kernels, machine, filter, columns),
                                  groups / merged * filter.matrices, columns, filter.depth);
  layout.merged_groups = merged;
  if (layout.format == WeightFormat::kDeepI8 || layout.format == WeightFormat::kDeepI16) {
    layout.segment_depth = kDeepSegment;
  }
  const size_t run = filter.overlapping_run;
  if (filter.arithmetic == Arithmetic::kStatic && layout.reads_past_runs() && run >= kLeastStripRun &&
      run % layout.depth_step != 0) {
    layout.run_depth = run;
  }
  return layout;
}

PanelLayout unchecked_layout(const Kernels& kernels, const Machine& machine, const Filter& filter, size_t groups) {
  const size_t columns = filter.columns / groups;
  const auto for_kernel = [&](const GemmKernel& kernel) {
    return panels_for(kernel, groups * filter.matrices, columns, filter.depth);
  };
  if (filter.arithmetic == Arithmetic::kFloat) {
    return for_kernel(choose_float_kernel(kernels, machine, filter, columns));
  }
  if (filter.arithmetic == Arithmetic::kDynamicRows) {
    return takes_fine_rows(kernels, filter) ? for_kernel(kernels.integer_gemm.i8)
                                            : block_layout(kernels.block_gemm, filter);
  }
  return integer_layout(kernels.integer_gemm, machine, filter, groups);
}

}  // namespace

PanelLayout choose_panel_layout(const Kernels& kernels, const Machine& machine, const Filter& filter, size_t groups) {
  PanelLayout layout = unchecked_layout(kernels, machine, filter, groups);
  layout.precision = filter.precision;
  if (layout.format == WeightFormat::kI8 || layout.format == WeightFormat::kBlocks8) {
    layout.slack_bytes = kernels.matrix.steps_past_end * layout.width * layout.depth_step;
  }
  // Padding can make weights outgrow a 32-bit size_t. The margin covers block scales, Winograd's cells and scratch.
  const uint64_t column_bytes = 3 * sizeof(float) + uint64_t{layout.padded_depth()} * layout.weight_bits() / 8;
  if (column_bytes * round_up(layout.columns, layout.width) * layout.groups > SIZE_MAX / 8) throw std::bad_alloc();
  return layout;
}

size_t groups_to_merge(const Filter& filter, size_t groups, size_t lanes) {
  if (filter.group_depth == 0) return 1;
  size_t merged = std::clamp<size_t>(lanes / (filter.columns / groups), 1, groups);
  while (groups % merged != 0) --merged;
  return merged;
}

bool gains_from_tame_pairs(const Kernels& kernels, const Filter& filter) {
  const bool has_integer_sums =
      filter.arithmetic == Arithmetic::kStatic || filter.arithmetic == Arithmetic::kDynamicImages;
  return kernels.integer_gemm.tame_i8.run && has_integer_sums && filter.matrices == 1 && !codes_fit(filter, 4);
}

bool has_tame_pairs(const Filter& filter) {
  std::vector<int16_t> codes(filter.depth + 1);
  // Padding may shift a run of weights by one, so every two neighbours count as a pair.
  const auto is_wild = [](int code, int next) {
    return code < INT8_MIN || code > INT8_MAX || std::abs(code + next) > kMostTamePair;
  };
  for (size_t column = 0; column < filter.columns; ++column) {
    filter.codes(column, codes.data());
    if (std::ranges::adjacent_find(codes, is_wild) != codes.end()) return false;
  }
  return true;
}

const GemmKernel& kernel_for(const Kernels& kernels, const PanelLayout& layout) {
  if (layout.format == WeightFormat::kBf16Pairs) return kernels.matrix.bf16.gemm;
  // So few columns always go to the shorter vectors.
  if (layout.width == 1) return (kernels.narrower ? *kernels.narrower : kernels).gemm.f32_by_depth;
  for (const Kernels* level = &kernels; level; level = level->narrower) {
    const GemmKernels& floats = level->gemm;
    const IntegerGemmKernels& integers = level->integer_gemm;
    const BlockGemmKernels& blocks = level->block_gemm;
    for (const GemmKernel* kernel :
         {floats.f32, floats.f32 + 1, floats.f32 + 2, &floats.f16, &floats.bf16, &level->fp16.gemm, integers.i16,
          integers.i16 + 1, &integers.i8, &integers.narrow_i8, &integers.slim_i8, &integers.tame_i8, &integers.i4,
          &integers.i2, &integers.deep_i16, &integers.deep_i8, &blocks.blocks8, &blocks.blocks4, &blocks.blocks2}) {
      const bool same_panels = kernel->columns == layout.width && kernel->depth_step == layout.depth_step;
      if (kernel->format == layout.format && same_panels) return *kernel;
    }
  }
  std::abort();  // Layouts are only ever made from these kernels.
}

PanelLayout widened_layout(const PanelLayout& layout) {
  PanelLayout wide = layout;
  wide.format = layout.is_integer() ? WeightFormat::kI16 : WeightFormat::kF32;
  return wide;
}

}  // namespace weft
