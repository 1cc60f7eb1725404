// Products of floats on a matrix unit: as they are, rounded to bf16, or split into three bf16 parts.
#pragma once

#include "ukernels/families/matrix_tiles.h"
#include "ukernels/simd/products.h"

namespace weft {
namespace {

constexpr size_t kSplitParts = 3;

// Takes the leading bf16 part from `x`, and returns it in the low half of each lane.
WEFT_INLINE Uints take_part(Floats& x) {
  const Uints part = narrow_bf16(x);
  x -= bits_as<Floats>(part << 16);
  return part;
}

// A row is its parts, one after another, and then its largest magnitude. So is a group of columns, in pairs.
template <size_t kParts>
struct Bf16Parts {
  WEFT_INLINE static size_t part_bytes(size_t depth) { return whole_chunks(depth * sizeof(uint16_t) + kVectorBytes); }
  static size_t column_bytes(size_t depth) { return kParts * part_bytes(depth) + sizeof(float); }
  static size_t row_bytes(size_t depth) { return arranged_stride(column_bytes(depth)); }

  static void arrange(const GemmBlock& block) {
    const size_t depth = whole_depth(block), part_stride = part_bytes(depth), stride = row_bytes(depth);
    for (size_t r = 0; r < block.rows; ++r) {
      char* row = advance<char>(block.arranged_rows, r * stride);
      Ints magnitudes{};
      for (size_t segment = 0; segment < block.segments; ++segment) {
        const float* from = advance<float>(block.inputs[segment * block.rows + r], 0);
        uint16_t* to = advance<uint16_t>(row, 0) + segment * block.depth;
        for_each_vector(block.depth, [&](size_t k, size_t count) WEFT_INLINE_LAMBDA {
          Floats x = load(from + k, count);
          if constexpr (kParts > 1) magnitudes = larger_magnitudes(magnitudes, x);
          WEFT_UNROLL
          for (size_t part = 0; part < kParts; ++part) {
            store_low_halves(advance<uint16_t>(to + k, part * part_stride), take_part(x));
          }
        });
      }
      for (size_t part = 0; part < kParts; ++part) pad_chunk(row + part * part_stride, depth * sizeof(uint16_t));
      if constexpr (kParts > 1) store(row + kParts * part_stride, largest_magnitude(magnitudes));
    }
  }

  // For a column that starts a vector.
  WEFT_INLINE static char* converted_at(const GemmBlock& block, size_t column) {
    const size_t in_group = column % kMatrixGroup;
    return advance<char>(block.converted_panels,
                         (column - in_group) * column_bytes(block.converted_depth) + in_group * kWordBytes);
  }

  static void convert(const GemmBlock& block) {
    const size_t depth = block.converted_depth, part_stride = kMatrixGroup * part_bytes(depth);
    const size_t pairs = whole_chunks(depth * sizeof(uint16_t)) / kWordBytes, width = block.panel_columns;
    for (size_t column = 0; column < block.columns; column += kLanes) {
      const float* from = advance<float>(ColumnGroup::at(block, column, 1).weights(), 0);
      char* to = converted_at(block, column);
      Ints magnitudes{};
      for (size_t pair = 0; pair < pairs; ++pair) {
        Floats even = 2 * pair < depth ? load(from + 2 * pair * width) : Floats{};
        Floats odd = 2 * pair + 1 < depth ? load(from + (2 * pair + 1) * width) : Floats{};
        if constexpr (kParts > 1) magnitudes = larger_magnitudes(larger_magnitudes(magnitudes, even), odd);
        WEFT_UNROLL
        for (size_t part = 0; part < kParts; ++part) {
          store(to + part * part_stride + pair * kGroupBytes, take_part(even) | take_part(odd) << 16);
        }
      }
      if constexpr (kParts > 1) store(to + kParts * part_stride, magnitudes);
    }
  }
};

// One row by one vector of kF32 columns, as the ordinary kernels compute it.
[[gnu::noinline, maybe_unused]] Floats plain_sums(const GemmBlock& block, size_t row, size_t column) {
  const float* weights = advance<float>(ColumnGroup::at(block, column, 1).weights(), 0);
  Floats sums{};
  for (size_t segment = 0; segment < block.segments; ++segment) {
    const float* inputs = advance<float>(block.inputs[segment * block.rows + row], 0);
    for (size_t k = 0; k < block.depth; ++k, weights += block.panel_columns) {
      sums = multiply_add(splat(inputs[k]), load(weights), sums);
    }
  }
  return sums;
}

[[gnu::noinline, maybe_unused]] void store_float_tile(const GemmBlock& given, const TilePlace& tile,
                                                      const TileSums& sums) {
  const GemmBlock block = given;  // A copy, which stores cannot alias.
  for (size_t c = 0; c < tile.columns; c += kLanes) {
    const size_t column = tile.column + c;
    const auto bias = load_as<Floats>(ColumnGroup::at(block, column, 1).header);
    for (size_t r = 0; r < tile.rows; ++r) {
      Floats values[1][1] = {{load_as<Floats>(sums.words[r] + c) + bias}};
      store_floats(block, tile.row + r, column, values, tile.columns - c);
    }
  }
}

// For panels that the unit reads where they are stored.
template <Factors kFactors, class Rows>
void multiply_stored_floats(const GemmBlock& block) {
  const size_t depth = whole_depth(block), depth_bytes = depth * (kFactors == Factors::kF32 ? 4 : 2);
  const MatrixUnit unit(MatrixUnit::kChunkWords);
  for_each_tile(block, 0, block.rows, [&](const TilePlace& tile) WEFT_INLINE_LAMBDA {
    const auto weights = [&](size_t group) { return ColumnGroup::at(block, tile.group_column(group), 1).weights(); };
    TileSums sums;
    unit.multiply<kFactors>(tile_product(block, tile, Rows::row_bytes(depth), depth_bytes, weights(0), weights(1),
                                         block.panel_columns * kWordBytes),
                            sums);
    store_float_tile(block, tile, sums);
  });
}

// For kF32 panels that `convert` has turned into bf16.
template <size_t kParts>
struct ConvertedProduct : Bf16Parts<kParts> {
  using Parts = Bf16Parts<kParts>;

