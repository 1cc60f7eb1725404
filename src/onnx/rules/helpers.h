// Short formulas that rules of several families need.
#pragma once

#include "onnx/rules/operation.h"

namespace weft::onnx {

inline int64_t rank_of(Value x) { return static_cast<int64_t>(x.rank()); }

// ONNX's images are [batch, channels, ...], and the core's [batch, ..., channels].
inline Value channels_last(Value x) { return move_axis(x, 1, -1); }
inline Value channels_first(Value x) { return move_axis(x, -1, 1); }

inline Value reversed(Value x, int64_t axis) { return slice(x, axis, -1, INT64_MIN, -1); }
inline Value as_scalar(Value x) { return x.rank() == 0 ? x : reshape(x, Integers{}); }
inline Value flattened(Value x) { return merge_axes(x, 0, rank_of(x)); }

// With axes of 1 added at its end, so that its first axis broadcasts along `axis` of a tensor of this rank.
Value along_axis(Value x, int64_t axis, int64_t rank);

// 0, 1, ..., count - 1 as WEFT_I64.
Value count_to(Value count);
// The position along one of x's axes, shaped to broadcast against x.
Value positions_along(Value x, int64_t axis);

// A constant with x's contents, which it looks at.
Value as_constant(Value x);

// ONNX's indices may count from the end.
Value gather_elements(Value x, Value indices, int64_t axis);

// exp(x) - 1, also precise near 0.
Value exp_minus_one(Value x);

}  // namespace weft::onnx
