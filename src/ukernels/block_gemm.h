// Matrix products of floats with weights of 2, 4 or 8 bits. The floats are quantised in short blocks, so that an
// outlier coarsens only its neighbours. Each block's integer sum is exact, and the blocks are added in order as floats.
//
// A panel is its header, the bias, and then for each segment of the depth:
//
//   the scales       [columns] of `block_scale_type`
//   the zero points  [columns] of uint8_t, if `has_zero_points`
//   the codes        unsigned, and placed as in the formats kI8, kI4 and kI2
//
// `inputs` has one pointer for each row. A row is a run of blocks, each `input_block` int8_t codes and a BlockTrailer.
#pragma once

#include "ukernels/gemm.h"

namespace weft {

// The two values of `input_block`. A segment is a whole number of blocks.
constexpr size_t kShortInputBlock = 16, kLongInputBlock = 32;

struct BlockTrailer {
  float scale;   // The block's largest magnitude over 127, or NaN if the block is not finite.
  float offset;  // -zero_point * scale * the sum of its codes.
};

struct BlockGemmKernels {
  GemmKernel blocks8, blocks4, blocks2;
  // What `blocks8` takes from each code before it multiplies, and so from each zero point too.
  int32_t code_offset8;
  // Writes a row of `padded` inputs, of which those past `count` are 0. `zero_point` is the weights', less the offset
  // above, or 1 if the panels hold their own.
  void (*quantize_row)(const float* x, size_t count, size_t padded, size_t input_block, float zero_point, void* row);
};

}  // namespace weft