  // The unit takes parts and products below 2^-126 for zero. Against a sum above this, times the largest factor, what
  // is lost that way stays below the last bit for any depth up to 2^20.
  static constexpr float kLeastTrustedSum = 0x1p-80F;

  // Computes again, with plain floats, each sum that parts may have got wrong. An infinity times a part of zero is NaN,
  // where it should be infinite.
  static void mend(const GemmBlock& block, const TilePlace& tile, TileSums& sums) {
    const size_t depth = whole_depth(block);
    for (size_t c = 0; c < tile.columns; c += kLanes) {
      const char* after_parts = Parts::converted_at(block, tile.column + c) +
                                kParts * kMatrixGroup * Parts::part_bytes(block.converted_depth);
      for (size_t r = 0; r < tile.rows; ++r) {
        const auto sum = load_as<Floats>(sums.words[r] + c);
        Ints is_doubtful = ~(absolute(sum) < kInfinity);
        if constexpr (kParts > 1) {
          const size_t row_end = (tile.row + r) * Parts::row_bytes(depth) + kParts * Parts::part_bytes(depth);
          const Floats largest =
              load_as<Floats>(after_parts) + load_as<float>(advance<char>(block.arranged_rows, row_end));
          is_doubtful |= sum != 0 && ~(absolute(sum) >= (largest + 1) * kLeastTrustedSum);
        }
        if (!any(is_doubtful)) continue;
        store(sums.words[r] + c, is_doubtful ? plain_sums(block, tile.row + r, tile.column + c) : sum);
      }
    }
  }

  // As the part of the input and that of the weight, smallest first.
  static void add_split_terms(const GemmBlock& block, TileProduct& product) {
    constexpr uint8_t kTerms[TileProduct::kMostTerms][2] = {{2, 0}, {0, 2}, {1, 1}, {1, 0}, {0, 1}, {0, 0}};
    const size_t input_stride = Parts::part_bytes(whole_depth(block));
    const size_t weight_stride = kMatrixGroup * Parts::part_bytes(block.converted_depth);
    const TileProduct::Term leading = product.terms[0];
    product.term_count = 0;
    for (const auto& [input, weight] : kTerms) {
      product.terms[product.term_count++] = {
          leading.inputs + input * input_stride,
          {leading.weights[0] + weight * weight_stride, leading.weights[1] + weight * weight_stride}};
    }
  }

  static void run(const GemmBlock& block) {
    const size_t depth = whole_depth(block);
    const MatrixUnit unit(MatrixUnit::kChunkWords);
    for_each_tile(block, 0, block.rows, [&](const TilePlace& tile) WEFT_INLINE_LAMBDA {
      const auto weights = [&](size_t group) { return Parts::converted_at(block, tile.group_column(group)); };
      TileProduct product = tile_product(block, tile, Parts::row_bytes(depth), depth * sizeof(uint16_t), weights(0),
                                         weights(1), kGroupBytes);
      if constexpr (kParts > 1) add_split_terms(block, product);
      TileSums sums;
      unit.multiply<Factors::kBf16>(product, sums);
      mend(block, tile, sums);
      store_float_tile(block, tile, sums);
    });
  }
};

}  // namespace
}  // namespace weft
