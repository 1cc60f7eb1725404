// Loops over an elementwise block, one element at a time, for functions that are too rare for vector kernels.
#pragma once

#include <cstddef>

#include "ukernels/elementwise.h"

namespace weft {

template <class T>
T element_at(const ElementwiseInput& input, size_t row, size_t column) {
  const auto* elements = static_cast<const std::byte*>(input.data) + row * input.row_stride;
  return reinterpret_cast<const T*>(elements)[input.repeated ? 0 : column];
}

// output[row][column] = function(row, column)
template <class Out, class Function>
void fill_block(const ElementwiseBlock& given, Function function) {
  const ElementwiseBlock block = given;  // A copy, which stores cannot alias.
  for (size_t row = 0; row < block.rows; ++row) {
    auto* y = reinterpret_cast<Out*>(static_cast<std::byte*>(block.output) + row * block.output_stride);
    for (size_t column = 0; column < block.columns; ++column) y[column] = static_cast<Out>(function(row, column));
  }
}

}  // namespace weft
