// The family of bilinear resize kernels: one pass along a row, and one between two rows.
#pragma once

#include <cstddef>

#include "ukernels/rescaling.h"

namespace weft {

// An output cell's place between two input cells: first + (second - first) * weight.
struct Sample {
  uint32_t first, second;
  float weight;
};

// One input row, interpolated horizontally into dense floats. Codes become steps of the output's scale.
struct StretchRun {
  size_t pixels, channels;
  const Sample* samples;  // One for each pixel.
  const void* input;
  size_t input_stride;   // In bytes, from pixel to pixel.
  size_t gapless_bytes;  // How far from `input` it may read at will.
  float* stretched;
};

// Two stretched rows, interpolated vertically into the output.
struct BlendRun {
  size_t pixels, channels;
  const float *top, *bottom;
  float weight;
  void* output;
  size_t output_stride;  // In bytes, from pixel to pixel.
};

// Both kernels may touch this many floats past the end of a stretched row.
constexpr size_t kStretchedSlack = 64;

struct ResizeKernels {
  struct ForType {
    void (*stretch)(const StretchRun&, const Rescaling&);
    void (*blend)(const BlendRun&, const Rescaling&);
  };
  ForType floats, codes;
};

}  // namespace weft
