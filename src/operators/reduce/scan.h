// Operators that go through each line of a tensor in order: running sums and products, the best k, and the places of
// what is not zero. All tensors are dense.
#pragma once

#include <memory>

#include "base/tensor.h"
#include "operators/operator.h"

namespace weft {

// A tensor as [outer, length, inner], with its lines along the middle axis.
struct Lines {
  Lines(const Shape& shape, size_t axis)
      : outer(shape.product(0, axis)), length(shape[axis]), inner(shape.product(axis + 1, shape.rank)) {}

  size_t outer, length, inner;
};

// For a cumulative sum or product of f32, i32 or i64.
std::unique_ptr<Operator> make_cumulation(const weft_node& params, weft_type type, Lines lines);

// (x) -> values, positions. The type is f32, an integer or a code.
std::unique_ptr<Operator> make_top_k(weft_type type, Lines lines, size_t count, bool smallest, weft_type position_type);

// (bool x) -> coordinates, count
std::unique_ptr<Operator> make_nonzero(const Shape& shape, weft_type coordinate_type);

}  // namespace weft
