// Convolutions, matrix products and pooling. Images go through a pair of transposes, which the simplifier cancels.
#include <cmath>

#include "onnx/rules/layers.h"
#include "onnx/rules/rules.h"

namespace weft::onnx {

Sliding sliding_of(const Operation& op) {
  using Padding = Sliding::Padding;
  Sliding sliding{.size = op.integers("kernel_shape"),
                  .strides = op.integers("strides"),
                  .dilations = op.integers("dilations"),
                  .adjustment = op.integers("output_padding"),
                  .ceil_mode = op.flag("ceil_mode")};
  sliding.padding = op.choice<Padding>("auto_pad", {{"NOTSET", Padding::kExplicit},
                                                    {"", Padding::kExplicit},
                                                    {"VALID", Padding::kExplicit},
                                                    {"SAME_UPPER", Padding::kSame},
                                                    {"SAME_LOWER", Padding::kSameLower}});
  if (op.text("auto_pad", "") == "VALID") return sliding;
  const Integers pads = op.integers("pads");
  const auto middle = pads.begin() + std::ssize(pads) / 2;
  sliding.before.assign(pads.begin(), middle);
  sliding.after.assign(middle, pads.end());
  return sliding;
}

Value convolve(const Operation& op, Value x, Value filter, Value bias, const Encoding& result, bool one_input_range) {
  const Weights weights{.filter = channels_last(filter),
                        .bias = bias,
                        .groups = op.integer("group", 1),
                        .one_input_range = one_input_range};
  return channels_first(convolution(channels_last(x), weights, sliding_of(op), result));
}

Value multiply_matrices(Value a, Value b, const Encoding& result, bool one_input_range) {
  if (a.rank() == 0 || b.rank() == 0) invalid("a scalar is no matrix");
  if (b.rank() == 1) return squeeze(multiply_matrices(a, expand_dims(b, {1}), result, one_input_range), {-1});
  if (a.rank() == 1) return squeeze(multiply_matrices(expand_dims(a, {0}), b, result, one_input_range), {-2});
  if (is_index(a.type())) {
    if (a.size(-1) != b.size(-2)) invalid("shapes ", a.shape(), " and ", b.shape(), " cannot be multiplied");
    return reduce(WEFT_OP_REDUCE_SUM, expand_dims(a, {-1}) * expand_dims(b, {-3}), {-2});
  }
  const bool is_layer = b.rank() == 2 && b.is_constant();
  const weft_node node{.op = is_layer ? WEFT_OP_FULLY_CONNECTED : WEFT_OP_MATRIX_MULTIPLY,
                       .transpose_b = is_layer,
                       .one_input_range = one_input_range};
  return a.builder().node(node, {a, b}, result);
}

Value general_product(const Operation& op, Value a, Value b, Value c) {
  if (b.rank() != 2) invalid("its B has rank ", b.rank(), ", but must be a matrix");
  if (op.flag("transA") && a.rank() > 1) a = move_axis(a, -1, -2);
  const bool rows_are_outputs = op.flag("transB");
  const float alpha = op.real("alpha", 1), beta = op.real("beta", 1);
  if (beta == 0) c = {};
  if (!is_float(a.type())) {
    if (alpha != std::trunc(alpha) || beta != std::trunc(beta)) refuse("it scales integers by a fraction");
    const Value product = multiply_matrices(a, rows_are_outputs ? move_axis(b, 0, 1) : b) * alpha;
    return c ? product + c * beta : product;
  }
  if (c && beta != 1) c = c * beta;
  const size_t outputs = b.peek_shape().dims[rows_are_outputs ? 0 : 1];
  const bool is_bias = c && alpha == 1 && c.rank() == 1 && c.peek_shape().dims[0] == outputs;
  const weft_node node{.op = WEFT_OP_FULLY_CONNECTED, .transpose_b = !rows_are_outputs};
  Value y = op.builder().node(node, {a, b, is_bias ? c : Value()}, WEFT_F32);
  if (alpha != 1) y = y * alpha;
  return c && !is_bias ? y + c : y;
}

namespace {

void conv(const Operation& op) { op.finish(convolve(op, op.input(0), op.input(1), op.optional_input(2))); }
void mat_mul(const Operation& op) { op.finish(multiply_matrices(op.input(0), op.input(1))); }
void gemm(const Operation& op) { op.finish(general_product(op, op.input(0), op.input(1), op.optional_input(2))); }

// ONNX Runtime's optimiser writes this: a convolution, an optional addend, and an activation.
void fused_conv(const Operation& op) {
  Value y = convolve(op, op.input(0), op.input(1), op.optional_input(2));
  if (op.has_input(3)) y = y + op.input(3);
  const std::string activation = op.text("activation", "");
  const std::vector<float> given = op.reals("activation_params");
  const auto parameter = [&](size_t i) {
    if (i >= given.size()) invalid("it lacks a parameter of its activation");
    return given[i];
  };
  if (activation.empty()) return op.finish(y);
  if (activation == "Relu") return op.finish(clamp(y, 0, INFINITY));
  if (activation == "Tanh") return op.finish(unary(WEFT_OP_TANH, y));
  if (activation == "Sigmoid") return op.finish(unary(WEFT_OP_SIGMOID, y));
  if (activation == "HardSwish") return op.finish(unary(WEFT_OP_HARD_SWISH, y));
  if (activation == "Clip") return op.finish(clamp(y, parameter(0), parameter(1)));
  if (activation == "HardSigmoid") return op.finish(clamp(y * parameter(0) + parameter(1), 0, 1));
  if (activation != "LeakyRelu") refuse("its activation is ", quoted_name(activation), ", which Weft does not know");
  op.finish(op.builder().node({.op = WEFT_OP_LEAKY_RELU, .alpha = parameter(0)}, {y}));
}

void conv_transpose(const Operation& op) {
  const Value x = op.input(0);
  const int64_t groups = positive(op.integer("group", 1), "number of groups");
  // From [in, out / groups, ...] to [out, ..., in / groups].
  Value filter = op.input(1);
  if (groups == 1) {
    filter = move_axis(filter, 0, -1);
  } else {
    filter = merge_axes(move_axis(reshape_axes(filter, 0, 1, {groups, -1}), 1, -1), 0, 2);
  }
  Integers size = op.integers("output_shape");
  if (size.size() == x.rank() && size.size() > 2) size.erase(size.begin(), size.begin() + 2);
  op.finish(channels_first(
      transposed_convolution(channels_last(x), {filter, op.optional_input(2), groups}, sliding_of(op), size)));
}

void causal_conv(const Operation& op) {
  const Value x = op.input(0), filter = op.input(1);
  const int64_t dilation = positive(op.integer("dilation", 1), "dilation"), history = (filter.size(2) - 1) * dilation;
  const Value joined = op.has_input(3) ? concatenate({op.input(3), x}, 2) : pad(x, {0, 0, history}, {0, 0, 0});
  if (joined.size(2) - x.size(2) != history) invalid("its state must hold ", history, " samples");
  op.set_output(1, slice(joined, 2, x.size(2), INT64_MAX));
  const bool gated = op.choice<bool>("activation", {{"none", false}, {"silu", true}, {"swish", true}});
  if (x.size(2) == 0) return op.finish(x);
  const Weights weights{channels_last(filter), op.optional_input(2), filter.size(0)};
  const Value y = channels_first(convolution(channels_last(joined), weights, {.dilations = {dilation}}));
  op.finish(gated ? unary(WEFT_OP_SILU, y) : y);
}

void grouped_mat_mul(const Operation& op) {
  const Value rows = expand_dims(op.input(0), {1, 2}), groups = op.input(2);
  const Value chosen = gather(op.input(1), groups);
  const Value y = squeeze(multiply_matrices(rows, op.flag("transB") ? move_axis(chosen, -1, -2) : chosen), {2});
  op.finish(op.has_input(3) ? y + gather(op.input(3), groups) : y);
}

// ---- Pooling

Integers image_axes(Value x) { return count_up(2, rank_of(x)); }

void max_pool_rule(const Operation& op) {
  const Value x = op.input(0), image = channels_last(x);
  op.finish(channels_first(max_pool(image, sliding_of(op))));
  if (!op.wants_output(1)) return;
  const Value within = channels_first(max_pool_positions(image, sliding_of(op), op.flag("storage_order")));
  const Value pixels = reduce(WEFT_OP_REDUCE_PRODUCT, sizes_of(x, 2, rank_of(x)), {0});
  op.set_output(1, within + (positions_along(x, 0) * size_of(x, 1) + positions_along(x, 1)) * pixels);
}

void average_pool_rule(const Operation& op) {
  // ONNX's reference takes what ceil mode adds for padding where the node has no pads of its own.
  const bool whole_windows = !op.has("pads");
  const Value image = channels_last(op.input(0));
  op.finish(channels_first(average_pool(image, sliding_of(op), op.flag("count_include_pad"), whole_windows)));
}

double order_of(const Operation& op) { return positive(op.integer("p", 2), "order p"); }

void lp_pool_rule(const Operation& op) {
  op.finish(channels_first(lp_pool(channels_last(op.input(0)), sliding_of(op), order_of(op))));
}

void global_pool(const Operation& op) { op.finish(reduce(op.op(), op.input(0), image_axes(op.input(0)), true)); }

void global_lp_pool(const Operation& op) {
  const Value x = op.input(0), powers = binary(WEFT_OP_POWER, unary(WEFT_OP_ABS, x), order_of(op));
  op.finish(binary(WEFT_OP_POWER, reduce(WEFT_OP_REDUCE_SUM, powers, image_axes(x), true), 1 / order_of(op)));
}

void max_unpool(const Operation& op) {
  const Value x = op.input(0);
  const Sliding sliding = sliding_of(op);
  Integers dims = x.dims();
  for (size_t axis = 2; axis < dims.size(); ++axis) {
    const auto entry = [&](const Integers& list, int64_t fallback) {
      if (list.empty()) return fallback;
      if (list.size() + 2 != dims.size()) invalid("its window does not fit an input of rank ", dims.size());
      if (list[axis - 2] < 0 || list[axis - 2] > INT32_MAX) invalid("its window has the parameter ", list[axis - 2]);
      return list[axis - 2];
    };
    dims[axis] = (dims[axis] - 1) * entry(sliding.strides, 1) + entry(sliding.size, 1) - entry(sliding.before, 0) -
                 entry(sliding.after, 0);
  }
  if (op.has_input(2)) dims = op.input(2).integers();
  const Value zeros = broadcast(op.builder().scalar(0, x.encoding()), to_integers(to_shape(dims)));
  const Values operands{flattened(zeros), flattened(op.input(1)), flattened(x)};
  op.finish(reshape(op.builder().node({.op = WEFT_OP_SCATTER_ELEMENTS}, operands), dims));
}

constexpr Rule kLayerRules[] = {
    {"Conv", conv, "auto_pad dilations group kernel_shape pads strides"},
    {"com.microsoft.FusedConv", fused_conv,
     "auto_pad dilations group kernel_shape pads strides activation activation_params"},
    {"ConvTranspose", conv_transpose, "auto_pad dilations group kernel_shape output_padding output_shape pads strides"},
    {"CausalConvWithState", causal_conv, "activation dilation"},
    {"MatMul", mat_mul},
    {"Gemm", gemm, "alpha beta transA transB"},
    {"GroupedMatMul", grouped_mat_mul, "transB"},
    {"MaxPool", max_pool_rule, "auto_pad ceil_mode dilations kernel_shape pads storage_order strides"},
    {"AveragePool", average_pool_rule, "auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides"},
    {"LpPool", lp_pool_rule, "auto_pad ceil_mode dilations kernel_shape p pads strides"},
    {"GlobalMaxPool", global_pool, "", WEFT_OP_REDUCE_MAX},
    {"GlobalAveragePool", global_pool, "", WEFT_OP_REDUCE_MEAN},
    {"GlobalLpPool", global_lp_pool, "p"},
    {"MaxUnpool", max_unpool, "kernel_shape pads strides"},
};

}  // namespace

std::span<const Rule> layer_rules() { return kLayerRules; }

}  // namespace weft::onnx
