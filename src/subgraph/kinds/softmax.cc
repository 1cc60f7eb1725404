// Softmax and its logarithm.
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

void lower_long_softmax(const NodeView& node, SoftmaxParams params, size_t axis, Lowering& lowering) {
  const TensorInfo whole{WEFT_F32, node.input(0).shape};
  TensorInfo line = whole;
  line.shape[axis] = 1;
  const auto reduce = [&](weft_op op, ValueId x) {
    return lower_step(lowering, {.op = op, .axes = {1, {static_cast<int64_t>(axis)}}, .keep_dims = true}, {x}, line);
  };
  const ValueId top = reduce(params.beta < 0 ? WEFT_OP_REDUCE_MIN : WEFT_OP_REDUCE_MAX, node.input_id(0));
  ValueId exponents = lower_step(lowering, {.op = WEFT_OP_SUBTRACT}, {node.input_id(0), top}, whole);
  if (params.beta != 1) {
    exponents =
        lower_step(lowering, {.op = WEFT_OP_MULTIPLY}, {exponents, float_constant(params.beta, lowering)}, whole);
  }
  const ValueId terms = lower_step(lowering, {.op = WEFT_OP_EXP}, {exponents}, whole);
  const ValueId sum = reduce(WEFT_OP_REDUCE_SUM, terms);
  if (!params.logarithm) return lowering.lower_as({.op = WEFT_OP_DIVIDE}, {terms, sum}, {node.output_id()});
  const ValueId log_sum = lower_step(lowering, {.op = WEFT_OP_LOG}, {sum}, line);
  lowering.lower_as({.op = WEFT_OP_SUBTRACT}, {exponents, log_sum}, {node.output_id()});
}

void lower_softmax(const NodeView& node, Lowering& lowering) {
  const SoftmaxParams params{node.params.beta == 0 ? 1 : node.params.beta, node.params.op == WEFT_OP_LOG_SOFTMAX};
  const size_t axis = *softmax_axis(node);
  if (is_float(node.input(0).type) && node.input(0).shape[axis] > kLongestFloatLine) {
    return lower_long_softmax(node, params, axis, lowering);
  }
  lowering.add(make_softmax(params, axis, node.input(0), node.output(), lowering.kernels()), node);
}

bool permute_softmax(const NodeView& node, TransposeMove& move) {
  move.reorders_sums = true;
  move.params.axes = {1, {move.order.source_of(static_cast<int64_t>(*softmax_axis(node)))}};
  return true;
}

}  // namespace

extern const NodeKind kSoftmaxKind = {
    .check = check_softmax, .infer = infer_softmax, .lower = lower_softmax, .permute = permute_softmax};

}  // namespace weft
