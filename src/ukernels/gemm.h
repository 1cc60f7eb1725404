// What every matrix-product kernel is given, and the formats of the weights that they read.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ukernels/requantization.h"

namespace weft {

// How a kernel wants its weights. A panel holds `columns` columns: a header of 32-bit arrays, then the weights as
// [depth / depth_step][columns][depth_step].
enum class WeightFormat {
  kF32,  // The float formats' header is the bias.
  kF16,
  kBf16,
  kBf16Pairs,  // For a matrix unit: as [depth / 2][columns][2], padded with zeros to the kernel's step.
  kAllF16,     // The bias, weights, inputs, sums and output are all fp16. There must be no residual.

  kI16,  // The integer formats' header is the bias, the float scale, and the sum of each column's weights.
  kI8,
  kI4,  // A column's 4 bytes hold steps 0 to 3 in the low nibbles and 4 to 7 in the high ones, plus 8.
  kI2,  // Likewise, with steps 0 to 3 in the lowest two bits and 12 to 15 in the highest, plus 2.
  // For sums that could pass 32 bits: each segment's sum is exact, and those are added as floats.
  kDeepI16,
  kDeepI8,

  // Unsigned codes, with a scale for each segment. See block_gemm.h.
  kBlocks8,
  kBlocks4,
  kBlocks2,
};

enum class BlockScaleType { kF32, kF16, kBf16 };

// What an integer kernel stores for an exact sum s.
enum class GemmResult {
  kFloats,  // s * scale * row_scales[r] + bias, then as a float kernel.
  kCodes,   // (s + bias) * scale, requantised.
  kSums,    // s + bias, modulo 2^32. Here the bias is an int32_t. There must be no residual and no clamp.
};

// Some rows times some panels:
//
//   sum[r][c]    = sum over s < segments and k < depth of inputs[s * rows + r][k] * weight[s * depth + k][c]
//   output[r][c] = clamp(bias[c] + sum[r][c] + residual[r][c])
//
// The order of a float sum never depends on the block's size.
struct GemmBlock {
  size_t rows, columns;
  const void* const* inputs;
  size_t segments, depth;  // The depth is a multiple of the kernel's step.
  const void* panels;
  size_t panel_bytes;
  const void* headers;  // If not null, the panels have no headers, and theirs lie here one after another.
  void* output;
  size_t output_stride;
  float min, max;
  bool clamps;           // Otherwise `min` and `max` are ignored.
  const void* residual;  // May be null.
  size_t residual_stride;
  // Weights for a later block, which this one draws into the cache little by little.
  const void* upcoming;
  size_t upcoming_bytes;
  // For kF32 and whole vectors of columns: the sums go on from what `output` holds, and not from the bias.
  bool carries_sums;

  // For the integer kernels.
  GemmResult result;
  Requantization requantization;
  const float* row_scales;
  const int32_t* row_zero_points;  // Kernels with byte inputs; 16-bit inputs have had theirs subtracted.
  bool rows_start_alike;           // For kI8: the first of those zero points stands for all.
  const int32_t* input_sums;       // 2-bit and 4-bit kernels: the sum of each row of `inputs`.

  // For the block kernels.
  size_t input_block, input_planes, even_rows;
  const uint32_t* output_rows;  // For each of `inputs`.
  BlockScaleType block_scale_type;
  bool has_zero_points;

  // For a matrix unit's kernels. Panels were converted for `converted_depth`, of which a block may take the start.
  size_t panel_columns, converted_depth;
  void *arranged_rows, *converted_panels;
};

struct GemmKernel {
  void (*run)(const GemmBlock&);  // Null where a level has no such kernel.
  WeightFormat format;
  size_t input_bytes;  // 4 for floats, 2 for int16_t and fp16, 1 for int8_t.
  size_t rows, columns, depth_step;
  size_t lanes;  // The columns in one vector of sums.
  double rate;   // Multiply-adds in a cycle, on a core whose units are as wide as its vectors.
  // Set where the weights are narrower than the inputs. It turns whole vectors of them into the inputs' type, for a
  // kernel that then spends nothing on that.
  void (*widen)(const void* narrow, size_t count, void* wide);
};

struct GemmKernels {
  GemmKernel f32[3];  // The usual tile first, then other widths for column counts that it would pad.
  GemmKernel f16, bf16;
  GemmKernel f32_by_depth;  // For very few columns. A panel is one column, and each lane sums a part of the depth.
};

}  // namespace weft
