// What pooling and resizing share.
#pragma once

#include <algorithm>

#include "base/arithmetic.h"
#include "base/tensor.h"
#include "ukernels/rescaling.h"

namespace weft {

// A rectangle of pixels in one image of a batch.
struct Patch {
  size_t image;
  Range y, x;
};

// Covers a run of an NHWC tensor's pixels with as few patches as it takes, in order.
template <class Body>
void for_each_patch(const Shape& shape, Range pixels, Body body) {
  const size_t height = shape[1], width = shape[2];
  while (!pixels.empty()) {
    const size_t row = pixels.begin / width, x = pixels.begin % width, y = row % height;
    const size_t columns = std::min(pixels.size(), width - x);
    const size_t rows = columns == width ? std::min(pixels.size() / width, height - y) : 1;
    body(Patch{row / height, {y, y + rows}, {x, x + columns}});
    pixels.begin += rows * columns;
  }
}

// Each image as the one row that has the same bytes. Kernels work along rows.
inline TensorInfo as_one_row(TensorInfo images) {
  images.shape[2] *= std::exchange(images.shape[1], 1);
  return images;
}

// Where an element of an NHWC tensor lies, in bytes.
inline size_t byte_offset(const TensorInfo& tensor, size_t image, size_t y, size_t x, size_t channel) {
  return ((image * tensor.shape[1] + y) * tensor.shape[2] + x) * tensor.pixel_bytes() +
         channel * element_size(tensor.type);
}

// The input pixels under a non-empty run of output pixels, in whole rows. `rows_under(y)` gives the input rows that
// output row y needs.
template <class RowsUnder>
Range pixels_under(const Shape& input, const Shape& output, Range pixels, RowsUnder rows_under) {
  const size_t first = pixels.begin / output[2], last = (pixels.end - 1) / output[2];
  return {(first / output[1] * input[1] + rows_under(first % output[1]).begin) * input[2],
          (last / output[1] * input[1] + rows_under(last % output[1]).end) * input[2]};
}

inline Rescaling make_rescaling(const TensorInfo& input, const TensorInfo& output, Bounds bounds) {
  if (!is_quantized8(output.type)) return {bounds.min, bounds.max};
  const uint8_t flip = output.type == WEFT_QI8 ? 128 : 0;
  const auto as_unsigned = [&](int32_t code) { return static_cast<uint8_t>(code + flip); };
  const CodeRange codes = bounds.codes(output);
  return {.flip = flip,
          .input_zero = as_unsigned(input.quantization.zero_point),
          .output_zero = as_unsigned(output.quantization.zero_point),
          .min_code = as_unsigned(codes.min),
          .max_code = as_unsigned(codes.max),
          .ratio = input.quantization.scale / output.quantization.scale};
}

}  // namespace weft
