// Elementwise operators, conversions, reductions and normalisations.
#include <cmath>

#include "tflite/mapping/numbers.h"
#include "tflite/mapping/rules.h"

namespace weft::tflite {
namespace {

// What LiteRT's kernel uses.
constexpr float kL2Epsilon = 1e-6F;

constexpr int32_t kMaxFakeBits = 16;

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
  const Values terms = site.inputs();
  Value sum = terms[0];
  for (size_t i = 1; i < terms.size(); ++i) sum = sum + terms[i];
  site.set_output(0, sum);
}

void map_multiply(Site& site) {
  const auto is_complex = [&](size_t i) { return site.input_tensor(i).type == Type::COMPLEX64; };
  if (!is_complex(0) && !is_complex(1)) {
    map_directly(site);
    return;
  }
  const Values a = split(site.complex_input(0), -1, 2);
  const Values b = split(site.complex_input(1), -1, 2);
  site.set_complex_output(0, model::concatenate({a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]}, -1));
}

// A negative count shifts nothing.
void map_right_shift(Site& site) {
  site.finish({.op = WEFT_OP_SHIFT_RIGHT}, {site.input(0), maximum(site.input(1), 0.0)});
}

bool is_declared_single(const Tensor& tensor) {
  return tensor.open_axes == 0 && std::ranges::all_of(tensor.dims, [](int32_t size) { return size == 1; });
}

void map_select(Site& site) {
  Values operands = {site.input(0), site.input(1), site.input(2)};
  const size_t rank = std::max({operands[0].rank(), operands[1].rank(), operands[2].rank()});
  // SELECT lets a vector of conditions choose along the first axis.
  if (site.source().code == Builtin::SELECT && operands[0].rank() == 1 && rank > 1) {
    operands[0] = expand_dims(operands[0], count_up(1, static_cast<int64_t>(rank)));
  }
  // Among single elements of any ranks, LiteRT keeps the declared shape.
  const Tensor& declared = site.output_tensor();
  const auto is_single = [](Value x) { return model::element_count(x.peek_shape()) == 1; };
  if (is_declared_single(declared) && declared.dims.size() != rank && std::ranges::all_of(operands, is_single)) {
    for (Value& x : operands) x = reshape(x, Integers(declared.dims.size(), 1));
  }
  site.finish({.op = WEFT_OP_SELECT}, operands);
}

// The scales or zero points of a tensor, shaped to broadcast along their axis of x.
template <class T>
Value along_scale_axis(Value x, const Scales& scales, const std::vector<T>& numbers) {
  if (numbers.size() <= 1) return x.builder().scalar(numbers.empty() ? 0 : static_cast<double>(numbers[0]));
  Integers dims(x.rank() - x.axis(scales.axis), 1);
  dims[0] = std::ssize(numbers);
  return x.builder().constant(WEFT_F32, model::to_shape(dims), std::vector<float>(numbers.begin(), numbers.end()));
}

// The nearest codes that the tensor can hold, as floats.
Value codes_of_reals(Value x, const Tensor& tensor) {
  const Scales& scales = tensor.scales;
  const size_t bits = bit_width(tensor.type);
  if (scales.values.empty() || bits > 16) refuse("it cannot find the codes of such a tensor");
  const auto count = static_cast<float>(1 << bits);
  const float lowest = tensor.type == Type::UINT4 || tensor.type == Type::UINT8 ? 0 : -count / 2;
  const Value steps = unary(WEFT_OP_ROUND, x / along_scale_axis(x, scales, scales.values));
  return clamp(steps + along_scale_axis(x, scales, scales.zero_points), lowest, lowest + count - 1);
}

void map_cast(Site& site) {
  const bool from_complex = site.input_tensor(0).type == Type::COMPLEX64;
  const bool to_complex = site.output_tensor().type == Type::COMPLEX64;
  Value x = site.input(0);
  if (from_complex && !to_complex) x = part_of_last_axis(site.complex_input(0), 0);
  if (to_complex && !from_complex) {
    const Value real = cast(x, WEFT_F32);
    site.set_complex_output(0, model::stack({real, broadcast(site.builder().scalar(0), shape_of(real))}, -1));
    return;
  }
  // A cast takes codes, so it undoes the scales of a tensor that is held by its real values.
  if (const Tensor& input = site.input_tensor(0); input.scales.any() && !encoding_of(input)) {
    x = codes_of_reals(to_reals(x), input);
  }
  if (!encoding_of(site.output_tensor())) refuse("it cannot give ", type_name(site.output_tensor().type));
  site.set_output(0, site.builder().node({.op = WEFT_OP_CAST, .wrap = true}, {x}, site.output_encoding()));
}

