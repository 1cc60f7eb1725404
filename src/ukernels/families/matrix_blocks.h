// Products with the formats of block_gemm.h on a matrix unit. It finds the integer sums of a block, and the vector
// units scale those of the block before.
#pragma once

#include "ukernels/families/block_scales.h"
#include "ukernels/families/matrix_tiles.h"

namespace weft {
namespace {

struct MatrixBlocks {
  static constexpr size_t kGroupVectors = kMatrixGroup / kLanes;

  // With a trailer for each short block, which is the most.
  static size_t row_bytes(size_t depth) {
    return arranged_stride(depth + depth / kShortInputBlock * sizeof(BlockTrailer) + 2 * kChunkBytes);
  }
  static size_t column_bytes(size_t depth) { return depth; }

  // Planes are copied whole, and even rows without their trailers.
  static void arrange(const GemmBlock& block) {
    const size_t depth = whole_depth(block);
    for (size_t plane = 0; plane < block.rows * block.input_planes; ++plane) {
      char* row = advance<char>(block.arranged_rows, plane * row_bytes(depth));
      const bool is_even = plane < block.even_rows;
      const size_t bytes = is_even ? depth : depth + depth / block.input_block * sizeof(BlockTrailer);
      copy_padded(row, advance<char>(block.inputs[plane], is_even ? sizeof(BlockTrailer) : 0), bytes);
      pad_chunk(row, bytes);
    }
  }

  // A group's parts of one segment of a stored panel.
  struct Segment {
    const char *scales, *zero_points, *codes;
  };

  WEFT_INLINE static Segment segment_of(const GemmBlock& block, const ColumnGroup& group, size_t index, size_t bits) {
    const size_t width = block.panel_columns, scale_bytes = block_scale_bytes(block.block_scale_type);
    const size_t before_codes = width * (scale_bytes + (block.has_zero_points ? 1 : 0));
    const char* start = group.panel + index * (before_codes + width * block.depth * bits / 8);
    return {start + group.first * scale_bytes, start + width * scale_bytes + group.first,
            start + before_codes + group.first * kWordBytes};
  }

  // Gives each code a byte. A group is then [depth / 4][16][4].
  [[gnu::noinline]] static void unpack(const GemmBlock& block, size_t bits) {
    const auto mask = static_cast<uint8_t>((1 << bits) - 1);
    for (size_t column = 0; column < block.columns; column += kLanes) {
      const ColumnGroup group = ColumnGroup::at(block, column, 1);
      char* to = unpacked_at(block, column);
      for (size_t segment = 0; segment < block.segments; ++segment) {
        const char* codes = segment_of(block, group, segment, bits).codes;
        for (size_t k = 0; k < block.depth; codes += block.panel_columns * kWordBytes) {
          auto stored = load_as<Uints>(codes);
          for (size_t shift = 0; shift < 8; shift += bits, k += kWordBytes, to += kGroupBytes) {
            store(to, bits_as<Bytes>(stored) & mask);
            stored >>= static_cast<uint32_t>(bits);
          }
        }
      }
    }
  }

  WEFT_INLINE static char* unpacked_at(const GemmBlock& block, size_t column) {
    const size_t in_group = column % kMatrixGroup;
    return advance<char>(block.converted_panels, (column - in_group) * whole_depth(block) + in_group * kWordBytes);
  }

  struct alignas(kVectorBytes) Totals {
    Floats groups[2][kMatrixTile][kGroupVectors];
  };

  // `trailers` is the first row's, and the others lie `stride` apart.
  WEFT_INLINE static void add_sums(const GemmBlock& block, const TilePlace& tile, size_t group, const Segment& segment,
                                   const char* trailers, size_t stride, const TileSums& sums, Totals& totals) {
    Floats scales[kGroupVectors];
    load_block_scales(block.block_scale_type, segment.scales, scales);
    for (size_t v = 0; v < kGroupVectors; ++v) {
      const auto add_rows = [&](auto start) WEFT_INLINE_LAMBDA {
        for (size_t r = 0; r < tile.rows; ++r) {
          const BlockTrailer& trailer = *advance<BlockTrailer>(trailers, r * stride);
          const Floats sum = start(load_as<Ints>(sums.words[r] + group * kMatrixGroup + v * kLanes), trailer);
          Floats& total = totals.groups[group][r][v];
          total = add_block_sum(total, sum, splat(trailer.scale), splat(trailer.baseline), scales[v]);
        }
      };
      if (block.has_zero_points) {
        const Floats zero_points = to_floats(load_widened(advance<uint8_t>(segment.zero_points, v * kLanes)));
        add_rows([&](Ints sum, const BlockTrailer& trailer) WEFT_INLINE_LAMBDA {
          return take_zero_points(bits_as<Floats>(sum + kZeroSum), trailer, zero_points);
        });
      } else {
        add_rows([&](Ints sum, const BlockTrailer& trailer)
                     WEFT_INLINE_LAMBDA { return bits_as<Floats>(sum + trailer.start); });
      }
    }
  }

