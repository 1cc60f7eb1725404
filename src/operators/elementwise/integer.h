#pragma once

// Elementwise operations on i32 and i64. They serve indices and shapes, so one portable loop serves every level.

#include "base/tensor.h"
#include "operators/elementwise/function.h"

namespace weft {

// The nearest integer, saturating. NaN gives 0.
int64_t nearest_integer(double real);

// For a unary or binary operation, or select, on an index type. Null if there is none. Results wrap around.
ElementwiseKernel integer_kernel(weft_op op, weft_type type);

// Saturates one type of integer to another, where at least one is an index type. An 8-bit type stands for its codes.
// Also truncates f32 to i64, and rounds i64 to f32.
ElementwiseKernel integer_cast_kernel(weft_type from, weft_type to);

}  // namespace weft
