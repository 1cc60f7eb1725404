// Operators that sum, rank or normalise along axes, and the losses.
#include <cmath>

#include "onnx/rules/helpers.h"
#include "onnx/rules/rules.h"

namespace weft::onnx {
namespace {

Integers reduced_axes(const Operation& op) {
  const Value given = op.attribute_or_input("axes", 1);
  Integers axes = given ? given.integers() : Integers();
  return axes.empty() && !op.flag("noop_with_empty_axes") ? count_up(0, rank_of(op.input(0))) : axes;
}

Value reduce_as_told(const Operation& op, weft_op reduction, Value x) {
  return reduce(reduction, x, reduced_axes(op), op.flag("keepdims", true));
}

// For a function that the core has only for floats.
Value through_floats(weft_op function, Value x) {
  return is_float(x.type()) ? unary(function, x) : cast(unary(function, cast(x, WEFT_F32)), x.type());
}

void reduce_plainly(const Operation& op) { op.finish(reduce_as_told(op, op.op(), op.input(0))); }
void reduce_l1(const Operation& op) {
  op.finish(reduce_as_told(op, WEFT_OP_REDUCE_SUM, unary(WEFT_OP_ABS, op.input(0))));
}

void reduce_l2(const Operation& op) {
  op.finish(through_floats(WEFT_OP_SQRT, reduce_as_told(op, WEFT_OP_REDUCE_SUM_OF_SQUARES, op.input(0))));
}

void reduce_log_sum(const Operation& op) {
  op.finish(through_floats(WEFT_OP_LOG, reduce_as_told(op, WEFT_OP_REDUCE_SUM, op.input(0))));
}

// The largest element is taken out first, so that nothing overflows.
void reduce_log_sum_exp(const Operation& op) {
  const Value given = op.input(0), x = cast(given, WEFT_F32);
  const Integers axes = reduced_axes(op);
  const Value largest = reduce(WEFT_OP_REDUCE_MAX, x, axes, true);
  const Value offset = select(less(unary(WEFT_OP_ABS, largest), INFINITY), largest, 0);
  Value result = unary(WEFT_OP_LOG, reduce(WEFT_OP_REDUCE_SUM, unary(WEFT_OP_EXP, x - offset), axes, true)) + offset;
  if (!op.flag("keepdims", true)) result = squeeze(result, axes);
  op.finish(is_float(given.type()) ? result : cast(result, given.type()));
}

Value position_of(weft_op extreme, Value x, int64_t axis, bool keep_dims) {
  return x.builder().node({.op = extreme, .axes = {1, {axis}}, .keep_dims = keep_dims}, {x}, WEFT_I64);
}

void arg_extreme(const Operation& op) {
  const Value x = op.input(0);
  const int64_t axis = op.integer("axis", 0);
  const bool keep_dims = op.flag("keepdims", true);
  if (!op.flag("select_last_index")) return op.finish(position_of(op.op(), x, axis, keep_dims));
  op.finish(as_scalar(size_of(x, axis) - 1) - position_of(op.op(), reversed(x, axis), axis, keep_dims));
}

void top_k(const Operation& op) {
  const Value x = op.input(0);
  const Value count = op.builder().known(op.has("k") ? op.builder().integers({op.integer("k")}) : op.input(1));
  const weft_node node{.op = WEFT_OP_TOP_K,
                       .axis = static_cast<int32_t>(x.axis(op.integer("axis", -1))),
                       .reverse = !op.flag("largest", true)};
  op.set_outputs(op.builder().nodes(node, {x, count}, {x.encoding(), WEFT_I64}));
}

void cumulate(const Operation& op) {
  const Value x = op.input(0);
  const auto axis = static_cast<int32_t>(x.axis(op.input(1).integer()));
  op.finish(op.builder().node(
      {.op = op.op(), .axis = axis, .reverse = op.flag("reverse"), .exclusive = op.flag("exclusive")}, {x}));
}

double add_logarithms(double a, double b) {
  if (std::isnan(a) || std::isnan(b)) return NAN;
  const double larger = std::max(a, b);
  return std::isinf(larger) ? larger : larger + std::log1p(std::exp(std::min(a, b) - larger));
}

void log_cumulative_sum_exp(const Operation& op) {
  const auto same_shape = [](std::span<const weft_shape> inputs, std::span<weft_shape> outputs) {
    outputs[0] = inputs[0];
  };
  const auto along_rows = [](const weft_custom_call& call) {
    const weft_shape& shape = call.input_shapes[0];
    const size_t length = shape.dims[shape.rank - 1], count = element_count(shape);
    double total = 0;
    for (size_t i = 0; i < count; ++i) {
      const double x = static_cast<const float*>(call.inputs[0])[i];
      total = i % length == 0 ? x : add_logarithms(total, x);
      static_cast<float*>(call.outputs[0])[i] = static_cast<float>(total);
    }
  };
  const int64_t axis = op.integer("axis", 0);
  const Value rows = move_axis(cast(op.input(0), WEFT_F32), axis, -1);
  op.finish(move_axis(op.builder().host({same_shape, along_rows}, {rows}, {WEFT_F32})[0], -1, axis));
}

// Before opset 13, these see all axes from `axis` on as one.
template <class Function>
void along_softmax_axis(const Operation& op, Function function) {
  const Value x = op.input(0);
  const bool merges = op.version() < 13;
  const auto axis = static_cast<int64_t>(x.axis(op.integer("axis", merges ? 1 : -1)));
  if (!merges || axis == rank_of(x) - 1) return op.finish(function(x, axis));
  op.finish(reshape(function(merge_axes(x, axis, rank_of(x)), axis), shape_of(x)));
}

Value softmax_along(weft_op kind, Value x, int64_t axis) {
  return x.builder().node({.op = kind, .axes = {1, {axis}}}, {x});
}

void softmax(const Operation& op) {
  along_softmax_axis(op, [&](Value x, int64_t axis) { return softmax_along(op.op(), x, axis); });
}

void hardmax(const Operation& op) {
  along_softmax_axis(op, [](Value x, int64_t axis) {
    return cast(equal(positions_along(x, axis), position_of(WEFT_OP_ARG_MAX, x, axis, true)), x.type());
  });
}

// Inputs 1 and 2 are the classes and their optional weights.
Value likelihood_loss(const Operation& op, Value log_probabilities) {
  enum class Reduction { kMean, kSum, kNone };
  const auto reduction = op.choice<Reduction>(
      "reduction", {{"mean", Reduction::kMean}, {"sum", Reduction::kSum}, {"none", Reduction::kNone}});
  Value classes = cast(op.input(1), WEFT_I64);
  const Value counted = op.has("ignore_index")
                            ? not_equal(classes, as_scalar(op.builder().integers({op.integer("ignore_index")})))
                            : equal(classes, classes);
  classes = select(counted, classes, 0);
  const Value weights = select(counted, op.has_input(2) ? gather(op.input(2), classes) : op.builder().scalar(1), 0);
  const Value picked = squeeze(gather_elements(log_probabilities, expand_dims(classes, {1}), 1), {1});
  const Value losses = select(counted, -picked * weights, 0);
  if (reduction == Reduction::kNone) return losses;
  const auto total = [](Value x) { return reduce(WEFT_OP_REDUCE_SUM, x, count_up(0, rank_of(x))); };
  return reduction == Reduction::kSum ? total(losses) : total(losses) / total(weights);
}

void negative_log_likelihood(const Operation& op) { op.finish(likelihood_loss(op, op.input(0))); }

void softmax_cross_entropy(const Operation& op) {
  const Value log_probabilities = softmax_along(WEFT_OP_LOG_SOFTMAX, op.input(0), 1);
  op.set_outputs({likelihood_loss(op, log_probabilities), log_probabilities});
}

constexpr const char* kReduceAttributes = "axes keepdims noop_with_empty_axes";

constexpr Rule kReductionRules[] = {
    {"ReduceSum", reduce_plainly, kReduceAttributes, WEFT_OP_REDUCE_SUM},
    {"ReduceMean", reduce_plainly, kReduceAttributes, WEFT_OP_REDUCE_MEAN},
    {"ReduceProd", reduce_plainly, kReduceAttributes, WEFT_OP_REDUCE_PRODUCT},
    {"ReduceMin", reduce_plainly, kReduceAttributes, WEFT_OP_REDUCE_MIN},
    {"ReduceMax", reduce_plainly, kReduceAttributes, WEFT_OP_REDUCE_MAX},
    {"ReduceSumSquare", reduce_plainly, kReduceAttributes, WEFT_OP_REDUCE_SUM_OF_SQUARES},
    {"ReduceL1", reduce_l1, kReduceAttributes},
    {"ReduceL2", reduce_l2, kReduceAttributes},
    {"ReduceLogSum", reduce_log_sum, kReduceAttributes},
    {"ReduceLogSumExp", reduce_log_sum_exp, kReduceAttributes},
    {"ArgMin", arg_extreme, "axis keepdims select_last_index", WEFT_OP_ARG_MIN},
    {"ArgMax", arg_extreme, "axis keepdims select_last_index", WEFT_OP_ARG_MAX},
    {"TopK", top_k, "axis k largest sorted"},
    {"CumSum", cumulate, "exclusive reverse", WEFT_OP_CUMULATIVE_SUM},
    {"CumProd", cumulate, "exclusive reverse", WEFT_OP_CUMULATIVE_PRODUCT},
    {"LogCumSumExp", log_cumulative_sum_exp, "axis"},
    {"Softmax", softmax, "axis", WEFT_OP_SOFTMAX},
    {"LogSoftmax", softmax, "axis", WEFT_OP_LOG_SOFTMAX},
    {"Hardmax", hardmax, "axis"},
    {"NegativeLogLikelihoodLoss", negative_log_likelihood, "ignore_index reduction"},
    {"SoftmaxCrossEntropyLoss", softmax_cross_entropy, "ignore_index reduction"},
};

}  // namespace

std::span<const Rule> reduction_rules() { return kReductionRules; }

}  // namespace weft::onnx
