// Short formulas that rules of several families need.
#pragma once

#include "onnx/rules/operation.h"

namespace weft::onnx {

// ONNX's images are [batch, channels, ...], and the core's [batch, ..., channels].
inline Value channels_last(Value x) { return move_axis(x, 1, -1); }
inline Value channels_first(Value x) { return move_axis(x, -1, 1); }

inline Value reversed(Value x, int64_t axis) { return slice(x, axis, -1, INT64_MIN, -1); }

// A constant with x's contents, which it looks at.
Value as_constant(Value x);

// ONNX's indices may count from the end.
Value gather_elements(Value x, Value indices, int64_t axis);

// exp(x) - 1, also precise near 0.
Value exp_minus_one(Value x);

}  // namespace weft::onnx
