#include "subgraph/kinds/elementwise.h"

#include <bit>

#include "operators/movement/rearrange.h"
#include "subgraph/graph/lowering.h"

namespace weft {

Status infer_same_shape(const NodeView& node, std::span<Shape> outputs) {
  outputs[0] = node.input(0).shape;
  return {};
}

Status infer_broadcast_shape(const NodeView& node, std::span<Shape> outputs) {
  outputs[0] = node.input(0).shape;
  for (size_t i = 1; i < node.input_count(); ++i) {
    WEFT_TRY_LET(shape, broadcast_shapes(outputs[0], node.input(i).shape));
    outputs[0] = shape;
  }
  return {};
}

bool permute_elementwise(const NodeView& /*node*/, TransposeMove& move) {
  move.permuted_inputs = TransposeMove::kAllInputs;
  move.costs_nothing = true;
  return true;
}

Status unsupported_types(const NodeView& node) {
  std::string inputs = text(node.input(0).type);
  for (size_t i = 1; i < node.input_count(); ++i) {
    if (node.has_input(i)) inputs += text(i + 1 == node.input_count() ? " and " : ", ", node.input(i).type);
  }
  return unsupported("it does not take ", inputs, " to ", node.output().type);
}

Status check_bounded_type(const NodeView& node) {
  if (node.params.bounds.enabled && node.output().type == WEFT_BOOL) return invalid("a bool result takes no bounds");
  return {};
}

ValueId converted_input(const NodeView& node, size_t input, TensorInfo encoding, Lowering& lowering) {
  if (!node.has_input(input) || same_encoding(node.input(input), encoding)) return node.input_id(input);
  const ValueId id = lowering.temporary({encoding.type, node.input(input).shape, std::move(encoding.quantization)});
  lowering.lower_as({.op = WEFT_OP_CONVERT}, {node.input_id(input)}, {id});
  return id;
}

ValueId lower_step(Lowering& lowering, const weft_node& params, std::vector<ValueId> inputs, const TensorInfo& result) {
  const ValueId id = lowering.temporary(result);
  lowering.lower_as(params, std::move(inputs), {id});
  return id;
}

ValueId float_constant(float value, Lowering& lowering) {
  const TensorInfo one{WEFT_F32, {1}};
  Rearrangement plan(one);
  plan.fill = std::bit_cast<uint32_t>(value);
  plan.moves = {Move::between(one, one, one.shape)};
  plan.moves[0].input = kFillInput;
  const ValueId id = lowering.temporary(one);
  lowering.add(make_rearrangement(std::move(plan), lowering.kernels()), {}, {id});
  return id;
}

void add_on_floats(std::shared_ptr<const Operator> op, const NodeView& node, Lowering& lowering) {
  std::vector<ValueId> inputs = node.node.inputs, outputs = node.node.outputs;
  inputs.resize(node.node.kind->inputs.max, kNoValue);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (node.has_input(i) && is_quantized(node.input(i).type)) inputs[i] = converted_input(node, i, {}, lowering);
  }
  for (ValueId& id : outputs) {
    if (is_quantized(lowering.value(id).type)) id = lowering.temporary({WEFT_F32, lowering.value(id).shape});
  }
  lowering.add(std::move(op), std::move(inputs), outputs);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i] != node.output_id(i)) lowering.lower_as({.op = WEFT_OP_CONVERT}, {outputs[i]}, {node.output_id(i)});
  }
}

}  // namespace weft
