// Elementwise operations on plain integers, and casts between them. The common ones on i32 have vector kernels. The
// rest serve indices and shapes, so one portable loop serves every level.
#pragma once

#include "base/tensor.h"
#include "operators/elementwise/function.h"

namespace weft {

// The nearest integer, saturating. NaN gives 0.
int64_t nearest_integer(double real);

// Whether a unary or binary operation is defined on integers.
bool takes_integers(weft_op op);

// Such an operation on operands of one integer type. The result wraps around, and is then bounded.
ElementwiseFunction integer_function(weft_op op, weft_type type, Bounds bounds, const Kernels& kernels);

// (bool, if true, if false) on elements of 2 or 8 bytes.
ElementwiseKernel portable_select_kernel(size_t element_bytes);

enum class Overflow { kSaturate, kWrap };

// Between any two of bool and the integer types; a quantised type stands for its codes. Also truncates f32 to i64, and
// rounds i64 to f32. Bounds apply last.
ElementwiseFunction integer_cast(weft_type from, weft_type to, Overflow overflow, Bounds bounds,
                                 const Kernels& kernels);

}  // namespace weft
