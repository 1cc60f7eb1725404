// The table of a matrix unit's kernels, and its product of bytes.
#include "ukernels/matrix.h"

#include "ukernels/simd/simd.h"

#ifdef WEFT_SIMD_MATRIX
#include "ukernels/families/integer_steps.h"
#include "ukernels/families/matrix_blocks.h"
#include "ukernels/families/matrix_floats.h"

namespace weft {
namespace {

using ByteSums = QuadStep<MatrixUnit::kUnsignedBytes>;

// Stores one vector of kRows rows, from row `r` and column `c` of the tile.
template <size_t kRows>
WEFT_INLINE void store_byte_sums(const GemmBlock& block, const TilePlace& tile, size_t r, size_t c, ColumnHeader header,
                                 Ints shared_start, const TileSums& sums) {
  Ints totals[kRows][1];
  WEFT_UNROLL
  for (size_t i = 0; i < kRows; ++i) {
    const Ints start = block.rows_start_alike ? shared_start : ByteSums::start(block, tile.row + r + i, header);
    totals[i][0] = wrapping_add(load_as<Ints>(sums.words[r + i] + c), start);
  }
  ByteSums::finish(block, tile.row + r, tile.column + c, &header, totals, tile.columns - c);
}

[[gnu::noinline, maybe_unused]] void store_byte_tile(const GemmBlock& given, const TilePlace& tile,
                                                     const TileSums& sums) {
  constexpr size_t kRowsNarrowedTogether = 4;
  const GemmBlock block = given;  // A copy, which stores cannot alias.
  for (size_t c = 0; c < tile.columns; c += kLanes) {
    const ColumnHeader header{ColumnGroup::at(block, tile.column + c, ByteSums::kHeaderArrays).header,
                              block.panel_columns * kWordBytes};
    const Ints start = ByteSums::start(block, 0, header);
    size_t r = 0;
    for (; r + kRowsNarrowedTogether <= tile.rows; r += kRowsNarrowedTogether) {
      store_byte_sums<kRowsNarrowedTogether>(block, tile, r, c, header, start, sums);
    }
#pragma GCC unroll 1
    for (; r < tile.rows; ++r) store_byte_sums<1>(block, tile, r, c, header, start, sums);
  }
}

template <Factors kFactors>
void multiply_bytes(const GemmBlock& block) {
  const size_t depth = whole_depth(block);
  const MatrixUnit unit(MatrixUnit::kChunkWords);
  for_each_tile(block, 0, block.rows, [&](const TilePlace& tile) WEFT_INLINE_LAMBDA {
    const auto weights = [&](size_t group) {
      return ColumnGroup::at(block, tile.group_column(group), ByteSums::kHeaderArrays).weights();
    };
    TileSums sums;
    unit.multiply<kFactors>(tile_product(block, tile, PlainRows<1>::row_bytes(depth), depth, weights(0), weights(1),
                                         block.panel_columns * kWordBytes),
                            sums);
    store_byte_tile(block, tile, sums);
  });
}

// Copying takes about two cycles for each vector, or for each word where rows are transposed.
constexpr double kCopyCyclesPerByte = 2.0 / (kTransposesRows ? kWordBytes : kVectorBytes);
constexpr double kCyclesPerBf16Part = 4.0 / kLanes;

template <Factors kFactors = Factors::kBytes>
constexpr MatrixKernel bytes_kernel() {
  if constexpr (constexpr double kRate = MatrixUnit::rate(kFactors); kRate != 0) {
    return {.gemm = matrix_entry(multiply_bytes<kFactors>, WeightFormat::kI8, 1, kChunkBytes, kRate),
            .arrange = PlainRows<1>::arrange,
            .row_bytes = PlainRows<1>::row_bytes,
            .arrange_cycles = kCopyCyclesPerByte};
  }
  return {};
}

template <size_t kBits>
constexpr MatrixKernel blocks_kernel(WeightFormat format) {
  if constexpr (MatrixUnit::rate(Factors::kCodes) != 0 && kBits != 0) {
    // Scaling the sums of a block takes about three cycles for each vector, and that sets the rate.
    constexpr double kRate = kLanes * kLongInputBlock / 3.0;
    constexpr auto kRun = [](const GemmBlock& block) { MatrixBlocks::run(block, kBits); };
    constexpr auto kUnpack = [](const GemmBlock& block) { MatrixBlocks::unpack(block, kBits); };
    return {.gemm = matrix_entry(kRun, format, 1, kShortInputBlock, kRate),
            .arrange = MatrixBlocks::arrange,
            .convert = kBits == 8 ? nullptr : +kUnpack,
            .row_bytes = MatrixBlocks::row_bytes,
            .column_bytes = kBits == 8 ? nullptr : MatrixBlocks::column_bytes,
            .arrange_cycles = kCopyCyclesPerByte,
            .convert_cycles = kBits == 8 ? 0 : kCopyCyclesPerByte};
  }
  return {};
}

template <Factors kFactors, class Rows>
constexpr MatrixKernel stored_floats_kernel(WeightFormat format, size_t element_bytes, double arrange_cycles) {
  if constexpr (constexpr double kRate = MatrixUnit::rate(kFactors); kRate != 0) {
    return {.gemm = matrix_entry(multiply_stored_floats<kFactors, Rows>, format, sizeof(float),
                                 kChunkBytes / element_bytes, kRate),
            .arrange = Rows::arrange,
            .row_bytes = Rows::row_bytes,
            .arrange_cycles = arrange_cycles};
  }
  return {};
}

template <size_t kParts>
constexpr MatrixKernel converted_floats_kernel() {
  constexpr double kPlainRate = 2 * kLanes;
  // The unit's rate allows for storing the sums, which the terms of a split product share.
  constexpr double kSplitShare = 1.5 / TileProduct::kMostTerms;
  constexpr double kRate = MatrixUnit::rate(Factors::kBf16) * (kParts == 1 ? 1 : kSplitShare);
  if constexpr (kRate > kPlainRate) {
    using Product = ConvertedProduct<kParts>;
    return {.gemm = matrix_entry(Product::run, WeightFormat::kF32, sizeof(float), kChunkBytes / 2, kRate),
            .arrange = Product::arrange,
            .convert = Product::convert,
            .row_bytes = Product::row_bytes,
            .column_bytes = Product::column_bytes,
            .arrange_cycles = kParts * kCyclesPerBf16Part,
            .convert_cycles = kParts * kCyclesPerBf16Part};
  }
  return {};
}

}  // namespace

extern const MatrixKernels WEFT_EXPORTED(matrix) = {
    .i8 = bytes_kernel(),
    .blocks8 = blocks_kernel<8>(WeightFormat::kBlocks8),
    .blocks4 = blocks_kernel<4>(WeightFormat::kBlocks4),
    .blocks2 = blocks_kernel<2>(WeightFormat::kBlocks2),
    .f32 = stored_floats_kernel<Factors::kF32, PlainRows<4>>(WeightFormat::kF32, 4, 4 * kCopyCyclesPerByte),
    .bf16 = stored_floats_kernel<Factors::kBf16, Bf16Parts<1>>(WeightFormat::kBf16Pairs, 2, kCyclesPerBf16Part),
    .f32_as_bf16 = converted_floats_kernel<1>(),
    .f32_split = converted_floats_kernel<kSplitParts>(),
    .steps_past_end = MatrixUnit::rate(Factors::kBytes) != 0 ? MatrixUnit::kChunkWords - 1 : 0};

}  // namespace weft
#else
namespace weft {
extern const MatrixKernels WEFT_EXPORTED(matrix) = {};
}  // namespace weft
#endif
