#include <cmath>

#include "operators/reduce/normalize.h"
#include "subgraph/graph/lowering.h"
#include "subgraph/kinds/elementwise.h"

namespace weft {
namespace {

Status check_norm(const NodeView& node) {
  const weft_type x = node.input(0).type;
  if (!is_real_valued(x) || !same_type_class(x, node.output().type)) return unsupported_types(node);
  for (size_t i = 1; i < node.input_count(); ++i) {
    if (!node.has_input(i)) continue;
    if (node.params.op == WEFT_OP_L2_NORM) return invalid("it takes 1 input");
    if (!is_real_valued(node.input(i).type)) return unsupported_types(node);
  }
  if (std::isfinite(node.params.epsilon) && node.params.epsilon >= 0) return {};
  return invalid("epsilon is ", node.params.epsilon, ", which is negative or not finite");
}

Status infer_norm(const NodeView& node, std::span<Shape> outputs) {
  const Shape& x = node.input(0).shape;
  if (x.rank == 0) return invalid("a scalar has no axis to normalise");
  const Shape wanted{x.channels()};
  for (size_t i = 1; i < node.input_count(); ++i) {
    if (!node.has_input(i) || node.input(i).shape == wanted) continue;
    return invalid("the ", i == 1 ? "scale" : "shift", " has shape ", node.input(i).shape, ", not ", wanted);
  }
  return infer_same_shape(node, outputs);
}

void lower_norm(const NodeView& node, Lowering& lowering) {
  const NormForm form = node.params.op == WEFT_OP_LAYER_NORM ? NormForm::kLayer
                        : node.params.op == WEFT_OP_RMS_NORM ? NormForm::kRms
                                                             : NormForm::kLength;
  const TensorInfo floats;
  const ValueId scale = converted_input(node, 1, floats, lowering), shift = converted_input(node, 2, floats, lowering);
  lowering.add(make_norm(form, node.params.epsilon, node.input(0), node.output(), lowering.kernels()),
               {node.input_id(0), scale, shift}, {node.output_id()});
}

}  // namespace

extern const NodeKind kNormKind = {.inputs = {1, 3}, .check = check_norm, .infer = infer_norm, .lower = lower_norm};

}  // namespace weft
