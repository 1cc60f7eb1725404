#include "weights/panels.h"

#include <fp16.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>

namespace weft {
namespace {

struct FormatTraits {
  enum Family { kFloats, kIntegers, kBlocks };
  const char* name;
  Family family;
  size_t bits;
};

constexpr FormatTraits traits_of(WeightFormat format) {
  switch (format) {
    case WeightFormat::kF32: return {"f32", FormatTraits::kFloats, 32};
    case WeightFormat::kF16: return {"f16", FormatTraits::kFloats, 16};
    case WeightFormat::kBf16: return {"bf16", FormatTraits::kFloats, 16};
    case WeightFormat::kBf16Pairs: return {"bf16_pairs", FormatTraits::kFloats, 16};
    case WeightFormat::kAllF16: return {"fp16", FormatTraits::kFloats, 16};
    case WeightFormat::kI16: return {"i16", FormatTraits::kIntegers, 16};
    case WeightFormat::kI8: return {"i8", FormatTraits::kIntegers, 8};
    case WeightFormat::kI4: return {"i4", FormatTraits::kIntegers, 4};
    case WeightFormat::kI2: return {"i2", FormatTraits::kIntegers, 2};
    case WeightFormat::kDeepI16: return {"i16_deep", FormatTraits::kIntegers, 16};
    case WeightFormat::kDeepI8: return {"i8_deep", FormatTraits::kIntegers, 8};
    case WeightFormat::kBlocks8: return {"i8_blocks", FormatTraits::kBlocks, 8};
    case WeightFormat::kBlocks4: return {"i4_blocks", FormatTraits::kBlocks, 4};
    case WeightFormat::kBlocks2: break;
  }
  return {"i2_blocks", FormatTraits::kBlocks, 2};
}

size_t block_scale_bytes(const PanelLayout& layout) { return layout.block_scale_type == BlockScaleType::kF32 ? 4 : 2; }

// Rounds to fp16. A bf16 must hold the value exactly.
uint16_t to_half(float value, bool brain) {
  return brain ? std::bit_cast<uint32_t>(value) >> 16 : fp16_ieee_from_fp32_value(value);
}

uint16_t nearest_bf16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return (std::isnan(value) ? bits | 0x400000 : bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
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
  const size_t width = layout.width, depth = layout.depth;
  const WeightFormat format = layout.format;
  auto* floats = reinterpret_cast<float*>(packed);
  if (filter.transposed && filter.tensor->type == WEFT_F32 && format == WeightFormat::kF32) {
    const float* first = static_cast<const float*>(filter.data) + filter.origin + columns.begin;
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

void pack_bf16_pairs(const PanelLayout& layout, const Filter& filter, Range columns, uint16_t* packed, float* scratch) {
  for (size_t c = 0; c < columns.size(); ++c) {
    const float* weights = filter.floats(columns.begin + c, scratch);
    for (size_t k = 0; k < layout.padded_depth(); ++k) {
      packed[(k / 2 * layout.width + c) * 2 + k % 2] = k < layout.depth ? nearest_bf16(weights[k]) : 0;
    }
  }
}

// Writes one column's words of 32 bits, from unsigned codes. Each further four codes take the next bits of the bytes.
template <size_t kBits>
void pack_code_words(std::span<const uint8_t> codes, size_t width, std::byte* to) {
  for (size_t k = 0; k < codes.size(); to += width * sizeof(uint32_t)) {
    uint32_t word = 0;
    for (size_t shift = 0; shift < 8; shift += kBits, k += 4) {
      uint32_t four = 0;
      std::memcpy(&four, &codes[k], sizeof four);
      word |= four << shift;
    }
    std::memcpy(to, &word, sizeof word);
  }
}

void pack_unsigned_codes(const PanelLayout& layout, std::span<const uint8_t> codes, size_t c, std::byte* weights) {
  const size_t bits = layout.weight_bits();
  const auto pack = bits == 8 ? pack_code_words<8> : bits == 4 ? pack_code_words<4> : pack_code_words<2>;
  pack(codes, layout.width, weights + c * sizeof(uint32_t));
}

template <class Weight, size_t kStep>
void pack_signed_codes(std::span<const int16_t> codes, size_t width, size_t c, std::byte* weights) {
  Weight* to = reinterpret_cast<Weight*>(weights) + c * kStep;
  for (size_t k = 0; k < codes.size(); k += kStep, to += width * kStep) {
    for (size_t i = 0; i < kStep; ++i) to[i] = static_cast<Weight>(codes[k + i]);
  }
}

// The codes are less their zero point, and are overwritten.
void pack_centred_codes(const PanelLayout& layout, std::span<int16_t> codes, size_t c, std::byte* weights) {
  const size_t bits = layout.weight_bits(), step = layout.depth_step;
  if (bits == 16) return pack_signed_codes<int16_t, 2>(codes, layout.width, c, weights);
  if (bits == 8) {
    constexpr std::array kByStep = {pack_signed_codes<int8_t, 2>, pack_signed_codes<int8_t, 4>,
                                    pack_signed_codes<int8_t, 8>, pack_signed_codes<int8_t, 16>};
    return kByStep[std::countr_zero(step) - 1](codes, layout.width, c, weights);
  }
  auto* raised = reinterpret_cast<uint8_t*>(codes.data());
  for (size_t k = 0; k < codes.size(); ++k) raised[k] = static_cast<uint8_t>(codes[k] + (1 << (bits - 1)));
  pack_unsigned_codes(layout, {raised, codes.size()}, c, weights);
}

// Spreads runs that lie side by side over all of `codes`, with zeros after each.
void pad_runs(std::span<int16_t> codes, size_t runs, size_t length) {
  const size_t padded = codes.size() / runs;
  for (size_t run = runs; run-- > 0;) {
    std::memmove(&codes[run * padded], &codes[run * length], length * sizeof(int16_t));
    std::ranges::fill(codes.subspan(run * padded + length, padded - length), 0);
  }
}

// Gives each tap of `length` codes room for those of `groups`, and puts them in place `own`.
void merge_taps(std::span<int16_t> codes, size_t length, size_t groups, size_t own) {
  for (size_t tap = codes.size() / (groups * length); tap-- > 0;) {
    const std::span wide = codes.subspan(tap * groups * length, groups * length);
    std::memmove(&wide[own * length], &codes[tap * length], length * sizeof(int16_t));
    std::ranges::fill(wide.first(own * length), 0);
    std::ranges::fill(wide.subspan((own + 1) * length), 0);
  }
}

void pack_integer_column(const PanelLayout& layout, const Filter& filter, size_t column, size_t c, std::byte* header,
                         std::byte* weights, int16_t* scratch) {
  const std::span codes(scratch, layout.padded_depth());
  filter.codes(column, scratch);
  if (const size_t groups = layout.merged_groups; groups > 1) {
    merge_taps(codes.first(layout.depth), filter.group_depth, groups, column / (layout.columns / groups) % groups);
  }
  std::ranges::fill(codes.subspan(layout.depth), 0);
  if (layout.run_depth != 0) pad_runs(codes, layout.depth / layout.run_depth, layout.run_depth);
  if (header) {
    reinterpret_cast<float*>(header)[layout.width + c] = filter.sum_scale(column);
    reinterpret_cast<uint32_t*>(header)[2 * layout.width + c] =
        std::accumulate(codes.begin(), codes.end(), uint32_t{0});
  }
  if (weights) pack_centred_codes(layout, codes, c, weights);
}

void pack_block_column(const PanelLayout& layout, const Filter& filter, size_t column, size_t c, std::byte* weights,
                       uint8_t* scratch) {
  const std::span codes(scratch, layout.padded_depth());
  filter.unsigned_codes(column, scratch);
  std::ranges::fill(codes.subspan(layout.depth), 0);
  const size_t code_bytes = layout.width * layout.segment_depth * layout.weight_bits() / 8;
  for (size_t k = 0; k < codes.size(); k += layout.segment_depth) {
    const float scale = filter.weight_scale(column, k);
    if (layout.block_scale_type == BlockScaleType::kF32) {
      reinterpret_cast<float*>(weights)[c] = scale;
    } else {
      reinterpret_cast<uint16_t*>(weights)[c] = to_half(scale, layout.block_scale_type == BlockScaleType::kBf16);
    }
    weights += layout.width * block_scale_bytes(layout);
    if (layout.has_zero_points) {
      weights[c] = static_cast<std::byte>(filter.unsigned_zero_point(column, k));
      weights += layout.width;
    }
    pack_unsigned_codes(layout, codes.subspan(k, layout.segment_depth), c, weights);
    weights += code_bytes;
  }
}

void pack_bias(const PanelLayout& layout, const Filter& filter, Range columns, std::byte* header) {
  std::memset(header, 0, layout.header_bytes());
  if (!filter.bias_data) return;
  if (filter.result == GemmResult::kSums) {
    std::memcpy(header, static_cast<const int32_t*>(filter.bias_data) + columns.begin,
                columns.size() * sizeof(int32_t));
    return;
  }
  for (size_t c = 0; c < columns.size(); ++c) store_float(filter.bias(columns.begin + c), layout.is_fp16(), header, c);
}

size_t panel_weight_bytes(const PanelLayout& layout) {
  const size_t segments = layout.has_blocks() ? layout.padded_depth() / layout.segment_depth : 0;
  const size_t per_segment = block_scale_bytes(layout) + (layout.has_zero_points ? 1 : 0);
  return layout.width * (layout.padded_depth() * layout.weight_bits() / 8 + segments * per_segment);
}

}  // namespace

bool PanelLayout::has_blocks() const { return traits_of(format).family == FormatTraits::kBlocks; }
bool PanelLayout::is_integer() const { return traits_of(format).family != FormatTraits::kFloats; }
size_t PanelLayout::weight_bits() const { return traits_of(format).bits; }

size_t PanelLayout::header_bytes() const {
  if (is_fp16()) return width * sizeof(uint16_t);
  return width * sizeof(float) * (traits_of(format).family == FormatTraits::kIntegers ? 3 : 1);
}

size_t PanelLayout::panel_bytes() const { return (has_headers ? header_bytes() : 0) + panel_weight_bytes(*this); }

Range PanelLayout::columns_of(Range panels) const {
  if (groups == 1) return {std::min(panels.begin * width, columns), std::min(panels.end * width, columns)};
  const auto first = [&](size_t panel) { return panel / group_panels() * columns + panel % group_panels() * width; };
  return {first(panels.begin), first(panels.end)};
}

Digest PanelLayout::digest() const {
  return digest_of("panels", format, width, depth_step, groups, columns, depth, has_headers, merged_groups, run_depth,
                   segment_depth, block_scale_type, has_zero_points, zero_point, slack_bytes);
}

void PanelLayout::pack(const Filter& filter, size_t panel, std::byte* packed, std::byte* scratch) const {
  std::byte* start = packed + panel * panel_bytes();
  if (panel + 1 == pieces()) std::fill_n(start + panel_bytes(), slack_bytes, std::byte{});
  if (has_headers) return pack_panel(*this, filter, panel, start, start + header_bytes(), scratch);
  pack_panel(*this, filter, panel, nullptr, start, scratch);
}

std::string gemm_kernel_name(const GemmKernel& kernel) {
  return text("gemm_", traits_of(kernel.format).name, "_", kernel.rows, "x", kernel.columns);
}

void pack_panel(const PanelLayout& layout, const Filter& filter, size_t panel, std::byte* header, std::byte* weights,
                std::byte* scratch) {
  if (filter.matrices > 1) {
    const size_t each = layout.group_panels();
    return pack_panel(layout, filter.matrix(panel / each), panel % each, header, weights, scratch);
  }
  const Range columns = layout.columns_of({panel, panel + 1});
  if (header) pack_bias(layout, filter, columns, header);
  if (weights && columns.size() < layout.width) std::memset(weights, 0, panel_weight_bytes(layout));
  if (!layout.is_integer()) {
    if (!weights) return;
    auto* floats = reinterpret_cast<float*>(scratch);
    if (layout.format != WeightFormat::kBf16Pairs) return pack_float_weights(layout, filter, columns, weights, floats);
    return pack_bf16_pairs(layout, filter, columns, reinterpret_cast<uint16_t*>(weights), floats);
  }
  for (size_t c = 0; c < columns.size(); ++c) {
    if (!layout.has_blocks()) {
      pack_integer_column(layout, filter, columns.begin + c, c, header, weights, reinterpret_cast<int16_t*>(scratch));
    } else if (weights) {
      pack_block_column(layout, filter, columns.begin + c, c, weights, reinterpret_cast<uint8_t*>(scratch));
    }
  }
}

}  // namespace weft