void map_quantize(Site& site) {
  const Tensor& output = site.output_tensor();
  const Encoding encoding = site.output_encoding();
  if (!output.scales.any()) refuse("its output has no scale");
  const Value x = model::is_index(site.input(0).type()) ? site.real_input(0) : site.input(0);
  if (!encoding_of(output)) {
    const Value steps =
        codes_of_reals(to_reals(x), output) - along_scale_axis(x, output.scales, output.scales.zero_points);
    site.set_output(0, steps * along_scale_axis(x, output.scales, output.scales.values));
  } else if (model::is_index(encoding.type) && !output.scales.several()) {
    const Value steps = unary(WEFT_OP_ROUND, to_reals(x) / output.scales.values[0]);
    site.set_output(0, steps + along_scale_axis(x, output.scales, output.scales.zero_points));
  } else {
    site.set_output(0, convert(x, encoding));
  }
}

// For DEQUANTIZE and DENSIFY.
void map_same_values(Site& site) { site.set_output(0, convert(site.input(0), site.output_encoding())); }

// The range is moved so that 0 falls on a step.
void map_fake_quant(Site& site) {
  const Options& options = site.options();
  if (options.bits < 2 || options.bits > kMaxFakeBits || !(options.min < options.max)) {
    refuse("it needs 2 to ", kMaxFakeBits, " bits and a range that is not empty");
  }
  const float lowest = options.narrow_range ? 1 : 0;
  const auto highest = static_cast<float>((1 << options.bits) - 1);
  const float step = (options.max - options.min) / (highest - lowest);
  const float zero_point = std::round(std::clamp(lowest - options.min / step, lowest, highest));
  const float min = (lowest - zero_point) * step;
  const Value steps = (clamp(site.input(0), min, (highest - zero_point) * step) - min) * (1 / step);
  site.set_output(0, unary(WEFT_OP_FLOOR, steps + 0.5) * step + min);
}

// TFLite lets an axis be named twice, and reduces nothing when there are none, where Weft would reduce all. Adding an
// axis of 1 and reducing that gives the same.
void map_reduction(Site& site) {
  const Value x = site.input(0);
  Integers axes = site.integers(1, "axes");
  if (axes.empty() || x.rank() == 0) {
    site.finish({.op = site.op(), .axes = {1, {0}}}, {expand_dims(x, {0})});
    return;
  }
  for (int64_t& axis : axes) axis = static_cast<int64_t>(x.axis(axis));
  std::ranges::sort(axes);
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
  site.finish({.op = site.op(), .axes = to_list(axes), .keep_dims = site.options().keep_dims}, {x});
}

void map_arg_extreme(Site& site) {
  Value x = site.input(0);
  if (x.type() == WEFT_BOOL || x.type() == WEFT_I16) x = cast(x, WEFT_I32);
  site.finish({.op = site.op(), .axes = {1, {site.integer(1, "axis")}}}, {x});
}

void map_cumulative_sum(Site& site) {
  weft_node node{.op = WEFT_OP_CUMULATIVE_SUM, .axis = static_cast<int32_t>(site.integer(1, "axis"))};
  node.reverse = site.options().reverse;
  node.exclusive = site.options().exclusive;
  site.finish(node, {site.input(0)});
}

void map_softmax(Site& site) {
  const float beta = site.options().beta;
  // To the node, a beta of 0 means 1.
  site.finish({.op = WEFT_OP_SOFTMAX, .beta = beta}, {beta == 0 ? to_reals(site.input(0)) * 0.0 : site.input(0)});
}

void map_l2_norm(Site& site) { site.finish({.op = WEFT_OP_L2_NORM, .epsilon = kL2Epsilon}, {site.input(0)}); }

