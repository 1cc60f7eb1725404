// Matrix products of floats with weights of 2, 4 or 8 bits. The floats are quantised in short blocks, so that an
// outlier coarsens only its neighbours. Each block's integer sum is exact, and the blocks are added in order as floats.
//
// A panel is its header, the bias, and then for each segment of the depth:
//
//   the scales       [columns] of `block_scale_type`
//   the zero points  [columns] of uint8_t, if `has_zero_points`
//   the codes        unsigned, and placed as in the formats kI8, kI4 and kI2
//
// `inputs` points to `input_planes` planes for each row, whose products are added. A plane is a run of blocks, each
// `input_block` int8_t codes and a BlockTrailer. The first `even_rows` are instead one trailer and then all the codes.
#pragma once

#include "ukernels/gemm.h"

namespace weft {

// The two values of `input_block`. A segment is a whole number of blocks.
constexpr size_t kShortInputBlock = 16, kLongInputBlock = 32;

// A row is even if one scale for all of it has at most this many times the squared error of a scale for each block.
constexpr float kEvenRowNoise = 4;
// So that no sum passes 32 bits.
constexpr size_t kMaxEvenRow = 1 << 15;

// A sum starts from the bits of the float 1.5. Its own bits are then the float 1.5 + sum * kSumUnit, so one
// multiply-add both converts and scales it.
constexpr int32_t kZeroSum = 0x3FC00000;
constexpr float kSumUnit = 0x1p-23F;

struct BlockTrailer {
  int32_t start;   // -zero_point * the sum of its codes, plus kZeroSum unless it is a whole row's.
  float scale;     // The largest magnitude over 127, or NaN if the block is not finite.
  float baseline;  // -1.5 * scale
};

// A row of `padded` inputs, of which those past `count` are 0.
struct BlockRow {
  const float* x;
  size_t count, padded, input_block;
  int32_t zero_point;  // The weights', less `code_offset8` if that applies, or 1 if the panels hold their own.
  void* plane;
  float* remainder;  // Optional: `padded` floats for what the codes leave of x.
};

struct BlockGemmKernels {
  GemmKernel blocks8, blocks4, blocks2;
  // What `blocks8` takes from each code before it multiplies, and so from each zero point too.
  int32_t code_offset8;
  void (*quantize_blocks)(const BlockRow&);
  // Writes nothing and returns false unless the row is even. Null where `blocks8` takes no even rows; it takes them
  // only in one plane, for panels of one segment with fp32 scales and no zero points.
  bool (*quantize_if_even)(const BlockRow&);
};

}  // namespace weft
