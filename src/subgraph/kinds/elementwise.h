#pragma once

#include "operators/elementwise/function.h"
#include "subgraph/graph/node_kind.h"

namespace weft {

extern const NodeKind kUnaryKind, kBinaryKind, kConvertKind;

// The function of a checked node whose operands are not 16-bit floats. Rewrites use these to build epilogues.
ElementwiseFunction unary_function(const NodeView& node, const Kernels& kernels);
ElementwiseFunction binary_function(const NodeView& node, const Kernels& kernels);

// As a kind's `infer`: the output has the shape of the first input, or that of all inputs broadcast.
Status infer_same_shape(const NodeView& node, std::span<Shape> outputs);
Status infer_broadcast_shape(const NodeView& node, std::span<Shape> outputs);

// Whether both are floats, both are 8-bit quantised, or both have one type.
constexpr bool same_type_class(weft_type a, weft_type b) {
  return a == b || (is_float(a) && is_float(b)) || (is_quantized8(a) && is_quantized8(b));
}

// The refusal of the types of a node's inputs and output.
Status unsupported_types(const NodeView& node);

// Refuses bounds on a result of type bool.
Status check_bounded_type(const NodeView& node);

// An input's real values in the given encoding: the input itself, or a converted temporary.
ValueId converted_input(const NodeView& node, size_t input, TensorInfo encoding, Lowering& lowering);

}  // namespace weft
