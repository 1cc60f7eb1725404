// What the kinds that compute on elements share, and helpers for kinds that lower to other operations.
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

// As a kind's `permute`, for one that treats every element alike.
bool permute_elementwise(const NodeView& node, TransposeMove& move);
inline bool is_elementwise(const Node& node) { return node.kind->permute == permute_elementwise; }

// A unary operation on real numbers that takes no `alpha`, in double precision.
double exact_unary(weft_op op, double x);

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

// Lowers another operation into a new temporary, which it returns.
ValueId lower_step(Lowering& lowering, const weft_node& params, std::vector<ValueId> inputs, const TensorInfo& result);

// A temporary that holds one float.
ValueId float_constant(float value, Lowering& lowering);

// Adds an operator that works on floats, with conversions around it for operands that are quantised. Inputs that are
// left out are null.
void add_on_floats(std::shared_ptr<const Operator> op, const NodeView& node, Lowering& lowering);

}  // namespace weft
