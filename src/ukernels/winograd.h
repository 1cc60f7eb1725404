#pragma once

#include <cstddef>

#include "ukernels/requantization.h"

namespace weft {

// Winograd's F(m x m, 3 x 3) works on tiles of n x n cells, n = m + 2, at the points 0, 1, -1, 2, -2 and infinity.
// A transformed tile is spread over n * n planes, whose rows are padded to whole vectors.

struct WinogradInput {
  const void* const* pixels;  // n * n, row-major.
  size_t channels;
  void* planes;  // Floats, or int16_t for 8-bit pixels.
  size_t plane_stride;
  uint8_t flip;        // 0x80 for uint8_t pixels.
  int32_t zero_point;  // As an int8_t code.
  size_t lookahead;    // From each pixel to its place in a later tile, which is prefetched.
};

struct WinogradOutput {
  const void* planes;  // Floats, or int32_t.
  size_t plane_stride;
  size_t channels;
  const float *bias, *scales;  // Padded to whole vectors. Scales are for 8 bits, as in a GEMM.
  void* output;
  size_t rows, columns;  // The part of the m x m tile that lies inside the output.
  size_t row_stride, pixel_stride;
  float min, max;
  const void* residual;  // Floats; may be null.
  size_t residual_row_stride, residual_pixel_stride;
  Requantization requantization;
};

struct WinogradKernel {
  size_t tile;  // m
  void (*transform_input)(const WinogradInput&);
  void (*transform_output)(const WinogradOutput&);
};

// Point i of a filter row (a, b, c) is taps[i] . (a, b, c) * factors[i] / divisor. Float weights include that
// fraction. Integer weights leave it out, and the output transform applies it modulo 2^32, which is exact for
// sums below `exact_below`.
struct WinogradFilterTransform {
  int taps[6][3], factors[6], divisor;
  int64_t exact_below;
};

constexpr WinogradFilterTransform kWinogradFilter2 = {
    {{1, 0, 0}, {1, 1, 1}, {1, -1, 1}, {0, 0, 1}}, {2, 1, 1, 2}, 2, 1 << 29};
constexpr WinogradFilterTransform kWinogradFilter4 = {
    {{1, 0, 0}, {1, 1, 1}, {1, -1, 1}, {1, 2, 4}, {1, -2, 4}, {0, 0, 1}}, {6, -4, -4, 1, 1, 24}, 24, 1 << 25};

struct WinogradKernels {
  WinogradKernel f32[2], quantized[2];  // m = 2 and m = 4.
};

}  // namespace weft