// The sum over neighbouring channels is an average over a padded image that is one pixel high.
void map_local_response_norm(Site& site) {
  const Options& options = site.options();
  const Value x = site.input(0);
  if (options.radius < 0) refuse("its radius is ", options.radius);
  const int64_t radius = std::min<int64_t>(options.radius, x.size(-1));
  const Value rows = reshape(unary(WEFT_OP_SQUARE, x), Integers{-1, 1, x.size(-1), 1});
  const uint32_t width = positive(2 * radius + 1, "window's size");
  const Value padded = pad(rows, {0, 0, radius, 0}, {0, 0, radius, 0});
  const Value mean = site.builder().node({.op = WEFT_OP_AVERAGE_POOLING_2D, .window = {.size = {1, width}}}, {padded});
  const Value base = reshape(mean, shape_of(x)) * (double{options.alpha} * width) + options.bias;
  site.set_output(0, x * model::binary(WEFT_OP_POWER, base, -options.beta));
}

// Each element counts the boundaries that are not above it.
void map_bucketize(Site& site) {
  const std::vector<float>& boundaries = site.options().boundaries;
  if (!std::ranges::is_sorted(boundaries)) refuse("its boundaries are not sorted");
  const Value limits = site.builder().constant(WEFT_F32, {1, {boundaries.size()}}, boundaries);
  const Value passed = logical_not(less(expand_dims(to_reals(site.input(0)), {-1}), limits));
  site.set_output(0, reduce(WEFT_OP_REDUCE_SUM, cast(passed, WEFT_I32), {-1}));
}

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
    {Builtin::DEQUANTIZE, 10, map_same_values},
    {Builtin::DENSIFY, 1, map_same_values},
    {Builtin::FAKE_QUANT, 2, map_fake_quant},
    {Builtin::BITCAST, 1, map_directly, WEFT_OP_BITCAST},
    {Builtin::BUCKETIZE, 1, map_bucketize},
    {Builtin::CAST, 10, map_cast},
    {Builtin::RELU, 3, map_relu},
    {Builtin::RELU6, 3, map_relu},
    {Builtin::RELU_0_TO_1, 1, map_relu},
    {Builtin::RELU_N1_TO_1, 1, map_relu},
    {Builtin::LEAKY_RELU, 2, map_leaky_relu},
    {Builtin::GELU, 3, map_gelu},

    {Builtin::ADD, 6, map_directly, WEFT_OP_ADD},
    {Builtin::SUB, 5, map_directly, WEFT_OP_SUBTRACT},
    {Builtin::MUL, 8, map_multiply, WEFT_OP_MULTIPLY},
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
    {Builtin::FLOOR_MOD, 2, map_directly, WEFT_OP_FLOOR_MODULO},
    {Builtin::ATAN2, 1, map_directly, WEFT_OP_ATAN2},
    {Builtin::BITWISE_XOR, 1, map_directly, WEFT_OP_BITWISE_XOR},
    {Builtin::RIGHT_SHIFT, 1, map_right_shift},

    {Builtin::SUM, 2, map_reduction, WEFT_OP_REDUCE_SUM},
    {Builtin::MEAN, 3, map_reduction, WEFT_OP_REDUCE_MEAN},
    {Builtin::REDUCE_PROD, 2, map_reduction, WEFT_OP_REDUCE_PRODUCT},
    {Builtin::REDUCE_MIN, 3, map_reduction, WEFT_OP_REDUCE_MIN},
    {Builtin::REDUCE_MAX, 3, map_reduction, WEFT_OP_REDUCE_MAX},
    {Builtin::REDUCE_ANY, 1, map_reduction, WEFT_OP_REDUCE_MAX},
    {Builtin::REDUCE_ALL, 1, map_reduction, WEFT_OP_REDUCE_MIN},
    {Builtin::ARG_MIN, 3, map_arg_extreme, WEFT_OP_ARG_MIN},
    {Builtin::ARG_MAX, 3, map_arg_extreme, WEFT_OP_ARG_MAX},
    {Builtin::SOFTMAX, 4, map_softmax},
    {Builtin::LOG_SOFTMAX, 2, map_directly, WEFT_OP_LOG_SOFTMAX},
    {Builtin::L2_NORMALIZATION, 2, map_l2_norm},
    {Builtin::LOCAL_RESPONSE_NORMALIZATION, 1, map_local_response_norm},
    {Builtin::CUMSUM, 1, map_cumulative_sum},
};

}  // namespace

std::span<const Rule> arithmetic_rules() { return kArithmeticRules; }

}  // namespace weft::tflite
