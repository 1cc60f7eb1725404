// The spellings of quantisation. A QLinear operator is its float operator between conversions, which the simplifier
// joins again.
#include "onnx/rules/codes.h"
#include "onnx/rules/layers.h"
#include "onnx/rules/rules.h"
#include "onnx/tensors.h"

namespace weft::onnx {
namespace {

// Input `i` is a scale, and the next its optional zero point.
Scaling scaling_at(const Operation& op, size_t i, int64_t axis = 1) {
  return {op.input(i), op.optional_input(i + 1), axis};
}

// Input `i` holds codes, and the next two their scaling.
Value real_input(const Operation& op, size_t i, int64_t axis = 1) {
  return dequantize(op.input(i), scaling_at(op, i + 1, axis));
}

// Without a zero point, the result has the type of input `like`.
void finish_codes(const Operation& op, Value y, size_t scale, size_t like = 0) {
  const weft_type type = op.input(op.has_input(scale + 1) ? scale + 1 : like).type();
  op.finish(quantize(y, scaling_at(op, scale), type));
}

Scaling scaling_of_conversion(const Operation& op) {
  return {op.input(1), op.optional_input(2), op.integer("axis", 1), op.integer("block_size", 0)};
}

void quantize_linear(const Operation& op) {
  const int64_t named = op.integer("output_dtype", 0);
  const weft_type type = op.has_input(2) ? op.input(2).type() : named != 0 ? require_type(named) : WEFT_U8;
  op.finish(quantize(op.input(0), scaling_of_conversion(op), type));
}

void dequantize_linear(const Operation& op) {
  if (const int64_t named = op.integer("output_dtype", 0)) require_type(named);
  op.finish(dequantize(op.input(0), scaling_of_conversion(op)));
}

void dynamic_quantize_linear(const Operation& op) {
  constexpr float kTopCode = 255;
  const Value x = op.input(0);
  const Integers axes = count_up(0, rank_of(x));
  const Value least = minimum(reduce(WEFT_OP_REDUCE_MIN, x, axes), 0),
              most = maximum(reduce(WEFT_OP_REDUCE_MAX, x, axes), 0);
  const Value scale = select(equal(least, most), 1, (most - least) / kTopCode);
  const Value zero_point = cast(unary(WEFT_OP_ROUND, -least / scale), WEFT_U8);
  op.set_outputs({quantize(x, {scale, zero_point}, WEFT_U8), scale, zero_point});
}

// ---- Exact integer products

// Codes with a scale of 1, and signed, which every product takes on both sides.
Value unit_codes(Value codes, Value zero_point, int64_t axis) {
  Builder& builder = codes.builder();
  if (codes.type() != WEFT_U8 && codes.type() != WEFT_I8) {
    invalid("it multiplies ", codes.type(), ", but needs 8-bit integers");
  }
  if (zero_point) zero_point = as_constant(zero_point);
  if (zero_point && zero_point.elements() > 1) {
    const Value ones = broadcast(builder.scalar(1), shape_of(zero_point));
    const Value scaled =
        zero_point.rank() == 1 ? with_scaling(as_constant(codes), {as_constant(ones), zero_point, axis}) : Value();
    if (!scaled) refuse("its zero points have shape ", zero_point.shape());
    return scaled;
  }
  constexpr int32_t kSignOffset = 128;
  const Value scaled = with_scaling(codes, {builder.scalar(1), zero_point});
  if (scaled.type() == WEFT_QI8) return scaled;
  return convert(scaled,
                 {WEFT_QI8, {.scale = 1, .zero_point = scaled.encoding().quantization.zero_point - kSignOffset}});
}

// product(a - zero point, b). A zero point that changes from run to run is taken out afterwards, times product(1, b).
template <class Product>
void integer_product(const Operation& op, int64_t filter_axis, Product product) {
  const Value a = op.input(0), zero_point = op.optional_input(2);
  const Value b = unit_codes(op.input(1), op.optional_input(3), filter_axis);
  if (!zero_point || (zero_point.is_constant() && zero_point.elements() == 1)) {
    return op.finish(product(unit_codes(a, zero_point, 0), b));
  }
  const Value ones = broadcast(op.builder().scalar(1, WEFT_I8), shape_of(a));
  Value factor = cast(zero_point, WEFT_I32);
  if (factor.rank() == 1) factor = factor.size(0) == 1 ? as_scalar(factor) : expand_dims(factor, {1});
  op.finish(product(unit_codes(a, {}, 0), b) - product(unit_codes(ones, {}, 0), b) * factor);
}

void mat_mul_integer(const Operation& op) {
  integer_product(op, -1, [](Value a, Value b) { return multiply_matrices(a, b, WEFT_I32); });
}

void conv_integer(const Operation& op) {
  if (op.has_input(2) && op.input(2).elements() != 1) invalid("its input has several zero points");
  integer_product(op, 0, [&](Value x, Value filter) { return convolve(op, x, filter, {}, WEFT_I32); });
}

// ---- Float inputs on quantised weights

// DynamicQuantizeLinear defines one scale and zero point for the whole tensor.
constexpr bool kOneInputRange = true;

// Inputs 1 to 3 are the filter and its scaling.
Value dynamic_filter(const Operation& op, int64_t axis) {
  const Scaling scaling{flattened(op.input(2)), op.optional_input(3), axis};
  const Value codes = with_scaling(op.input(1), scaling);
  return codes && codes.is_constant() ? codes : dequantize(op.input(1), scaling);
}

Value with_addend(const Operation& op, Value y, size_t i) { return op.has_input(i) ? y + op.input(i) : y; }

void dynamic_quantize_mat_mul(const Operation& op) {
  op.finish(with_addend(op, multiply_matrices(op.input(0), dynamic_filter(op, -1), WEFT_F32, kOneInputRange), 4));
}

void mat_mul_integer_to_float(const Operation& op) {
  const Value a = dequantize(op.input(0), {op.input(2), op.optional_input(4), -2});
  const Scaling scaling{op.input(3), op.optional_input(5), -1};
  const Value codes = with_scaling(op.input(1), scaling);
  op.finish(with_addend(
      op, multiply_matrices(a, codes && codes.is_constant() ? codes : dequantize(op.input(1), scaling)), 6));
}

// ---- QLinear operators

// An int32 bias counts in units of the product of the scales of inputs 0 and 3.
Value real_bias(const Operation& op, size_t i, float factor = 1) {
  if (!op.has_input(i)) return {};
  const Value scale = as_scalar(op.input(1)) * op.input(4);
  return dequantize(op.input(i), {factor == 1 ? scale : scale * factor, {}, -1});
}

void qlinear_conv(const Operation& op) {
  finish_codes(op, convolve(op, real_input(op, 0), real_input(op, 3, 0), real_bias(op, 8)), 6);
}

void qlinear_mat_mul(const Operation& op) {
  const Value y = multiply_matrices(real_input(op, 0, -2), real_input(op, 3, -1));
  op.finish(quantize(y, scaling_at(op, 6, -2), op.input(7).type()));
}

void quantized_gemm(const Operation& op) {
  const Value b = real_input(op, 3, op.flag("transB") ? 0 : 1);
  const Value y = general_product(op, real_input(op, 0), b, real_bias(op, 6, op.real("alpha", 1)));
  if (op.has_input(7)) return finish_codes(op, y, 7);
  op.finish(y);
}

void qlinear_binary(const Operation& op) { finish_codes(op, binary(op.op(), real_input(op, 0), real_input(op, 3)), 6); }

void qlinear_unary(const Operation& op) {
  finish_codes(op, op.builder().node({.op = op.op(), .alpha = op.real("alpha", 0.01F)}, {real_input(op, 0)}), 3);
}

void qlinear_softmax(const Operation& op) {
  const Value x = real_input(op, 0);
  const auto axis = static_cast<int64_t>(x.axis(op.integer("axis", -1)));
  const bool merges = op.integer("opset") < 13 && axis != rank_of(x) - 1;
  const Value y =
      op.builder().node({.op = WEFT_OP_SOFTMAX, .axes = {1, {axis}}}, {merges ? merge_axes(x, axis, rank_of(x)) : x});
  finish_codes(op, merges ? reshape(y, shape_of(x)) : y, 3);
}

void qlinear_average_pool(const Operation& op) {
  const Value x = real_input(op, 0);
  const bool is_last = op.flag("channels_last");
  const Value y = average_pool(is_last ? x : channels_last(x), sliding_of(op), op.flag("count_include_pad"));
  finish_codes(op, is_last ? y : channels_first(y), 3);
}

void qlinear_global_average_pool(const Operation& op) {
  const Value x = real_input(op, 0);
  const Integers axes = op.flag("channels_last") ? count_up(1, rank_of(x) - 1) : count_up(2, rank_of(x));
  finish_codes(op, reduce(WEFT_OP_REDUCE_MEAN, x, axes, true), 3);
}

void qlinear_concat(const Operation& op) {
  Values parts;
  for (size_t i = 2; i < op.input_count(); i += 3) parts.push_back(real_input(op, i));
  finish_codes(op, concatenate(parts, op.integer("axis")), 0, 2);
}

void qlinear_where(const Operation& op) {
  finish_codes(op, select(op.input(0), real_input(op, 1), real_input(op, 4)), 7, 1);
}

constexpr const char* kConvAttributes = "auto_pad dilations group kernel_shape pads strides";

constexpr Rule kQuantizationRules[] = {
    {"QuantizeLinear", quantize_linear, "axis block_size output_dtype precision saturate"},
    {"DequantizeLinear", dequantize_linear, "axis block_size output_dtype"},
    {"DynamicQuantizeLinear", dynamic_quantize_linear},
    {"MatMulInteger", mat_mul_integer},
    {"ConvInteger", conv_integer, kConvAttributes},
    {"QLinearConv", qlinear_conv, kConvAttributes},
    {"QLinearMatMul", qlinear_mat_mul},
    {"com.microsoft.QuantizeLinear", quantize_linear, "axis"},
    {"com.microsoft.DequantizeLinear", dequantize_linear, "axis"},
    {"com.microsoft.DynamicQuantizeMatMul", dynamic_quantize_mat_mul},
    {"com.microsoft.MatMulIntegerToFloat", mat_mul_integer_to_float},
    {"com.microsoft.QGemm", quantized_gemm, "alpha transA transB"},
    {"com.microsoft.QLinearAdd", qlinear_binary, "", WEFT_OP_ADD},
    {"com.microsoft.QLinearMul", qlinear_binary, "", WEFT_OP_MULTIPLY},
    {"com.microsoft.QLinearSigmoid", qlinear_unary, "", WEFT_OP_SIGMOID},
    {"com.microsoft.QLinearLeakyRelu", qlinear_unary, "alpha", WEFT_OP_LEAKY_RELU},
    {"com.microsoft.QLinearSoftmax", qlinear_softmax, "axis opset"},
    {"com.microsoft.QLinearAveragePool", qlinear_average_pool,
     "auto_pad ceil_mode channels_last count_include_pad kernel_shape pads strides"},
    {"com.microsoft.QLinearGlobalAveragePool", qlinear_global_average_pool, "channels_last"},
    {"com.microsoft.QLinearConcat", qlinear_concat, "axis"},
    {"com.microsoft.QLinearWhere", qlinear_where},
};

}  // namespace

void dynamic_product(const Operation& op) {
  const bool convolves = op.node().op_type == "ConvInteger";
  const Value x = op.input(0), filter = dynamic_filter(op, convolves ? 0 : 1);
  op.finish(convolves ? convolve(op, x, filter, {}, WEFT_F32, kOneInputRange)
                      : multiply_matrices(x, filter, WEFT_F32, kOneInputRange));
}

std::span<const Rule> quantization_rules() { return kQuantizationRules; }

}  // namespace weft::onnx
