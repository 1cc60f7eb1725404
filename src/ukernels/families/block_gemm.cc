// Products of block-quantised floats with 2-, 4- and 8-bit weights. One panel at a time meets all the rows, so the
// weights are one stream from memory, read once, whether there is one row or many.
#include "ukernels/block_gemm.h"

#include "ukernels/families/gemm_skeleton.h"
#include "ukernels/simd/products.h"

namespace weft {
namespace {

constexpr size_t kBlockVectors = 2, kBlockColumns = kBlockVectors * kLanes;
// A row takes two registers for its sums. The totals are touched once in a block, and may wait in memory.
constexpr size_t kBlockRows = smaller<size_t>(kRegisters >= 32 ? 6 : 4, kTallestTile);
// The loops take 16 of the depth at a time, in four steps of four.
constexpr size_t kUnitDepth = kShortInputBlock;
constexpr size_t kPrefetchDistance = 2048, kLineBytes = 64;

#ifdef WEFT_SIMD_QUADS
using BlockSum = Ints;
constexpr size_t kWidestCodes = 8;
constexpr int32_t kCodeOffset8 = kUnsignedQuads ? 0 : 128;

template <int kStep>
WEFT_INLINE Ints add_step_products(Ints sums, Bytes codes, const char* unit) {
#ifdef WEFT_SIMD_BY_LANE
  return add_lane_products<kStep>(sums, load_as<Bytes>(unit), codes);
#else
  return in_register(dot_quads(sums, codes, repeat_four_bytes<Bytes>(unit + 4 * kStep)));
#endif
}
WEFT_INLINE Ints widen_block_sum(Ints sums, int16_t /*factor*/) { return sums; }
#else
// A lane of 16 bits takes 16 products of a block, and 16 * 15 * 127 fits it. So 8-bit codes go a nibble at a time.
using BlockSum = Shorts;
constexpr size_t kWidestCodes = 4;
constexpr int32_t kCodeOffset8 = 0;

template <int kStep>
WEFT_INLINE Shorts add_step_products(Shorts sums, Bytes codes, const char* unit) {
  return in_register(sums + small_pair_products(codes, repeat_four_bytes<Bytes>(unit + 4 * kStep)));
}
WEFT_INLINE Ints widen_block_sum(Shorts sums, int16_t factor) { return dot_pairs(sums, Shorts{} + factor); }
#endif

WEFT_INLINE Floats load_block_scales(BlockScaleType type, const char* scales, size_t vector) {
  if (type == BlockScaleType::kF32) return load(advance<float>(scales, 0) + vector * kLanes);
  const uint16_t* halves = advance<uint16_t>(scales, 0) + vector * kLanes;
  return type == BlockScaleType::kF16 ? load_f16(halves) : load_bf16(halves);
}

[[gnu::noinline]] void store_block_tile(const GemmBlock& block, size_t row, size_t rows, size_t column,
                                        const float* bias, const Floats (*totals)[kBlockVectors]) {
  for (size_t v = 0; v < kBlockVectors && column < block.columns; ++v, column += kLanes) {
    for (size_t r = 0; r < rows; ++r) {
      Floats one[1][1] = {{totals[r][v] + load(bias + v * kLanes)}};
      store_floats(block, row + r, column, one, block.columns - column);
    }
  }
}

template <size_t kBits>
struct BlockGemm {
  static constexpr size_t kPlaneBits = smaller(kBits, kWidestCodes);
  static constexpr size_t kUnitBytes = kUnitDepth * kBits / 8 * kBlockColumns;
  static constexpr int32_t kCodeOffset = kBits == 8 ? kCodeOffset8 : 0;

  // The part of a step's codes that starts at bit kPlane.
  template <size_t kPlane>
  WEFT_INLINE static Bytes load_codes(const char* unit, size_t step, size_t vector) {
    const auto stored = load_as<Bytes>(unit + (step * kBits / 8 * kBlockVectors + vector) * kVectorBytes);
    if constexpr (kPlaneBits == 8) return stored ^ static_cast<uint8_t>(kCodeOffset);
    constexpr uint8_t kMask = (1 << kPlaneBits) - 1;
    return bits_as<Bytes>(bits_as<Ushorts>(stored) >> static_cast<int>(step * kBits % 8 + kPlane)) & kMask;
  }

