#include "subgraph/kinds/elementwise.h"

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

}  // namespace weft
