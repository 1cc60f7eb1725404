// Products of block-quantised floats with 2-, 4- and 8-bit weights. One panel at a time meets all the rows, so the
// weights are one stream from memory, read once, whether there is one row or many.
#include "ukernels/block_gemm.h"

#include "ukernels/families/block_quantize.h"
#include "ukernels/families/block_scales.h"
#include "ukernels/families/gemm_skeleton.h"
#include "ukernels/simd/products.h"

namespace weft {
namespace {

#ifdef WEFT_SIMD_QUADS
constexpr size_t kBlockVectors = kVectorBytes == 64 ? 4 : 2;
#else
constexpr size_t kBlockVectors = 2;
#endif
constexpr size_t kBlockColumns = kBlockVectors * kLanes;
// The sums of a block take the registers. The totals are touched once in a block, and wait in memory.
constexpr size_t kBlockRows = smaller<size_t>(kRegisters >= 32 ? 6 : 4, kTallestTile);
// The loops take 16 of the depth at a time, in four steps of four.
constexpr size_t kUnitDepth = kShortInputBlock;
// Fewer rows than this wait for memory.
constexpr size_t kRowsToHideMemory = 24;
constexpr size_t kAdvancesPerBlock = 2;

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
WEFT_INLINE Ints start_block_sum(int32_t start) { return splat(start); }
WEFT_INLINE Ints end_block_sum(Ints sums, int32_t /*start*/, int16_t /*factor*/) { return sums; }
#else
// A lane of 16 bits takes 16 products of a block, and 16 * 15 * 127 fits it. So 8-bit codes go a nibble at a time.
using BlockSum = Shorts;
constexpr size_t kWidestCodes = 4;
constexpr int32_t kCodeOffset8 = 0;

template <int kStep>
WEFT_INLINE Shorts add_step_products(Shorts sums, Bytes codes, const char* unit) {
  return in_register(sums + small_pair_products(codes, repeat_four_bytes<Bytes>(unit + 4 * kStep)));
}
WEFT_INLINE Shorts start_block_sum(int32_t /*start*/) { return Shorts{}; }
WEFT_INLINE Ints end_block_sum(Shorts sums, int32_t start, int16_t factor) {
  return dot_pairs(sums, Shorts{} + factor) + start;
}
#endif

WEFT_INLINE size_t scales_bytes(const GemmBlock& block) {
  return kBlockColumns * block_scale_bytes(block.block_scale_type);
}

using RowTotals = Floats[kBlockVectors];

// One panel's part of a GemmBlock, and what is being fetched meanwhile.
struct PanelPass {
  const GemmBlock& block;
  StreamPrefetcher present;
  Prefetcher upcoming;
  size_t column = 0;
  const float* bias = nullptr;
  const char* weights = nullptr;
};

// Once for each block. `upcoming` is the tile's copy of the pass's, in registers.
template <size_t kRows>
WEFT_INLINE void prefetch_weights(PanelPass& pass, Prefetcher& upcoming, const char* position) {
  if constexpr (kRows < kBlockRows) return pass.present.keep_ahead_of(position);
  WEFT_UNROLL
  for (size_t i = 0; i < kAdvancesPerBlock; ++i) upcoming.advance();
}

// Stores kCount vectors of one row of the output, from the totals of its planes.
template <size_t kCount>
WEFT_INLINE void store_block_row(const GemmBlock& block, size_t row, size_t column, const float* bias,
                                 const RowTotals* planes, size_t first, size_t columns) {
  Floats values[1][kCount];
  WEFT_UNROLL
  for (size_t v = 0; v < kCount; ++v) {
    const Floats total = block.input_planes == 1 ? planes[0][first + v] : planes[0][first + v] + planes[1][first + v];
    values[0][v] = value_of_total(total, load(bias + (first + v) * kLanes));
  }
  store_floats(block, row, column, values, columns);
}

[[gnu::noinline]] void store_block_tile(const PanelPass& pass, size_t first_plane, size_t planes,
                                        const RowTotals* totals) {
  const GemmBlock block = pass.block;  // A copy, which stores cannot alias.
  const size_t column = pass.column;
  const float* bias = pass.bias;
  for (size_t plane = 0; plane < planes; plane += block.input_planes) {
    const size_t row = block.output_rows[first_plane + plane];
    if (column + kBlockColumns <= block.columns) {
      store_block_row<kBlockVectors>(block, row, column, bias, totals + plane, 0, kBlockColumns);
      continue;
    }
#pragma GCC unroll 1
    for (size_t v = 0, at = column; at < block.columns; ++v, at += kLanes) {
      store_block_row<1>(block, row, at, bias, totals + plane, v, block.columns - at);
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

  // Adds the block that lies `at` bytes into each row. `segment` is where its scales begin.
  template <bool kPlain, size_t kPlane = 0, size_t kRows>
  WEFT_INLINE static void add_block(const GemmBlock& block, const char* const (&rows)[kRows], size_t at,
                                    const char* weights, const char* segment, BlockScaleType scale_type,
                                    RowTotals* totals) {
    const size_t length = kPlain ? kLongInputBlock : block.input_block;
    const auto trailer = [&](size_t r) WEFT_INLINE_LAMBDA { return advance<BlockTrailer>(rows[r] + at, length); };
    const auto start = [&](size_t r)
                           WEFT_INLINE_LAMBDA { return kPlain && kPlane == 0 ? trailer(r)->start : kZeroSum; };
    BlockSum sums[kRows][kBlockVectors];
    for_tile<kRows, kBlockVectors>([&](size_t r, size_t v)
                                       WEFT_INLINE_LAMBDA { sums[r][v] = start_block_sum(start(r)); });
    add_unit<kPlane>(rows, at, weights, sums);
    if (length == kLongInputBlock) add_unit<kPlane>(rows, at + kUnitDepth, weights + kUnitBytes, sums);

    Floats values[kRows][kBlockVectors];
    for_tile<kRows, kBlockVectors>([&](size_t r, size_t v) WEFT_INLINE_LAMBDA {
      values[r][v] = bits_as<Floats>(end_block_sum(sums[r][v], start(r), 1 << kPlane));
    });
    if constexpr (!kPlain && kPlane == 0) {
      for_tile<kBlockVectors, kRows>([&](size_t v, size_t r) WEFT_INLINE_LAMBDA {
        values[r][v] = take_zero_points(values[r][v], *trailer(r), load_zero_points(block, segment, v));
      });
    }
    Floats scales[kBlockVectors];
    load_block_scales(scale_type, segment, scales);
    // The compiler must not know which totals these are, or it keeps copies of them and spills those.
    if constexpr (kRows > 2) asm volatile("" : "+r"(totals));
    WEFT_UNROLL
    for (size_t r = 0; r < kRows; ++r) {
      const Floats scale = in_register(splat(trailer(r)->scale));
      const Floats baseline = in_register(splat(trailer(r)->baseline));
      WEFT_UNROLL
      for (size_t v = 0; v < kBlockVectors; ++v) {
        totals[r][v] = add_block_sum(totals[r][v], values[r][v], scale, baseline, scales[v]);
      }
    }
    if constexpr (kPlane + kPlaneBits < kBits) {
      add_block<kPlain, kPlane + kPlaneBits>(block, rows, at, weights, segment, scale_type, totals);
    }
  }

  WEFT_INLINE static Floats load_zero_points(const GemmBlock& block, const char* segment, size_t vector) {
    if (!block.has_zero_points) return splat(1.0F);
    return to_floats(load_widened(advance<uint8_t>(segment, scales_bytes(block) + vector * kLanes)) - kCodeOffset);
  }

  // kPlain is the usual case: long blocks, and one zero point for all the weights.
  template <size_t kRows, bool kPlain>
  [[gnu::noinline]] static void tile(PanelPass& pass, size_t first) {
    const GemmBlock& block = pass.block;
    const char* rows[kRows];
    WEFT_UNROLL
    for (size_t r = 0; r < kRows; ++r) rows[r] = static_cast<const char*>(block.inputs[first + r]);
    const size_t length = kPlain ? kLongInputBlock : block.input_block;
    const size_t block_bytes = length + sizeof(BlockTrailer);
    const size_t segment_bytes = block.depth / length * block_bytes;
    const size_t before_codes = scales_bytes(block) + (!kPlain && block.has_zero_points ? kBlockColumns : 0);

    const BlockScaleType scale_type = block.block_scale_type;
    RowTotals totals[kRows];
    for_tile<kRows, kBlockVectors>([&](size_t r, size_t v) WEFT_INLINE_LAMBDA { totals[r][v] = Floats{}; });
    Prefetcher upcoming = pass.upcoming;
    const char* weights = pass.weights;
    for (size_t at = 0, end = block.segments * segment_bytes; at != end;) {
      const char* segment = weights;
      weights += before_codes;
      const size_t segment_end = at + segment_bytes;
      do {
        prefetch_weights<kRows>(pass, upcoming, weights);
        add_block<kPlain>(block, rows, at, weights, segment, scale_type, totals);
        weights += length / kUnitDepth * kUnitBytes;
        at = in_register(at + block_bytes);
      } while (at != segment_end);
    }
    pass.upcoming = upcoming;
    store_block_tile(pass, first, kRows, totals);
  }

  // Rows with one scale stay integers through the whole depth, which takes a third fewer instructions.
  template <size_t kRows>
  [[gnu::noinline]] static void even_tile(PanelPass& pass, size_t first) {
    const GemmBlock& block = pass.block;
    const auto trailer = [&](size_t r) WEFT_INLINE_LAMBDA { return advance<BlockTrailer>(block.inputs[first + r], 0); };
    const char* rows[kRows];
    WEFT_UNROLL
    for (size_t r = 0; r < kRows; ++r) rows[r] = advance<char>(trailer(r), sizeof(BlockTrailer));
    BlockSum sums[kRows][kBlockVectors];
    for_tile<kRows, kBlockVectors>([&](size_t r, size_t v)
                                       WEFT_INLINE_LAMBDA { sums[r][v] = start_block_sum(trailer(r)->start); });
    Prefetcher upcoming = pass.upcoming;
    const char* weights = pass.weights + kBlockColumns * sizeof(float);
    const size_t depth = block.depth;
    size_t at = 0;
    do {
      prefetch_weights<kRows>(pass, upcoming, weights);
      add_unit<0>(rows, at, weights, sums);
      add_unit<0>(rows, at + kUnitDepth, weights + kUnitBytes, sums);
      weights += 2 * kUnitBytes;
      at = in_register(at + kLongInputBlock);
    } while (at != depth);

    // These panels have one segment, whose scales are floats.
    const float* scales = advance<float>(pass.weights, 0);
    const auto total = [&](size_t r, size_t v) WEFT_INLINE_LAMBDA {
      return even_row_total(sums[r][v], *trailer(r), load(scales + v * kLanes));
    };
    pass.upcoming = upcoming;
    if (kRows == kBlockRows && pass.column + kBlockColumns <= block.columns) {
      // Whole tiles go straight from the registers.
      for_tile<kRows, 1>([&](size_t r, size_t /*unused*/) WEFT_INLINE_LAMBDA {
        Floats values[1][kBlockVectors];
        for_tile<1, kBlockVectors>([&](size_t /*unused*/, size_t v) WEFT_INLINE_LAMBDA {
          values[0][v] = value_of_total(total(r, v), load(pass.bias + v * kLanes));
        });
        store_floats(block, block.output_rows[first + r], pass.column, values, kBlockColumns);
      });
      return;
    }
    RowTotals totals[kRows];
    for_tile<kRows, kBlockVectors>([&](size_t r, size_t v) WEFT_INLINE_LAMBDA { totals[r][v] = total(r, v); });
    store_block_tile(pass, first, kRows, totals);
  }

  // The tallest tile, then ones of two planes and of one.
  using Tiles = void (*const[3])(PanelPass&, size_t);
  static void cover(Tiles& tiles, PanelPass& pass, size_t first, size_t end) {
    for (; first + kBlockRows <= end; first += kBlockRows) tiles[0](pass, first);
    for (; first + 2 <= end; first += 2) tiles[1](pass, first);
    if (first < end) tiles[2](pass, first);
  }

  static void run(const GemmBlock& block) {
    // Rare weights and old processors are not worth a second set of tiles.
    constexpr bool kPlain = kBits != 2 && kFusedMultiplyAdd;
    static constexpr Tiles kPlainTiles = {tile<kBlockRows, kPlain>, tile<2, kPlain>, tile<1, kPlain>};
    static constexpr Tiles kOtherTiles = {tile<kBlockRows, false>, tile<2, false>, tile<1, false>};
    const bool is_plain = block.input_block == kLongInputBlock && !block.has_zero_points;
    const size_t planes = block.rows * block.input_planes;
    const size_t panels = (block.columns + kBlockColumns - 1) / kBlockColumns;
    const size_t blocks = planes / kBlockRows * panels * block.segments * block.depth / block.input_block;
    const bool waits = planes < kRowsToHideMemory;
    PanelPass pass{
        block,
        {block.panels, waits ? panels * block.panel_bytes : 0},
        Prefetcher::spread(block.upcoming, waits ? 0 : block.upcoming_bytes, kAdvancesPerBlock * blocks, block.inputs)};
    const auto* panel = static_cast<const char*>(block.panels);
    for (; pass.column < block.columns; pass.column += kBlockColumns, panel += block.panel_bytes) {
      pass.bias = block.headers ? advance<float>(block.headers, 0) + pass.column : advance<float>(panel, 0);
      pass.weights = block.headers ? panel : panel + kBlockColumns * sizeof(float);
      if (planes >= kBlockRows) pass.present.keep_ahead_of(panel + block.panel_bytes);
      if constexpr (kPlaneBits == 8) {
        static constexpr Tiles kEvenTiles = {even_tile<kBlockRows>, even_tile<2>, even_tile<1>};
        cover(kEvenTiles, pass, 0, block.even_rows);
      }
      cover(is_plain ? kPlainTiles : kOtherTiles, pass, block.even_rows, planes);
    }
  }

  static constexpr GemmKernel kernel(WeightFormat format) {
    const double rate = (kWidestCodes == 8 ? 6.0 : 4.5) * kLanes * kPlaneBits / kBits;
    return {run, format, sizeof(int8_t), kBlockRows, kBlockColumns, 32 / kBits, kLanes, rate};
  }
};

}  // namespace

extern const BlockGemmKernels WEFT_EXPORTED(block_gemm) = {
    .blocks8 = BlockGemm<8>::kernel(WeightFormat::kBlocks8),
    .blocks4 = BlockGemm<4>::kernel(WeightFormat::kBlocks4),
    .blocks2 = BlockGemm<2>::kernel(WeightFormat::kBlocks2),
    .code_offset8 = kCodeOffset8,
    .quantize_blocks = quantize_blocks,
    .quantize_if_even = kWidestCodes == 8 ? quantize_if_even : nullptr};

}  // namespace weft
