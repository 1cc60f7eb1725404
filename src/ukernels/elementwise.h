// What every elementwise kernel is given. All have one signature, so that operators can join them as they like.
#pragma once

#include <cstddef>
#include <cstdint>

namespace weft {

constexpr size_t kMaxElementwiseInputs = 3;

struct ElementwiseInput {
  const void* data;
  size_t row_stride;  // In bytes; 0 repeats one row.
  bool repeated;      // One element serves a whole row. Never set for a function of one input.
};

// output[r][c] = f(inputs[0][r][c], ...). The output may coincide with any input that is not repeated. An element's
// result does not depend on its place in the block.
struct ElementwiseBlock {
  size_t rows, columns;
  ElementwiseInput inputs[kMaxElementwiseInputs];
  void* output;
  size_t output_stride;
};

struct ElementwiseParams {
  // Bounds of the result. For 8-bit codes they count steps from the zero point, and lie within the type's range.
  float min, max;
  float alpha;
  // For 8-bit operands; each kernel gives its formula.
  float factors[2];
  int32_t zero_points[2], output_zero_point;
  const void* data;  // Anything larger, such as a table.
};

using ElementwiseKernel = void (*)(const ElementwiseBlock&, const ElementwiseParams&);

// The two forms of a kernel on 8-bit codes.
struct ElementwiseCodeKernels {
  ElementwiseKernel int8, uint8;
};

}  // namespace weft
