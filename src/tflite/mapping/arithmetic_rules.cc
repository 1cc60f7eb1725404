// Elementwise operators, reductions and normalisations.
#include <algorithm>
#include <cmath>

#include "tflite/mapping/rules.h"

namespace weft::tflite {
namespace {

// What LiteRT's kernel uses.
constexpr float kL2Epsilon = 1e-6F;

void map_relu(Site& site) {
  weft_bounds bounds{true, 0, INFINITY};
  if (site.source().code == Builtin::RELU6) bounds = {true, 0, 6};
  if (site.source().code == Builtin::RELU_0_TO_1) bounds = {true, 0, 1};
  if (site.source().code == Builtin::RELU_N1_TO_1) bounds = {true, -1, 1};
  site.finish({.op = WEFT_OP_CLAMP, .bounds = bounds}, {site.input(0)});
}

void map_leaky_relu(Site& site) {
  site.finish({.op = WEFT_OP_LEAKY_RELU, .alpha = site.options().alpha}, {site.input(0)});
}

void map_gelu(Site& site) {
  site.finish({.op = site.options().approximate ? WEFT_OP_GELU_TANH : WEFT_OP_GELU}, {site.input(0)});
}

void map_add_n(Site& site) {
  const Ids terms = site.all_inputs();
  weft_id sum = terms[0];
  for (size_t i = 1; i + 1 < terms.size(); ++i) sum = site.step({.op = WEFT_OP_ADD}, {sum, terms[i]});
  site.finish({.op = WEFT_OP_ADD}, {sum, terms.size() > 1 ? terms.back() : site.input(1)});
}

void map_floor_mod(Site& site) {
  const weft_id a = site.input(0), b = site.input(1);
  // For floats, this formula would lose the low bits of a large dividend.
  if (site.type_of(a) != WEFT_I32 && site.type_of(a) != WEFT_I64) refuse("it is supported for INT32 and INT64 only");
  const weft_id quotient = site.step({.op = WEFT_OP_FLOOR_DIVIDE}, {a, b});
  site.finish({.op = WEFT_OP_SUBTRACT}, {a, site.step({.op = WEFT_OP_MULTIPLY}, {quotient, b})});
}

bool is_declared_single(const Tensor& tensor) {
  return tensor.open_axes == 0 && std::ranges::all_of(tensor.dims, [](int32_t size) { return size == 1; });
}

void map_select(Site& site) {
  Ids operands = {site.input(0), site.input(1), site.input(2)};
  const size_t rank = std::max({site.rank(0), site.rank(1), site.rank(2)});
  // SELECT lets a vector of conditions choose along the first axis.
  if (site.source().code == Builtin::SELECT && site.rank(0) == 1 && rank > 1) {
    operands[0] = site.step({.op = WEFT_OP_EXPAND_DIMS, .axes = axis_run(1, rank)}, {operands[0]});
  }
  // Among single elements of any ranks, LiteRT keeps the declared shape.
  const Tensor& declared = site.output_tensor();
  bool keeps_declared = is_declared_single(declared) && declared.dims.size() != rank;
  for (size_t i = 0; i < operands.size(); ++i) keeps_declared = keeps_declared && element_count(site.shape(i)) == 1;
  if (!keeps_declared) {
    site.finish({.op = WEFT_OP_SELECT}, operands);
    return;
  }
  const weft_id chosen = site.intermediate(site.output_encoding());
  site.add({.op = WEFT_OP_SELECT}, operands, {chosen});
  site.finish({.op = WEFT_OP_RESHAPE, .dims = to_list(Integers(declared.dims.size(), 1))}, {chosen});
}

void map_cast(Site& site) { site.finish({.op = WEFT_OP_CAST, .wrap = true}, {site.input(0)}); }

// Elsewhere a scale on INT32 only repeats what a bias's layer implies, but here it counts.
void map_quantize(Site& site) {
  weft_id x = site.input(0);
  const Scales& scales = site.input_tensor(0).scales;
  if (site.type_of(x) == WEFT_I32 && scales.values.size() == 1) {
    const auto real = [&](float value) { return site.constant<float>(WEFT_F32, {}, {&value, 1}); };
    const auto zero_point = static_cast<float>(scales.zero_points.empty() ? 0 : scales.zero_points[0]);
    x = site.step({.op = WEFT_OP_CAST}, {x}, WEFT_F32);
    x = site.step({.op = WEFT_OP_SUBTRACT}, {x, real(zero_point)});
    x = site.step({.op = WEFT_OP_MULTIPLY}, {x, real(scales.values[0])});
  } else if (site.type_of(x) == WEFT_I32) {
    refuse("its input needs one scale");
  }
  if (site.output_tensor().type == Type::INT32) refuse("it cannot give INT32");
  site.finish({.op = WEFT_OP_CONVERT}, {x});
}

// TFLite lets an axis be named twice, and reduces nothing when there are none, where Weft would reduce all. Adding an
// axis of 1 and reducing that gives the same.
weft_node reduction(Site& site, weft_op op, weft_id& x) {
  const auto rank = static_cast<int64_t>(site.rank(0));
  Integers axes = site.integers(1, "axes");
  if (axes.empty() || rank == 0) {
    x = site.step({.op = WEFT_OP_EXPAND_DIMS, .axes = {1, {0}}}, {x});
    return {.op = op, .axes = {1, {0}}};
  }
  for (int64_t& axis : axes) axis += axis < 0 && axis >= -rank ? rank : 0;
  std::ranges::sort(axes);
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
  return {.op = op, .axes = to_list(axes), .keep_dims = site.options().keep_dims};
}

void map_reduction(Site& site) {
  weft_id x = site.input(0);
  const weft_node node = reduction(site, site.op(), x);
  site.finish(node, {x});
}

// "Any" is a sum that is not zero, and "all" a product that is not.
void map_logical_reduction(Site& site) {
  weft_id x = site.step({.op = WEFT_OP_CAST}, {site.input(0)}, WEFT_F32);
  const weft_node node = reduction(site, site.op(), x);
  site.finish({.op = WEFT_OP_NOT_EQUAL}, {site.step(node, {x}), site.zero({.type = WEFT_F32})});
}

void map_arg_extreme(Site& site) {
  site.finish({.op = site.op(), .axes = {1, {site.integer(1, "axis")}}}, {site.input(0)});
}

void map_softmax(Site& site) {
  if (site.options().beta == 0) refuse("its beta is 0");
  site.finish({.op = WEFT_OP_SOFTMAX, .beta = site.options().beta}, {site.input(0)});
}

void map_l2_norm(Site& site) { site.finish({.op = WEFT_OP_L2_NORM, .epsilon = kL2Epsilon}, {site.input(0)}); }

constexpr Rule kArithmeticRules[] = {
    {Builtin::ABS, 5, map_directly, WEFT_OP_ABS},
    {Builtin::NEG, 1, map_directly, WEFT_OP_NEGATE},
    {Builtin::SQUARE, 1, map_directly, WEFT_OP_SQUARE},
    {Builtin::SQRT, 2, map_directly, WEFT_OP_SQRT},
    {Builtin::RSQRT, 3, map_directly, WEFT_OP_RSQRT},
    {Builtin::FLOOR, 1, map_directly, WEFT_OP_FLOOR},
    {Builtin::CEIL, 1, map_directly, WEFT_OP_CEIL},
    {Builtin::ROUND, 1, map_directly, WEFT_OP_ROUND},
    {Builtin::SIGN, 2, map_directly, WEFT_OP_SIGN},
    {Builtin::EXP, 2, map_directly, WEFT_OP_EXP},
    {Builtin::LOG, 2, map_directly, WEFT_OP_LOG},
    {Builtin::SIN, 2, map_directly, WEFT_OP_SIN},
    {Builtin::COS, 2, map_directly, WEFT_OP_COS},
    {Builtin::TANH, 3, map_directly, WEFT_OP_TANH},
    {Builtin::LOGISTIC, 3, map_directly, WEFT_OP_SIGMOID},
    {Builtin::ELU, 1, map_directly, WEFT_OP_ELU},
    {Builtin::HARD_SWISH, 1, map_directly, WEFT_OP_HARD_SWISH},
    {Builtin::LOGICAL_NOT, 1, map_directly, WEFT_OP_LOGICAL_NOT},
    {Builtin::QUANTIZE, 6, map_quantize},
    {Builtin::DEQUANTIZE, 10, map_directly, WEFT_OP_CONVERT},
    {Builtin::CAST, 10, map_cast},
    {Builtin::RELU, 3, map_relu},
    {Builtin::RELU6, 3, map_relu},
    {Builtin::RELU_0_TO_1, 1, map_relu},
    {Builtin::RELU_N1_TO_1, 1, map_relu},
    {Builtin::LEAKY_RELU, 2, map_leaky_relu},
    {Builtin::GELU, 3, map_gelu},

    {Builtin::ADD, 6, map_directly, WEFT_OP_ADD},
    {Builtin::SUB, 5, map_directly, WEFT_OP_SUBTRACT},
    {Builtin::MUL, 8, map_directly, WEFT_OP_MULTIPLY},
    {Builtin::DIV, 2, map_directly, WEFT_OP_DIVIDE},
    {Builtin::MINIMUM, 4, map_directly, WEFT_OP_MINIMUM},
    {Builtin::MAXIMUM, 4, map_directly, WEFT_OP_MAXIMUM},
    {Builtin::SQUARED_DIFFERENCE, 2, map_directly, WEFT_OP_SQUARED_DIFFERENCE},
    {Builtin::POW, 1, map_directly, WEFT_OP_POWER},
    {Builtin::FLOOR_DIV, 3, map_directly, WEFT_OP_FLOOR_DIVIDE},
    {Builtin::PRELU, 1, map_directly, WEFT_OP_PRELU},
    {Builtin::EQUAL, 5, map_directly, WEFT_OP_EQUAL},
    {Builtin::NOT_EQUAL, 4, map_directly, WEFT_OP_NOT_EQUAL},
    {Builtin::LESS, 3, map_directly, WEFT_OP_LESS},
    {Builtin::LESS_EQUAL, 2, map_directly, WEFT_OP_LESS_EQUAL},
    {Builtin::GREATER, 3, map_directly, WEFT_OP_GREATER},
    {Builtin::GREATER_EQUAL, 3, map_directly, WEFT_OP_GREATER_EQUAL},
    {Builtin::LOGICAL_AND, 1, map_directly, WEFT_OP_LOGICAL_AND},
    {Builtin::LOGICAL_OR, 1, map_directly, WEFT_OP_LOGICAL_OR},
    {Builtin::SELECT_V2, 2, map_select},
    {Builtin::SELECT, 4, map_select},
    {Builtin::ADD_N, 1, map_add_n},
    {Builtin::FLOOR_MOD, 2, map_floor_mod},

    {Builtin::SUM, 2, map_reduction, WEFT_OP_REDUCE_SUM},
    {Builtin::MEAN, 3, map_reduction, WEFT_OP_REDUCE_MEAN},
    {Builtin::REDUCE_PROD, 2, map_reduction, WEFT_OP_REDUCE_PRODUCT},
    {Builtin::REDUCE_MIN, 3, map_reduction, WEFT_OP_REDUCE_MIN},
    {Builtin::REDUCE_MAX, 3, map_reduction, WEFT_OP_REDUCE_MAX},
    {Builtin::REDUCE_ANY, 1, map_logical_reduction, WEFT_OP_REDUCE_SUM},
    {Builtin::REDUCE_ALL, 1, map_logical_reduction, WEFT_OP_REDUCE_PRODUCT},
    {Builtin::ARG_MIN, 3, map_arg_extreme, WEFT_OP_ARG_MIN},
    {Builtin::ARG_MAX, 3, map_arg_extreme, WEFT_OP_ARG_MAX},
    {Builtin::SOFTMAX, 4, map_softmax},
    {Builtin::LOG_SOFTMAX, 2, map_directly, WEFT_OP_LOG_SOFTMAX},
    {Builtin::L2_NORMALIZATION, 2, map_l2_norm},
};

}  // namespace

std::span<const Rule> arithmetic_rules() { return kArithmeticRules; }

}  // namespace weft::tflite
