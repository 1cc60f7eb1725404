#include "ukernels/unary.h"

#include "operators/elementwise.h"
#include "subgraph/kinds/elementwise.h"
#include "subgraph/lowering.h"

namespace weft {
namespace {

ElementwiseKernel UnaryKernels::*unary_slot(weft_op op) {
  switch (op) {
    case WEFT_OP_CLAMP: return &UnaryKernels::clamp;
    case WEFT_OP_NEGATE: return &UnaryKernels::negate;
    case WEFT_OP_HARD_SWISH: return &UnaryKernels::hard_swish;
    default: return nullptr;
  }
}

Status check_unary(const NodeView& node) {
  if (unary_slot(node.params.op) && node.input(0).type == WEFT_F32 && node.output().type == WEFT_F32) return {};
  return unsupported("it does not take ", node.input(0).type, " to ", node.output().type);
}

Status infer_unary(const NodeView& node, std::span<Shape> outputs) {
  outputs[0] = node.input(0).shape;
  return {};
}

void lower_unary(const NodeView& node, Lowering& lowering) {
  lowering.add(make_elementwise(unary_function(node, lowering.kernels()), {node.input(0)}, node.output()), node);
}

}  // namespace

ElementwiseFunction unary_function(const NodeView& node, const Kernels& kernels) {
  const Bounds bounds = node.bounds();
  return {kernels.unary.*unary_slot(node.params.op),
          {bounds.min, bounds.max, node.params.alpha},
          weft_op_name(node.params.op),
          0.25};
}

extern const NodeKind kUnaryKind = {.takes_bounds = true,
                                    .takes_pixel_strides = true,
                                    .overwrites_inputs = true,
                                    .check = check_unary,
                                    .infer = infer_unary,
                                    .lower = lower_unary};

}  // namespace weft
