// What the kernels of a matrix unit share: the form of arranged rows, and the walk over a block's tiles.
#pragma once

#include "ukernels/families/gemm_skeleton.h"
#include "ukernels/matrix.h"

namespace weft {
namespace {

constexpr size_t kChunkBytes = MatrixUnit::kChunkWords * kWordBytes;
constexpr bool kTransposesRows = MatrixUnit::kChunkWords == 1;

WEFT_INLINE size_t whole_depth(const GemmBlock& block) { return block.segments * block.depth; }
WEFT_INLINE size_t whole_chunks(size_t bytes) { return (bytes + kChunkBytes - 1) / kChunkBytes * kChunkBytes; }

// Rows that are an odd number of cache lines apart fall in different sets of the cache.
WEFT_INLINE size_t arranged_stride(size_t bytes) { return kTransposesRows ? bytes : whole_chunks(bytes) | kLineBytes; }

// Copies `bytes` in whole vectors, and zeros after them up to the end of the last.
WEFT_INLINE void copy_padded(char* to, const void* from, size_t bytes) {
  for_each_vector<kVectorBytes>(bytes, [&](size_t first, size_t count) WEFT_INLINE_LAMBDA {
    const char* part = advance<char>(from, first);
    store(to + first, count == kVectorBytes ? load_as<Bytes>(part) : load_bytes<Bytes>(part, count));
  });
}

// Zeros a row from `bytes` to the end of that chunk.
WEFT_INLINE void pad_chunk(char* row, size_t bytes) {
  for_each_vector<kVectorBytes>(whole_chunks(bytes) - bytes, [&](size_t first, size_t count) WEFT_INLINE_LAMBDA {
    if (count == kVectorBytes) {
      store(row + bytes + first, Bytes{});
    } else {
      store_bytes(row + bytes + first, Bytes{}, count);
    }
  });
}

// For inputs that the unit takes as they are.
template <size_t kInputBytes>
struct PlainRows {
  static size_t row_bytes(size_t depth) {
    return arranged_stride(depth * kInputBytes + (kTransposesRows ? 0 : kVectorBytes));
  }

  static void arrange(const GemmBlock& block) {
    const size_t stride = row_bytes(whole_depth(block)), bytes = block.depth * kInputBytes;
    for (size_t r = 0; r < block.rows; ++r) {
      const size_t in_tile = kTransposesRows ? r % kMatrixTile : 0;
      char* row = advance<char>(block.arranged_rows, (r - in_tile) * stride + in_tile * kWordBytes);
      for (size_t segment = 0; segment < block.segments; ++segment) {
        const char* from = advance<char>(block.inputs[segment * block.rows + r], 0);
        if constexpr (kTransposesRows) {
          for (size_t i = 0; i < bytes; i += kWordBytes) {
            store(row + (segment * bytes + i) * kMatrixTile, load_as<uint32_t>(from + i));
          }
        } else {
          copy_padded(row + segment * bytes, from, bytes);
        }
      }
      if constexpr (!kTransposesRows) pad_chunk(row, block.segments * bytes);
    }
  }
};

// A group of columns within the stored panels.
struct ColumnGroup {
  const char* header;
  const char* panel;  // Past its header.
  size_t first;       // The group's first column in that panel.

  WEFT_INLINE static ColumnGroup at(const GemmBlock& block, size_t column, size_t header_arrays) {
    const size_t index = column / block.panel_columns, first = column % block.panel_columns;
    const size_t header_bytes = header_arrays * block.panel_columns * kWordBytes;
    const char* panel = advance<char>(block.panels, index * block.panel_bytes);
    const char* header = block.headers ? advance<char>(block.headers, index * header_bytes) : panel;
    return {header + first * kWordBytes, block.headers ? panel : panel + header_bytes, first};
  }

  // Where a panel is nothing but steps of the depth.
  WEFT_INLINE const char* weights() const { return panel + first * kWordBytes; }
};

// Where a tile lies in its block.
struct TilePlace {
  size_t row, rows, column, columns;

  WEFT_INLINE size_t groups() const { return columns > kMatrixGroup ? 2 : 1; }
  // With one group, that stands for the second too.
  WEFT_INLINE size_t group_column(size_t group) const { return column + smaller(group, groups() - 1) * kMatrixGroup; }
};

// A strip of rows stays in the first-level cache while it meets all columns.
template <class Body>
WEFT_INLINE void for_each_tile(const GemmBlock& block, size_t first_row, size_t end_row, Body body) {
  const size_t strips = (end_row - first_row + kMatrixTile - 1) / kMatrixTile;
  const size_t tiles = strips * ((block.columns + kMatrixTile - 1) / kMatrixTile);
  if (tiles == 0) return;
  const size_t lines_per_tile = block.upcoming_bytes / kLineBytes / tiles;
  Prefetcher upcoming = Prefetcher::spread(block.upcoming, block.upcoming_bytes, 1, block.panels);
  for (size_t row = first_row; row < end_row; row += kMatrixTile) {
    for (size_t column = 0; column < block.columns; column += kMatrixTile) {
      for (size_t i = 0; i < lines_per_tile; ++i) upcoming.advance();
      body(TilePlace{row, smaller(kMatrixTile, end_row - row), column, smaller(kMatrixTile, block.columns - column)});
    }
  }
}

// The product of a tile's rows, which are `stride` apart, with two groups of weights.
WEFT_INLINE TileProduct tile_product(const GemmBlock& block, const TilePlace& tile, size_t stride, size_t depth_bytes,
                                     const char* left, const char* right, size_t weight_stride) {
  TileProduct product;
  product.rows = tile.rows;
  product.groups = tile.groups();
  product.words = whole_chunks(depth_bytes) / kWordBytes;
  product.input_stride = stride;
  product.weight_stride = weight_stride;
  product.term_count = 1;
  product.terms[0] = {advance<char>(block.arranged_rows, tile.row * stride), {left, right}};
  return product;
}

constexpr GemmKernel matrix_entry(void (*run)(const GemmBlock&), WeightFormat format, size_t input_bytes,
                                  size_t depth_step, double rate) {
  return {run, format, input_bytes, kMatrixTile, kMatrixTile, depth_step, kMatrixGroup, rate};
}

}  // namespace
}  // namespace weft
