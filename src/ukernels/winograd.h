// The kernels of Winograd's algorithm: its two transforms, and what guards floats against its errors.
#pragma once

#include <cstddef>

#include "ukernels/requantization.h"

namespace weft {

// Winograd's F(m x m, 3 x 3) works on tiles of n x n cells, n = m + 2, at the points 0, 1, -1, 2, -2 and infinity.
// A transformed tile is spread over n * n planes, whose rows are padded to whole vectors.
constexpr size_t kMaxWinogradCells = 36;

// An energy is a sum over the channels of a value's square times that channel's gain, the mean square of its weights.
// Its root is the size of the products that those values give. It is not finite if one of the values is not.
struct WinogradEnergies {
  float cells;   // Of the transformed tile, with each cell counted as the output transform may magnify it.
  float centre;  // The least among the four central pixels, one of which lies in every output's window.
};

struct WinogradInput {
  const void* const* pixels;  // n * n, row-major.
  size_t channels;
  void* planes;  // Floats, or int16_t for 8-bit pixels.
  size_t plane_stride;
  uint8_t flip;        // 0x80 for uint8_t pixels.
  int32_t zero_point;  // As an int8_t code.
  size_t lookahead;    // From each pixel to its place in a later tile, which is prefetched.

  // For floats.
  const uint16_t* gains;       // As bf16, padded to whole vectors.
  WinogradEnergies* energies;  // Written by the transform.
};

struct WinogradOutput {
  const void* planes;  // Floats, or int32_t.
  size_t plane_stride;
  size_t channels;
  const float *bias, *scales;  // As in a GEMM, and padded to whole vectors. The transform of floats reads neither.
  void* output;
  size_t rows, columns;  // The part of the m x m tile that lies inside the output.
  size_t row_stride, pixel_stride;
  float min, max;
  const void* residual;  // Floats; may be null.
  size_t residual_row_stride, residual_pixel_stride;
  Requantization requantization;
};

// The transformed float weights: GEMM panels without headers for each cell, from the one that holds the output's first
// channel.
struct WinogradPanels {
  const void* first;
  size_t columns, panel_bytes, cell_bytes;
};

// The output transform adds cell (1, 1) once to every output, so that cell's product starts from the float bias.
constexpr size_t winograd_bias_cell(size_t tile) { return tile + 3; }

struct WinogradKernel {
  size_t tile;  // m
  void (*transform_input)(const WinogradInput&);
  void (*transform_output)(const WinogradOutput&);

  // For floats. Gives the energy of each of a tile's n * n pixels.
  void (*measure_pixels)(const WinogradInput&, float* energies);
  // For floats. Computes a tile by plain sums, with taps recovered from the panels. It uses no planes.
  void (*convolve_directly)(const WinogradInput&, const WinogradPanels&, const WinogradOutput&);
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
