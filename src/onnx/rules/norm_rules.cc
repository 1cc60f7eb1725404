// The normalisation layers.
#include "onnx/rules/helpers.h"
#include "onnx/rules/rules.h"

namespace weft::onnx {
namespace {

float epsilon_of(const Operation& op) { return op.real("epsilon", 1e-5F); }

Value by_channel(Value parameter, Value x) { return along_axis(parameter, 1, rank_of(x)); }

Value mean_over(Value x, const Integers& axes) { return reduce(WEFT_OP_REDUCE_MEAN, x, axes, true); }
Value variance_over(Value x, Value mean, const Integers& axes) {
  return mean_over(unary(WEFT_OP_SQUARE, x - mean), axes);
}

void batch_norm(const Operation& op) {
  const Value x = op.input(0);
  Value mean = op.input(3), variance = op.input(4);
  // Before opset 14, asking for the statistics is what selects training.
  if (op.flag("training_mode") || (op.version() < 14 && op.wants_output(1))) {
    Integers others = count_up(1, rank_of(x));
    if (others.empty()) invalid("its input has no channels");
    others[0] = 0;
    const Value batch_mean = mean_over(x, others), batch_variance = variance_over(x, batch_mean, others);
    const double momentum = op.real("momentum", 0.9F);
    op.set_output(1, mean * momentum + squeeze(batch_mean, others) * (1 - momentum));
    op.set_output(2, variance * momentum + squeeze(batch_variance, others) * (1 - momentum));
    mean = squeeze(batch_mean, others);
    variance = squeeze(batch_variance, others);
  }
  const Value factor = op.input(1) / unary(WEFT_OP_SQRT, variance + epsilon_of(op));
  op.finish(x * by_channel(factor, x) + by_channel(op.input(2) - mean * factor, x));
}

// Over all axes from `axis` on. The scale and the shift broadcast against x, and may be none.
Value norm_from_axis(weft_op kind, Value x, int64_t axis, float epsilon, Value scale, Value shift) {
  const bool last = axis == rank_of(x) - 1;
  const weft_node node{.op = kind, .epsilon = epsilon};
  const auto fits_node = [&](Value parameter) {
    return !parameter || (parameter.rank() == 1 && parameter.peek_shape().dims[0] == x.peek_shape().dims[axis]);
  };
  if (last && fits_node(scale) && fits_node(shift)) return x.builder().node(node, {x, scale, shift});
  Value y = x.builder().node(node, {merge_axes(x, axis, rank_of(x))});
  if (!last) y = reshape(y, shape_of(x));
  if (scale) y = y * scale;
  return shift ? y + shift : y;
}

void layer_norm(const Operation& op) {
  const Value x = op.input(0);
  const auto axis = static_cast<int64_t>(x.axis(op.integer("axis", -1)));
  op.finish(norm_from_axis(op.op(), x, axis, epsilon_of(op), op.input(1), op.optional_input(2)));
  if (op.op() != WEFT_OP_LAYER_NORM || op.output_count() == 1) return;
  const Integers axes = count_up(axis, rank_of(x));
  const Value mean = mean_over(x, axes);
  op.set_output(1, mean);
  op.set_output(2, unary(WEFT_OP_RSQRT, variance_over(x, mean, axes) + epsilon_of(op)));
}

Value norm_groups(const Operation& op, int64_t groups, Value scale, Value shift) {
  const weft_node node{
      .op = WEFT_OP_GROUP_NORM, .groups = positive(groups, "number of groups"), .epsilon = epsilon_of(op)};
  return channels_first(op.builder().node(node, {channels_last(op.input(0)), scale, shift}));
}

void instance_norm(const Operation& op) {
  const Value x = op.input(0), scale = op.input(1), shift = op.input(2);
  const Builder::Step* source = op.builder().producer(x);
  // PyTorch writes a group norm as a reshape to [batch, groups, rest] and this, and the rest is then no image.
  if (source && source->node.op == WEFT_OP_RESHAPE && x.rank() == 3) {
    return op.finish(
        norm_from_axis(WEFT_OP_LAYER_NORM, x, 2, epsilon_of(op), by_channel(scale, x), by_channel(shift, x)));
  }
  op.finish(norm_groups(op, scale.size(0), scale, shift));
}

void group_norm(const Operation& op) {
  const int64_t groups = positive(op.integer("num_groups"), "number of groups");
  // Before opset 21, a group has one scale and one shift.
  const auto for_channels = [&](Value parameter) {
    if (op.version() >= 21 || parameter.size(0) != groups) return parameter;
    return flattened(broadcast(expand_dims(parameter, {1}), Integers{groups, op.input(0).size(1) / groups}));
  };
  op.finish(norm_groups(op, groups, for_channels(op.input(1)), for_channels(op.input(2))));
}

void lp_norm(const Operation& op) {
  const Value x = op.input(0);
  const Integers axis{op.integer("axis", -1)};
  const int64_t p = op.integer("p", 2);
  if (p != 1 && p != 2) invalid("its p is ", p, ", but must be 1 or 2");
  const Value length = p == 1 ? reduce(WEFT_OP_REDUCE_SUM, unary(WEFT_OP_ABS, x), axis, true)
                              : unary(WEFT_OP_SQRT, reduce(WEFT_OP_REDUCE_SUM_OF_SQUARES, x, axis, true));
  op.finish(x / select(equal(length, 0), 1, length));
}

void mean_variance_norm(const Operation& op) {
  const Value x = op.input(0);
  Integers axes = op.has("axes") ? op.integers("axes") : Integers{0, 2, 3};
  if (axes.empty()) axes = count_up(0, rank_of(x));
  const Value mean = mean_over(x, axes);
  op.finish((x - mean) / (unary(WEFT_OP_SQRT, variance_over(x, mean, axes)) + op.real("epsilon", 1e-9F)));
}

// Statistics are always in fp32, whatever `stash_type` says.
constexpr Rule kNormRules[] = {
    {"BatchNormalization", batch_norm, "epsilon momentum spatial training_mode"},
    {"LayerNormalization", layer_norm, "axis epsilon stash_type", WEFT_OP_LAYER_NORM},
    {"RMSNormalization", layer_norm, "axis epsilon stash_type", WEFT_OP_RMS_NORM},
    {"InstanceNormalization", instance_norm, "epsilon"},
    {"GroupNormalization", group_norm, "epsilon num_groups stash_type"},
    {"LpNormalization", lp_norm, "axis p"},
    {"MeanVarianceNormalization", mean_variance_norm, "axes epsilon"},
};

}  // namespace

std::span<const Rule> norm_rules() { return kNormRules; }

}  // namespace weft::onnx
