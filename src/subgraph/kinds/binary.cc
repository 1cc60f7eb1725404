#include "ukernels/binary.h"

#include "operators/elementwise.h"
#include "subgraph/kinds/elementwise.h"
#include "subgraph/lowering.h"

namespace weft {
namespace {

ElementwiseKernel BinaryKernels::*binary_slot(weft_op op) {
  switch (op) {
    case WEFT_OP_ADD: return &BinaryKernels::add;
    case WEFT_OP_MULTIPLY: return &BinaryKernels::multiply;
    case WEFT_OP_PRELU: return &BinaryKernels::prelu;
    default: return nullptr;
  }
}

Status check_binary(const NodeView& node) {
  const weft_type a = node.input(0).type, b = node.input(1).type, y = node.output().type;
  if (binary_slot(node.params.op) && is_float(a) && is_float(b) && y == WEFT_F32) return {};
  return unsupported("it does not take ", a, " and ", b, " to ", y);
}

Status infer_binary(const NodeView& node, std::span<Shape> outputs) {
  WEFT_TRY_LET(shape, broadcast_shapes(node.input(0).shape, node.input(1).shape));
  outputs[0] = shape;
  return {};
}

void lower_binary(const NodeView& node, Lowering& lowering) {
  const ElementwiseFunction function = binary_function(node, lowering.kernels());
  lowering.add(make_elementwise(function, {node.input(0), node.input(1)}, node.output()), node);
}

}  // namespace

ElementwiseFunction binary_function(const NodeView& node, const Kernels& kernels) {
  const Bounds bounds = node.bounds();
  return {kernels.binary.*binary_slot(node.params.op), {bounds.min, bounds.max, 0}, weft_op_name(node.params.op), 0.3};
}

extern const NodeKind kBinaryKind = {.inputs = {2, 2},
                                     .takes_bounds = true,
                                     .takes_pixel_strides = true,
                                     .overwrites_inputs = true,
                                     .check = check_binary,
                                     .infer = infer_binary,
                                     .lower = lower_binary};

}  // namespace weft
