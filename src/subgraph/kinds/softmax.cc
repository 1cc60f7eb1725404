#include <cmath>

#include "operators/reduce/normalize.h"
#include "subgraph/graph/lowering.h"
#include "subgraph/kinds/elementwise.h"

namespace weft {
namespace {

Result<size_t> softmax_axis(const NodeView& node) {
  return resolve_axis(node.params.axes.count ? node.params.axes.values[0] : -1, node.input(0).shape.rank);
}

Status check_softmax(const NodeView& node) {
  const weft_type x = node.input(0).type;
  if (!is_real_valued(x) || !same_type_class(x, node.output().type)) return unsupported_types(node);
  if (node.params.axes.count > 1) return invalid("it takes one axis, not ", node.params.axes.count);
  if (!std::isfinite(node.params.beta)) return invalid("beta is ", node.params.beta, ", which is not finite");
  return {};
}

Status infer_softmax(const NodeView& node, std::span<Shape> outputs) {
  WEFT_TRY(softmax_axis(node).status());
  return infer_same_shape(node, outputs);
}

void lower_softmax(const NodeView& node, Lowering& lowering) {
  const SoftmaxParams params{node.params.beta == 0 ? 1 : node.params.beta, node.params.op == WEFT_OP_LOG_SOFTMAX};
  lowering.add(make_softmax(params, *softmax_axis(node), node.input(0), node.output(), lowering.kernels()), node);
}

}  // namespace

extern const NodeKind kSoftmaxKind = {.check = check_softmax, .infer = infer_softmax, .lower = lower_softmax};

}  // namespace weft