  template <size_t kPlane, int kStep = 0, size_t kRows>
  WEFT_INLINE static void add_unit(const char* const (&rows)[kRows], size_t at, const char* unit,
                                   BlockSum (&sums)[kRows][kBlockVectors]) {
    Bytes codes[kBlockVectors];
    WEFT_UNROLL
    for (size_t v = 0; v < kBlockVectors; ++v) codes[v] = in_register(load_codes<kPlane>(unit, kStep, v));
    for_tile<kRows, kBlockVectors>([&](size_t r, size_t v) WEFT_INLINE_LAMBDA {
      sums[r][v] = add_step_products<kStep>(sums[r][v], codes[v], rows[r] + at);
    });
    if constexpr (kStep < 3) add_unit<kPlane, kStep + 1>(rows, at, unit, sums);
  }

  struct Segment {
    Floats scales[kBlockVectors], zero_points[kBlockVectors];
  };

  // Adds the block that lies `at` bytes into each row.
  template <bool kPlain, size_t kPlane = 0, size_t kRows>
  WEFT_INLINE static void add_block(const GemmBlock& block, const char* const (&rows)[kRows], size_t at,
                                    const char* weights, const Segment& segment,
                                    Floats (&totals)[kRows][kBlockVectors]) {
    const size_t length = kPlain ? kLongInputBlock : block.input_block;
    BlockSum sums[kRows][kBlockVectors] = {};
    add_unit<kPlane>(rows, at, weights, sums);
    if (length == kLongInputBlock) add_unit<kPlane>(rows, at + kUnitDepth, weights + kUnitBytes, sums);
    for_tile<kRows, kBlockVectors>([&](size_t r, size_t v) WEFT_INLINE_LAMBDA {
      const float* trailer = advance<float>(rows[r], at + length);
      const Floats sum = to_floats(widen_block_sum(sums[r][v], 1 << kPlane));
      const Floats offset = kPlain ? splat(trailer[1]) : splat(trailer[1]) * segment.zero_points[v];
      const Floats scaled = kPlane == 0 ? multiply_add(sum, splat(trailer[0]), offset) : sum * trailer[0];
      totals[r][v] = multiply_add(scaled, segment.scales[v], totals[r][v]);
    });
    if constexpr (kPlane + kPlaneBits < kBits) {
      add_block<kPlain, kPlane + kPlaneBits>(block, rows, at, weights, segment, totals);
    }
  }

  // kPlain is the usual case: long blocks, and one zero point for all the weights.
  template <size_t kRows, bool kPlain>
  [[gnu::noinline]] static void tile(const GemmBlock& block, size_t row, size_t column, const float* bias,
                                     const char* weights) {
    const char* rows[kRows];
    WEFT_UNROLL
    for (size_t r = 0; r < kRows; ++r) rows[r] = static_cast<const char*>(block.inputs[row + r]);
    const size_t length = kPlain ? kLongInputBlock : block.input_block;
    const size_t block_bytes = length + sizeof(BlockTrailer), segment_bytes = block.depth / length * block_bytes;
    const BlockScaleType scale_type = block.block_scale_type;
    const size_t scales_bytes = kBlockColumns * (scale_type == BlockScaleType::kF32 ? 4 : 2);

    Floats totals[kRows][kBlockVectors] = {};
    for (size_t at = 0, end = block.segments * segment_bytes; at != end;) {
      Segment segment;
      WEFT_UNROLL
      for (size_t v = 0; v < kBlockVectors; ++v) {
        segment.scales[v] = load_block_scales(scale_type, weights, v);
        segment.zero_points[v] = splat(1.0F);
        if (kPlain || !block.has_zero_points) continue;
        segment.zero_points[v] =
            to_floats(load_widened(advance<uint8_t>(weights, scales_bytes + v * kLanes)) - kCodeOffset);
      }
      weights += scales_bytes + (!kPlain && block.has_zero_points ? kBlockColumns : 0);
      const size_t segment_end = at + segment_bytes;
      do {
        WEFT_UNROLL
        for (size_t line = 0; line <= 2 * kUnitBytes; line += kLineBytes)
          prefetch_ahead(weights, kPrefetchDistance + line);
        add_block<kPlain>(block, rows, at, weights, segment, totals);
        weights += length / kUnitDepth * kUnitBytes;
        at = in_register(at + block_bytes);
      } while (at != segment_end);
    }
    Floats results[kRows][kBlockVectors];
    for_tile<kRows, kBlockVectors>([&](size_t r, size_t v) WEFT_INLINE_LAMBDA { results[r][v] = totals[r][v]; });
    store_block_tile(block, row, kRows, column, bias, results);
  }

