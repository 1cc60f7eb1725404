// The family of depthwise convolution kernels, and the layout of the weights that they read.
#pragma once

#include <cstddef>

#include "ukernels/requantization.h"

namespace weft {

// One row of taps that lies inside the input.
struct DepthwiseTaps {
  const void* input;     // The first channel of the pixel in column 0.
  size_t weight_offset;  // Of its first tap within a group, in floats.
};

// A run of output pixels. With a kernel `width` taps wide and of horizontal `stride`,
//   sum[x][c] = sum over rows and k < width of row.input[first_column + x * stride + k][c] * weight[row][k][c],
// leaving out columns outside [0, columns), of which each output has at most width - 1.
// Channels come in groups of one vector: [bias][scale, for 8 bits][taps], all floats, or all fp16. If there is more
// than one group, the last overlaps the one before, so that it is full.
struct DepthwiseRun {
  size_t pixels, channels;
  const DepthwiseTaps* rows;
  size_t row_count;
  ptrdiff_t first_column;
  size_t columns, input_stride;
  // The input rows that the next run will be first to read, as DepthwiseTaps::input. They are only prefetched.
  uintptr_t upcoming[2];
  const float* weights;
  size_t group_vectors;
  void* output;
  size_t output_stride;
  float min, max;
  bool clamps;  // Otherwise `min` and `max` are ignored.

  // The 8-bit kernels store (sum + bias) * scale, requantised. Their sums are floats that hold whole numbers, so they
  // are exact for up to kMaxExactDepthwiseTaps taps.
  uint8_t input_flip;        // 0x80 for uint8_t inputs.
  int32_t input_zero_point;  // As an int8_t code.
  Requantization requantization;

  // For the spreading kernels. A group takes `group_inputs` neighbouring inputs and gives `group_outputs`; the last may
  // have fewer. Each tap has `depth` vectors of weights, and lane i meets the inputs from sources[i] on.
  size_t input_channels, group_inputs, group_outputs, depth;
  const int32_t* sources;
};

constexpr size_t kMaxExactDepthwiseTaps = (1 << 24) / (255 * 255);

struct DepthwiseKernel {
  void (*run)(const DepthwiseRun&);
  size_t width, stride;
};

// The first kernel of each list has width 1. It serves any window, when given each tap as a row.
struct DepthwiseKernels {
  DepthwiseKernel f32[6], quantized[5];
  // Of width 1, for few channels, multipliers and small groups. Null where lanes cannot be permuted quickly.
  DepthwiseKernel spreading_f32, spreading_quantized;
};

}  // namespace weft
