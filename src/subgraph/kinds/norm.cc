// Layer, RMS, L2 and group norms.
#include <cmath>

#include "operators/reduce/group_norm.h"
#include "operators/reduce/normalize.h"
#include "subgraph/graph/lowering.h"
#include "subgraph/kinds/elementwise.h"

namespace weft {
namespace {

Status check_norm(const NodeView& node) {
  const weft_type x = node.input(0).type;
  const bool taken = node.params.op == WEFT_OP_GROUP_NORM ? is_float(x) : is_real_valued(x);
  if (!taken || !same_type_class(x, node.output().type)) return unsupported_types(node);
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
  if (node.params.op == WEFT_OP_GROUP_NORM) {
    if (x.rank < 2) return invalid("the input has shape ", x, ", but must be [batch, ..., channels]");
    if (x.channels() % std::max(node.params.groups, 1U) != 0) {
      return invalid(node.params.groups, " groups do not divide ", x.channels(), " channels");
    }
  }
  const Shape wanted{x.channels()};
  for (size_t i = 1; i < node.input_count(); ++i) {
    if (!node.has_input(i) || node.input(i).shape == wanted) continue;
    return invalid("the ", i == 1 ? "scale" : "shift", " has shape ", node.input(i).shape, ", not ", wanted);
  }
  return infer_same_shape(node, outputs);
}

void lower_group_norm(const NodeView& node, ValueId scale, ValueId shift, Lowering& lowering) {
  const GroupNormPlan plan(node.input(0).shape, std::max(node.params.groups, 1U));
  const ValueId x = node.input_id(0), sums = lowering.temporary(plan.sums()),
                tables = lowering.temporary(plan.tables());
  lowering.add(make_group_sums(plan, lowering.kernels()), {x}, {sums});
  lowering.add(make_group_tables(plan, node.params.epsilon), {x, sums, scale, shift}, {tables});
  lowering.add(make_group_scaling(plan, lowering.kernels()), {x, tables}, {node.output_id()});
}

void lower_long_norm(const NodeView& node, NormForm form, ValueId scale, ValueId shift, Lowering& lowering) {
  const TensorInfo whole{WEFT_F32, node.input(0).shape};
  TensorInfo line = whole;
  line.shape[line.shape.rank - 1] = 1;
  const auto reduce = [&](weft_op op, ValueId x) {
    return lower_step(lowering, {.op = op, .axes = {1, {-1}}, .keep_dims = true}, {x}, line);
  };
  ValueId y = node.input_id(0);
  if (form == NormForm::kLayer) {
    y = lower_step(lowering, {.op = WEFT_OP_SUBTRACT}, {y, reduce(WEFT_OP_REDUCE_MEAN, y)}, whole);
  }

  const ValueId epsilon = float_constant(node.params.epsilon, lowering);
  const bool by_length = form == NormForm::kLength;
  ValueId divisor = reduce(by_length ? WEFT_OP_REDUCE_SUM_OF_SQUARES : WEFT_OP_REDUCE_MEAN_OF_SQUARES, y);
  if (!by_length) divisor = lower_step(lowering, {.op = WEFT_OP_ADD}, {divisor, epsilon}, line);
  divisor = lower_step(lowering, {.op = WEFT_OP_SQRT}, {divisor}, line);
  if (by_length) divisor = lower_step(lowering, {.op = WEFT_OP_MAXIMUM}, {divisor, epsilon}, line);

  // A divisor of 0 must give zeros, as an infinite one does.
  const ValueId usable = lower_step(lowering, {.op = WEFT_OP_CAST}, {divisor}, {WEFT_BOOL, line.shape});
  divisor = lower_step(lowering, {.op = WEFT_OP_SELECT}, {usable, divisor, float_constant(INFINITY, lowering)}, line);
  y = lower_step(lowering, {.op = WEFT_OP_DIVIDE}, {y, divisor}, whole);
  if (scale != kNoValue) y = lower_step(lowering, {.op = WEFT_OP_MULTIPLY}, {y, scale}, whole);
  if (shift != kNoValue) y = lower_step(lowering, {.op = WEFT_OP_ADD}, {y, shift}, whole);
  lowering.view_or_copy(y, 0, node.output_id());
}

void lower_norm(const NodeView& node, Lowering& lowering) {
  const NormForm form = node.params.op == WEFT_OP_LAYER_NORM ? NormForm::kLayer
                        : node.params.op == WEFT_OP_RMS_NORM ? NormForm::kRms
                                                             : NormForm::kLength;
  const TensorInfo floats;
  const ValueId scale = converted_input(node, 1, floats, lowering), shift = converted_input(node, 2, floats, lowering);
  if (node.params.op == WEFT_OP_GROUP_NORM) return lower_group_norm(node, scale, shift, lowering);
  if (is_float(node.input(0).type) && node.input(0).shape.channels() > kLongestFloatLine) {
    return lower_long_norm(node, form, scale, shift, lowering);
  }
  lowering.add(make_norm(form, node.params.epsilon, node.input(0), node.output(), lowering.kernels()),
               {node.input_id(0), scale, shift}, {node.output_id()});
}

}  // namespace

extern const NodeKind kNormKind = {.inputs = {1, 3}, .check = check_norm, .infer = infer_norm, .lower = lower_norm};

}  // namespace weft