  // Covers the rows with the tallest tile, then with ones of two rows and of one.
  template <bool kPlain>
  static void run_panels(const GemmBlock& block) {
    const auto* panel = static_cast<const char*>(block.panels);
    for (size_t column = 0; column < block.columns; column += kBlockColumns, panel += block.panel_bytes) {
      const float* bias = block.headers ? advance<float>(block.headers, 0) + column : advance<float>(panel, 0);
      const char* weights = block.headers ? panel : panel + kBlockColumns * sizeof(float);
      size_t row = 0;
      for (; row + kBlockRows <= block.rows; row += kBlockRows)
        tile<kBlockRows, kPlain>(block, row, column, bias, weights);
      for (; row + 2 <= block.rows; row += 2) tile<2, kPlain>(block, row, column, bias, weights);
      if (row < block.rows) tile<1, kPlain>(block, row, column, bias, weights);
    }
  }

  static void run(const GemmBlock& block) {
    if (block.input_block == kLongInputBlock && !block.has_zero_points) return run_panels<true>(block);
    run_panels<false>(block);
  }

  static constexpr GemmKernel kernel(WeightFormat format) {
    const double rate = (kWidestCodes == 8 ? 6.0 : 4.5) * kLanes * kPlaneBits / kBits;
    return {run, format, sizeof(int8_t), kBlockRows, kBlockColumns, 32 / kBits, kLanes, rate};
  }
};

template <size_t kLength>
WEFT_INLINE void quantize_block(const float* x, float zero_point, char* to) {
  constexpr size_t kVectors = kLength / kLanes;
  constexpr float kLargestCode = 127;
  Ints magnitudes{};
  WEFT_UNROLL
  for (size_t v = 0; v < kVectors; ++v) magnitudes = larger_magnitudes(magnitudes, load(x + v * kLanes));
  const float largest = largest_magnitude(magnitudes);
  const bool finite = largest < kInfinity;
  // A block too small for its factor to be finite counts as zeros.
  const float factor = finite && largest >= kLargestCode * __FLT_MIN__ ? kLargestCode / largest : 0;
  Ints codes[kVectors], sum{};
  WEFT_UNROLL
  for (size_t v = 0; v < kVectors; ++v) {
    codes[v] = finite ? round_to_ints(load(x + v * kLanes) * factor) : Ints{};
    sum += codes[v];
  }
  WEFT_UNROLL
  for (size_t v = 0; v < kVectors; v += 4) {
    const Bytes bytes =
        narrow_to_bytes(codes[v], codes[(v + 1) % kVectors], codes[(v + 2) % kVectors], codes[(v + 3) % kVectors]);
    __builtin_memcpy(to + v * kLanes, &bytes, smaller(kVectorBytes, kLength));
  }
  const float scale = finite ? largest * (1 / kLargestCode) : __builtin_nanf("");
  store(to + kLength, BlockTrailer{scale, -zero_point * static_cast<float>(sum_lanes(sum)) * scale});
}

template <size_t kLength>
void quantize_blocks(const float* x, size_t count, size_t padded, float zero_point, char* to) {
  float last[kLength];
  for (size_t first = 0; first < padded; first += kLength, to += kLength + sizeof(BlockTrailer)) {
    const bool whole = first + kLength <= count;
    for (size_t i = 0; !whole && i < kLength; ++i) last[i] = first + i < count ? x[first + i] : 0;
    quantize_block<kLength>(whole ? x + first : last, zero_point, to);
  }
}

void quantize_row(const float* x, size_t count, size_t padded, size_t input_block, float zero_point, void* row) {
  const auto quantize =
      input_block == kLongInputBlock ? quantize_blocks<kLongInputBlock> : quantize_blocks<kShortInputBlock>;
  quantize(x, count, padded, zero_point, static_cast<char*>(row));
}

}  // namespace

extern const BlockGemmKernels WEFT_EXPORTED(block_gemm) = {.blocks8 = BlockGemm<8>::kernel(WeightFormat::kBlocks8),
                                                           .blocks4 = BlockGemm<4>::kernel(WeightFormat::kBlocks4),
                                                           .blocks2 = BlockGemm<2>::kernel(WeightFormat::kBlocks2),
                                                           .code_offset8 = kCodeOffset8,
                                                           .quantize_row = quantize_row};

}  // namespace weft