  [[gnu::noinline]] static void store_totals(const GemmBlock& given, const TilePlace& tile, const Totals& totals) {
    const GemmBlock block = given;  // A copy, which stores cannot alias.
    for (size_t c = 0; c < tile.columns; c += kLanes) {
      const auto bias = load_as<Floats>(ColumnGroup::at(block, tile.column + c, 1).header);
      const auto& planes = totals.groups[c / kMatrixGroup];
      const size_t v = c % kMatrixGroup / kLanes;
      for (size_t r = 0; r < tile.rows; r += block.input_planes) {
        const Floats total = block.input_planes == 1 ? planes[r][v] : planes[r][v] + planes[r + 1][v];
        Floats values[1][1] = {{value_of_total(total, bias)}};
        store_floats(block, block.output_rows[tile.row + r], tile.column + c, values, tile.columns - c);
      }
    }
  }

  template <class Unit>
  static void multiply_in_blocks(const Unit& unit, const GemmBlock& block, const TilePlace& tile, size_t bits) {
    const size_t stride = row_bytes(whole_depth(block)), length = block.input_block;
    const size_t weight_stride = bits == 8 ? block.panel_columns * kWordBytes : kGroupBytes;
    const ColumnGroup groups[] = {ColumnGroup::at(block, tile.group_column(0), 1),
                                  ColumnGroup::at(block, tile.group_column(1), 1)};
    TileProduct product = tile_product(block, tile, stride, 0, nullptr, nullptr, weight_stride);
    product.words = length / kWordBytes;
    const char* const rows = product.terms[0].inputs;
    const size_t segment_blocks = block.depth / length, blocks = block.segments * segment_blocks;
    Totals totals{};
    TileSums sums[2];
    for (size_t b = 0; b <= blocks; ++b) {
      if (b < blocks) {
        product.terms[0].inputs = rows + b * (length + sizeof(BlockTrailer));
        for (size_t g = 0; g < 2; ++g) {
          const char* codes = bits == 8 ? segment_of(block, groups[g], b / segment_blocks, bits).codes
                                        : unpacked_at(block, tile.group_column(g));
          product.terms[0].weights[g] = codes + (bits == 8 ? b % segment_blocks : b) * product.words * weight_stride;
        }
        unit.template multiply<Factors::kCodes>(product, sums[b % 2]);
      }
      for (size_t g = 0; b > 0 && g < tile.groups(); ++g) {
        const char* trailers = rows + b * (length + sizeof(BlockTrailer)) - sizeof(BlockTrailer);
        const Segment segment = segment_of(block, groups[g], (b - 1) / segment_blocks, bits);
        add_sums(block, tile, g, segment, trailers, stride, sums[(b - 1) % 2], totals);
      }
    }
    store_totals(block, tile, totals);
  }

  // These panels have one segment of 8-bit codes, whose scales are floats.
  template <class Unit>
  static void multiply_even(const Unit& unit, const GemmBlock& block, const TilePlace& tile) {
    const auto segment_at = [&](size_t column) { return segment_of(block, ColumnGroup::at(block, column, 1), 0, 8); };
    TileSums sums;
    unit.template multiply<Factors::kCodes>(
        tile_product(block, tile, row_bytes(block.depth), block.depth, segment_at(tile.group_column(0)).codes,
                     segment_at(tile.group_column(1)).codes, block.panel_columns * kWordBytes),
        sums);
    Totals totals;
    for (size_t c = 0; c < tile.columns; c += kLanes) {
      const auto scales = load_as<Floats>(segment_at(tile.column + c).scales);
      for (size_t r = 0; r < tile.rows; ++r) {
        const BlockTrailer& trailer = *advance<BlockTrailer>(block.inputs[tile.row + r], 0);
        const Ints sum = wrapping_add(load_as<Ints>(sums.words[r] + c), splat(trailer.start));
        totals.groups[c / kMatrixGroup][r][c % kMatrixGroup / kLanes] = even_row_total(sum, trailer, scales);
      }
    }
    store_totals(block, tile, totals);
  }

  [[gnu::noinline]] static void run(const GemmBlock& block, size_t bits) {
    if (block.even_rows != 0) {
      const MatrixUnit unit(MatrixUnit::kChunkWords);
      for_each_tile(block, 0, block.even_rows, [&](const TilePlace& tile) { multiply_even(unit, block, tile); });
    }
    const size_t planes = block.rows * block.input_planes;
    if (block.even_rows == planes) return;
    const MatrixUnit unit(block.input_block / kWordBytes);
    for_each_tile(block, block.even_rows, planes,
                  [&](const TilePlace& tile) { multiply_in_blocks(unit, block, tile, bits); });
  }
};

}  // namespace
}  // namespace weft
