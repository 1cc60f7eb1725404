#pragma once

#include <cstddef>
#include <cstdint>

namespace weft {

constexpr size_t kMaxElementwiseInputs = 3;

struct ElementwiseInput {
  const void* data;
  size_t row_stride;  // In bytes; 0 repeats one row.
  bool repeated;      // One element serves a whole row.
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
  float min, max;
  float alpha;
};

using ElementwiseKernel = void (*)(const ElementwiseBlock&, const ElementwiseParams&);

}  // namespace weft
