#include "weights/panels.h"

#include <fp16.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <new>
#include <numeric>

#include "ukernels/fp16.h"

namespace weft {
namespace {

// Below this many rows a product is bound by reading its weights, so they are kept narrow.
constexpr size_t kFewRows = 16;

size_t weight_bits(WeightFormat format) {
  switch (format) {
    case WeightFormat::kF32: return 32;
    case WeightFormat::kI8: return 8;
    case WeightFormat::kI4:
    case WeightFormat::kI4Blocks: return 4;
    default: return 16;
  }
}

// Rounds to fp16. A bf16 must hold the value exactly.
uint16_t to_half(float value, bool brain) {
  return brain ? std::bit_cast<uint32_t>(value) >> 16 : fp16_ieee_from_fp32_value(value);
}

BlockScaleType narrowest_scale_type(const std::vector<float>& scales) {
  if (std::ranges::all_of(scales, [](float x) { return std::bit_cast<uint32_t>(x) << 16 == 0; }))
    return BlockScaleType::kBf16;
  const auto fits_f16 = [](float x) { return fp16_ieee_to_fp32_value(fp16_ieee_from_fp32_value(x)) == x; };
  return std::ranges::all_of(scales, fits_f16) ? BlockScaleType::kF16 : BlockScaleType::kF32;
}

// By depth, each column takes a step for each vector of a run, and a few to add its lanes up. Otherwise all the columns
// together take a step for each input.
bool is_faster_by_depth(const Filter& filter, size_t columns, size_t lanes) {
  const size_t run = filter.input_run ? filter.input_run : filter.depth;
  return columns <= lanes / 2 && columns * (divide_up(run, lanes) + 5) < run + 4;
}

const GemmKernel& choose_kernel(const Kernels& kernels, const Filter& filter, size_t columns, size_t rows) {
  const TensorInfo& tensor = *filter.tensor;
  const bool few_rows = rows < kFewRows;
  if (filter.allows_fp16) return kernels.fp16.gemm;
  if (filter.arithmetic == Arithmetic::kFloat) {
    const GemmKernel& narrow = tensor.type == WEFT_F16 ? kernels.gemm.f16 : kernels.gemm.bf16;
    if (few_rows && is_half(tensor.type) && narrow.run) return narrow;
    const Kernels& level = level_for_columns(kernels, columns);
    if (is_faster_by_depth(filter, columns, level.lanes)) return level.gemm.f32_by_depth;
    return best_tile(level.gemm.f32, columns, filter.depth);
  }
  const IntegerGemmKernels& integer = kernels.integer_gemm;
  if (is_quantized4(tensor.type)) return tensor.quantization.block_size ? integer.i4_blocks : integer.i4;
  const bool fit_bytes = tensor.quantization.zero_point == (tensor.type == WEFT_QU8 ? 128 : 0);
  if (fit_bytes && (few_rows || integer.i8.input_bytes == 1)) return integer.i8;
  return best_tile(integer.i16, columns, filter.depth);
}

using FourFloats = float __attribute__((vector_size(16)));

FourFloats load_four(const float* from) {
  FourFloats four;
  std::memcpy(&four, from, sizeof four);
  return four;
}

void store_four(float* to, FourFloats four) { std::memcpy(to, &four, sizeof four); }

// Writes four columns side by side into a panel whose rows are `width` floats apart.
void interleave_four(const float* const (&columns)[4], size_t depth, float* packed, size_t width) {
  size_t k = 0;
  for (; k + 4 <= depth; k += 4) {
    const auto column = [&](size_t i) { return load_four(columns[i] + k); };
    const FourFloats low01 = __builtin_shufflevector(column(0), column(1), 0, 4, 1, 5);
    const FourFloats low23 = __builtin_shufflevector(column(2), column(3), 0, 4, 1, 5);
    const FourFloats high01 = __builtin_shufflevector(column(0), column(1), 2, 6, 3, 7);
    const FourFloats high23 = __builtin_shufflevector(column(2), column(3), 2, 6, 3, 7);
    const auto row = [&](size_t i) { return packed + (k + i) * width; };
    store_four(row(0), __builtin_shufflevector(low01, low23, 0, 1, 4, 5));
    store_four(row(1), __builtin_shufflevector(low01, low23, 2, 3, 6, 7));
    store_four(row(2), __builtin_shufflevector(high01, high23, 0, 1, 4, 5));
    store_four(row(3), __builtin_shufflevector(high01, high23, 2, 3, 6, 7));
  }
  for (; k < depth; ++k) {
    for (size_t i = 0; i < 4; ++i) packed[k * width + i] = columns[i][k];
  }
}

void pack_float_weights(const PanelLayout& layout, const Filter& filter, Range columns, std::byte* packed,
                        float* scratch) {
  const size_t width = layout.kernel->columns, depth = layout.depth;
  const WeightFormat format = layout.kernel->format;
  auto* floats = reinterpret_cast<float*>(packed);
  if (filter.transposed && filter.tensor->type == WEFT_F32 && format == WeightFormat::kF32) {
    const float* first = static_cast<const float*>(filter.data) + columns.begin;
    const size_t whole = round_down(columns.size(), 4), length = filter.row_length();
    for (size_t k = 0; k < depth; ++k, first += length, floats += width) {
      for (size_t c = 0; c < whole; c += 4) store_four(floats + c, load_four(first + c));
      for (size_t c = whole; c < columns.size(); ++c) floats[c] = first[c];
    }
    return;
  }
  size_t c = 0;
  const auto column = [&](size_t i) { return filter.floats(columns.begin + c + i, scratch + i * depth); };
  for (; format == WeightFormat::kF32 && c + 4 <= columns.size(); c += 4) {
    interleave_four({column(0), column(1), column(2), column(3)}, depth, floats + c, width);
  }
  for (; c < columns.size(); ++c) {
    const float* weights = column(0);
    for (size_t k = 0; k < depth; ++k) {
      if (format == WeightFormat::kF32) {
        floats[k * width + c] = weights[k];
      } else {
        reinterpret_cast<uint16_t*>(packed)[k * width + c] = to_half(weights[k], format == WeightFormat::kBf16);
      }
    }
  }
}

// Writes column `c` of a run of steps, and returns the end of that run.
std::byte* pack_codes(const GemmKernel& kernel, std::span<const int16_t> codes, size_t c, std::byte* packed) {
  const size_t step = kernel.depth_step, bytes = step * weight_bits(kernel.format) / 8;
  for (size_t k = 0; k < codes.size(); k += step, packed += kernel.columns * bytes) {
    std::byte* to = packed + c * bytes;
    if (kernel.format == WeightFormat::kI16) {
      std::memcpy(to, &codes[k], 2 * sizeof(int16_t));
    } else if (kernel.format == WeightFormat::kI8) {
      for (size_t i = 0; i < step; ++i) to[i] = static_cast<std::byte>(codes[k + i]);
    } else {
      for (size_t i = 0; i < 4; ++i) to[i] = static_cast<std::byte>((codes[k + i] + 8) | (codes[k + i + 4] + 8) << 4);
    }
  }
  return packed;
}

void pack_integer_column(const PanelLayout& layout, const Filter& filter, size_t column, size_t c, std::byte* panel,
                         int16_t* scratch) {
  const size_t width = layout.kernel->columns;
  const std::span codes(scratch, layout.padded_depth());
  std::ranges::fill(codes.subspan(layout.depth), 0);
  filter.codes(column, scratch);
  auto* header = reinterpret_cast<float*>(panel);
  std::byte* packed = panel + layout.header_bytes();
  if (layout.block_size == 0) {
    header[width + c] = filter.sum_scale(column);
    reinterpret_cast<int32_t*>(panel)[2 * width + c] = std::accumulate(codes.begin(), codes.end(), 0);
    pack_codes(*layout.kernel, codes, c, packed);
    return;
  }
  double scaled_sum = 0;
  for (size_t k = 0; k < layout.depth; k += layout.block_size) {
    const std::span block = codes.subspan(k, layout.block_size);
    const float scale = filter.weight_scale(column, k);
    scaled_sum += double{scale} * std::accumulate(block.begin(), block.end(), 0);
    packed = pack_codes(*layout.kernel, block, c, packed);
    if (layout.block_scale_type == BlockScaleType::kF32) {
      reinterpret_cast<float*>(packed)[c] = scale;
      packed += width * sizeof(float);
    } else {
      reinterpret_cast<uint16_t*>(packed)[c] = to_half(scale, layout.block_scale_type == BlockScaleType::kBf16);
      packed += width * sizeof(uint16_t);
    }
  }
  header[2 * width + c] = static_cast<float>(scaled_sum);
}

}  // namespace

size_t PanelLayout::panel_bytes() const {
  const size_t scale_bytes = block_size ? depth / block_size * (block_scale_type == BlockScaleType::kF32 ? 4 : 2) : 0;
  return header_bytes() + kernel->columns * (padded_depth() * weight_bits(kernel->format) / 8 + scale_bytes);
}

Range PanelLayout::columns_of(Range panels) const {
  const auto first = [&](size_t panel) {
    return panel / group_panels() * columns + panel % group_panels() * kernel->columns;
  };
  return {first(panels.begin), first(panels.end)};
}

std::string PanelLayout::kernel_name() const {
  constexpr const char* kFormats[] = {"f32", "f16", "bf16", "i16", "i8", "i4", "i4_blocks", "fp16"};
  return text("gemm_", kFormats[static_cast<int>(kernel->format)], "_", kernel->rows, "x", kernel->columns);
}

PanelLayout choose_panel_layout(const Kernels& kernels, const Filter& filter, size_t groups, size_t rows) {
  const size_t columns = filter.columns / groups;
  PanelLayout layout{&choose_kernel(kernels, filter, columns, rows), groups * filter.matrices, columns, filter.depth};
  // Padding can make weights outgrow a 32-bit size_t. The margin covers block scales, Winograd's cells and scratch.
  const uint64_t column_bytes =
      3 * sizeof(float) + uint64_t{layout.padded_depth()} * weight_bits(layout.kernel->format) / 8;
  if (column_bytes * round_up(columns, layout.kernel->columns) * layout.groups > SIZE_MAX / 6) throw std::bad_alloc();
  if (layout.kernel->format == WeightFormat::kI4Blocks) {
    layout.block_size = filter.tensor->quantization.block_size;
    layout.block_scale_type = narrowest_scale_type(*filter.tensor->quantization.scales);
  }
  return layout;
}

size_t packing_scratch_bytes(const PanelLayout& layout) { return 4 * layout.padded_depth() * sizeof(float); }

void pack_panel(const PanelLayout& layout, const Filter& filter, size_t panel, std::byte* packed, std::byte* scratch) {
  if (filter.matrices > 1) {
    return pack_panel(layout, filter.matrix(panel / layout.group_panels()), panel % layout.group_panels(), packed,
                      scratch);
  }
  const Range columns = layout.columns_of({panel, panel + 1});
  if (columns.size() < layout.kernel->columns) std::memset(packed, 0, layout.panel_bytes());
  for (size_t c = 0; c < columns.size(); ++c) {
    store_float(filter.bias(columns.begin + c), layout.is_fp16(), packed, c);
    if (layout.is_integer())
      pack_integer_column(layout, filter, columns.begin + c, c, packed, reinterpret_cast<int16_t*>(scratch));
  }
  if (!layout.is_integer())
    pack_float_weights(layout, filter, columns, packed + layout.header_bytes(), reinterpret_cast<float*>(scratch));
}

PackedPanels::PackedPanels(const PanelLayout& layout, const Filter& filter, const Allocator& allocator)
    : layout(layout), data(allocator.allocate(layout.groups * layout.group_bytes())) {
  std::vector<std::byte> scratch(packing_scratch_bytes(layout));
  for (size_t panel = 0; panel < layout.groups * layout.group_panels(); ++panel) {
    pack_panel(layout, filter, panel, data.data() + panel * layout.panel_bytes(), scratch.data());
  }
}

}  // namespace weft
