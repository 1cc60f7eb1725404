// The family of pooling kernels. They see only the cells that lie inside the image.
#pragma once

#include <cstddef>

#include "ukernels/rescaling.h"

namespace weft {

// Output pixels in a row whose windows have the same cells inside the image. Strides are in bytes.
struct PoolingRun {
  size_t pixels, channels;
  size_t rows, columns;  // Of those cells. Only an average may have none, and is then zero.
  const void* input;     // The first cell of the first window.
  size_t window_stride, row_stride, column_stride;
  void* output;
  size_t output_stride;

  // For argmax pooling. A cell's position is first_position + column * window_height + row.
  int32_t* positions;
  size_t positions_stride;
  size_t first_position, window_height;
};

// Output pixels in a row. Each takes the input's value where its position matches, and zero elsewhere. The input
// advances by a pixel whenever a window ends.
struct UnpoolingRun {
  size_t pixels, channels;
  size_t pixel_stride;  // Of all three tensors, in elements.
  const void* values;
  const int32_t* positions;
  void* output;
  size_t row, first_column;  // Within the window.
  size_t window_height, window_width;
  uint8_t zero_code;
};

using PoolingKernel = void (*)(const PoolingRun&, const Rescaling&);
// False if a position is outside the window.
using UnpoolingKernel = bool (*)(const UnpoolingRun&);

struct PoolingKernels {
  struct ForType {
    PoolingKernel max, average, argmax;
    UnpoolingKernel unpool;
  };
  ForType floats, codes;
  PoolingKernel max_of_like_codes;  // Faster, for an output with the input's scale and zero point.
};

}  // namespace weft
