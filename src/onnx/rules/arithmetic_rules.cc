// Operators that work element by element.
#include <cmath>

#include "onnx/rules/helpers.h"
#include "onnx/rules/rules.h"
#include "onnx/tensors.h"

namespace weft::onnx {
namespace {

void apply_unary(const Operation& op) { op.finish(unary(op.op(), op.input(0))); }
void apply_binary(const Operation& op) { op.finish(binary(op.op(), op.input(0), op.input(1))); }

Value fold_inputs(const Operation& op, weft_op combine) {
  const Values inputs = op.inputs();
  Value result = inputs[0];
  for (const Value x : std::span(inputs).subspan(1)) result = binary(combine, result, x);
  return result;
}

void apply_to_all(const Operation& op) { op.finish(fold_inputs(op, op.op())); }
void mean_of_inputs(const Operation& op) {
  op.finish(fold_inputs(op, WEFT_OP_ADD) / static_cast<double>(op.input_count()));
}

// The exponent may have another type than the base, whose type the result has.
void power(const Operation& op) {
  const Value base = op.input(0), exponent = op.input(1);
  if (!is_float(base.type()) && !is_float(exponent.type())) {
    return op.finish(binary(WEFT_OP_POWER, base, cast(exponent, base.type())));
  }
  const auto real = [](Value x) { return is_float(x.type()) ? x : cast(x, WEFT_F32); };
  const Value result = binary(WEFT_OP_POWER, real(base), real(exponent));
  op.finish(is_float(base.type()) ? result : cast(result, base.type()));
}

void modulo(const Operation& op) {
  op.finish(binary(op.flag("fmod") ? WEFT_OP_REMAINDER : WEFT_OP_FLOOR_MODULO, op.input(0), op.input(1)));
}

void bit_shift(const Operation& op) {
  if (!op.has("direction")) invalid("it lacks the attribute direction");
  const auto shift = op.choice<weft_op>("direction", {{"LEFT", WEFT_OP_SHIFT_LEFT}, {"RIGHT", WEFT_OP_SHIFT_RIGHT}});
  op.finish(binary(shift, op.input(0), op.input(1)));
}

void where(const Operation& op) { op.finish(select(op.input(0), op.input(1), op.input(2))); }
void reciprocal(const Operation& op) { op.finish(1 / op.input(0)); }
void expm1_rule(const Operation& op) { op.finish(exp_minus_one(op.input(0))); }
void is_nan(const Operation& op) { op.finish(not_equal(op.input(0), op.input(0))); }

// 1 + x is rounded, so the logarithm is scaled by how much of x it kept.
void log1p_rule(const Operation& op) {
  const Value x = op.input(0), sum = x + 1, kept = sum - 1, logarithm = unary(WEFT_OP_LOG, sum);
  op.finish(select(equal(kept, 0), x, select(equal(kept, x), logarithm, logarithm * (x / kept))));
}

void is_infinite(const Operation& op) {
  const Value x = op.input(0);
  // Nothing equals NaN.
  const Value above = equal(x, op.flag("detect_positive", true) ? INFINITY : NAN);
  const Value below = equal(x, op.flag("detect_negative", true) ? -INFINITY : NAN);
  op.finish(logical_or(above, below));
}

// ---- Types

Value cast_as_onnx(Value x, weft_type type) {
  if (x.type() == type) return x;
  if (is_float(x.type()) && is_float(type)) return convert(x, type);
  if (x.encoding().quantization.scale != 0) x = convert(x, WEFT_F32);  // Integers of under 8 bits.
  return x.builder().node({.op = WEFT_OP_CAST, .wrap = true}, {x}, type);
}

void cast_to(const Operation& op) { op.finish(cast_as_onnx(op.input(0), require_type(op.integer("to")))); }
void cast_like(const Operation& op) { op.finish(cast_as_onnx(op.input(0), op.input(1).type())); }

void bit_cast(const Operation& op) {
  const weft_type type = require_type(op.integer("to"));
  const Value x = op.input(0);
  if (byte_size(type, {}) != byte_size(x.type(), {})) {
    refuse("it reads ", x.type(), " as ", type, ", which has another width");
  }
  op.finish(op.builder().node({.op = WEFT_OP_BITCAST}, {x}, type));
}

// ---- Activations

Value rectify(Value x) { return is_float(x.type()) ? clamp(x, 0, INFINITY) : maximum(x, 0); }
void relu(const Operation& op) { op.finish(rectify(op.input(0))); }

void clip(const Operation& op) {
  Value x = op.input(0);
  const auto bound = [&](const char* name, size_t i) {
    return op.has(name) ? op.builder().scalar(op.real(name)) : op.has_input(i) ? as_scalar(op.input(i)) : Value();
  };
  const Value low = bound("min", 1), high = bound("max", 2);
  const auto is_fixed = [](Value value) { return !value || value.is_constant(); };
  if (is_float(x.type()) && is_fixed(low) && is_fixed(high)) {
    const float least = low ? low.real() : -INFINITY, most = high ? high.real() : INFINITY;
    if (least <= most) return op.finish(clamp(x, least, most));
  }
  if (low) x = maximum(x, low);
  op.finish(high ? minimum(x, high) : x);
}

void leaky_relu(const Operation& op) {
  op.finish(op.builder().node({.op = WEFT_OP_LEAKY_RELU, .alpha = op.real("alpha", 0.01F)}, {op.input(0)}));
}

void parametric_relu(const Operation& op) {
  const Value x = op.input(0), slope = op.input(1);
  op.finish(is_float(x.type()) ? binary(WEFT_OP_PRELU, x, slope) : select(less(x, 0), x * slope, x));
}

Value exponential_linear(Value x, float alpha) {
  return alpha == 0 ? rectify(x) : x.builder().node({.op = WEFT_OP_ELU, .alpha = alpha}, {x});
}

void elu(const Operation& op) { op.finish(exponential_linear(op.input(0), op.real("alpha", 1))); }

void selu(const Operation& op) {
  constexpr float kAlpha = 1.67326319217681884765625F, kGamma = 1.05070102214813232421875F;
  op.finish(exponential_linear(op.input(0), op.real("alpha", kAlpha)) * op.real("gamma", kGamma));
}

void celu(const Operation& op) {
  const Value x = op.input(0);
  const float alpha = op.real("alpha", 1);
  op.finish(rectify(x) + minimum(exp_minus_one(x / alpha) * alpha, 0));
}

void hard_sigmoid(const Operation& op) {
  op.finish(clamp(op.input(0) * op.real("alpha", 0.2F) + op.real("beta", 0.5F), 0, 1));
}

void thresholded_relu(const Operation& op) {
  op.finish(select(greater(op.input(0), op.real("alpha", 1)), op.input(0), 0));
}

void softsign(const Operation& op) { op.finish(op.input(0) / (unary(WEFT_OP_ABS, op.input(0)) + 1)); }
void mish(const Operation& op) { op.finish(op.input(0) * unary(WEFT_OP_TANH, unary(WEFT_OP_SOFTPLUS, op.input(0)))); }

void shrink(const Operation& op) {
  const Value given = op.input(0), x = cast(given, WEFT_F32);
  const float bias = op.real("bias", 0), threshold = op.real("lambd", 0.5F);
  const Value shrunk = select(less(x, -threshold), x + bias, select(greater(x, threshold), x - bias, 0));
  op.finish(is_float(given.type()) ? shrunk : cast(shrunk, given.type()));
}

Value gelu_of(const Operation& op) {
  return unary(op.choice<weft_op>("approximate", {{"none", WEFT_OP_GELU}, {"tanh", WEFT_OP_GELU_TANH}}), op.input(0));
}

Value swish_of(const Operation& op) {
  const Value x = op.input(0);
  const float alpha = op.real("alpha", 1);
  return alpha == 1 ? unary(WEFT_OP_SILU, x) : x * unary(WEFT_OP_SIGMOID, x * alpha);
}

void gelu(const Operation& op) { op.finish(gelu_of(op)); }
void swish(const Operation& op) { op.finish(swish_of(op)); }
void gelu_gate(const Operation& op) { op.finish(gelu_of(op) * op.input(1)); }
void swish_gate(const Operation& op) { op.finish(swish_of(op) * op.input(1)); }

constexpr Rule kArithmeticRules[] = {
    {"Abs", apply_unary, "", WEFT_OP_ABS},
    {"Neg", apply_unary, "", WEFT_OP_NEGATE},
    {"Sqrt", apply_unary, "", WEFT_OP_SQRT},
    {"Floor", apply_unary, "", WEFT_OP_FLOOR},
    {"Ceil", apply_unary, "", WEFT_OP_CEIL},
    {"Round", apply_unary, "", WEFT_OP_ROUND},
    {"Sign", apply_unary, "", WEFT_OP_SIGN},
    {"Exp", apply_unary, "", WEFT_OP_EXP},
    {"Log", apply_unary, "", WEFT_OP_LOG},
    {"Sin", apply_unary, "", WEFT_OP_SIN},
    {"Cos", apply_unary, "", WEFT_OP_COS},
    {"Tan", apply_unary, "", WEFT_OP_TAN},
    {"Asin", apply_unary, "", WEFT_OP_ASIN},
    {"Acos", apply_unary, "", WEFT_OP_ACOS},
    {"Atan", apply_unary, "", WEFT_OP_ATAN},
    {"Sinh", apply_unary, "", WEFT_OP_SINH},
    {"Cosh", apply_unary, "", WEFT_OP_COSH},
    {"Tanh", apply_unary, "", WEFT_OP_TANH},
    {"Asinh", apply_unary, "", WEFT_OP_ASINH},
    {"Acosh", apply_unary, "", WEFT_OP_ACOSH},
    {"Atanh", apply_unary, "", WEFT_OP_ATANH},
    {"Erf", apply_unary, "", WEFT_OP_ERF},
    {"Sigmoid", apply_unary, "", WEFT_OP_SIGMOID},
    {"Softplus", apply_unary, "", WEFT_OP_SOFTPLUS},
    {"HardSwish", apply_unary, "", WEFT_OP_HARD_SWISH},
    {"Not", apply_unary, "", WEFT_OP_LOGICAL_NOT},
    {"BitwiseNot", apply_unary, "", WEFT_OP_BITWISE_NOT},
    {"Add", apply_binary, "", WEFT_OP_ADD},
    {"Sub", apply_binary, "", WEFT_OP_SUBTRACT},
    {"Mul", apply_binary, "", WEFT_OP_MULTIPLY},
    {"Div", apply_binary, "", WEFT_OP_DIVIDE},
    {"Equal", apply_binary, "", WEFT_OP_EQUAL},
    {"Less", apply_binary, "", WEFT_OP_LESS},
    {"LessOrEqual", apply_binary, "", WEFT_OP_LESS_EQUAL},
    {"Greater", apply_binary, "", WEFT_OP_GREATER},
    {"GreaterOrEqual", apply_binary, "", WEFT_OP_GREATER_EQUAL},
    {"And", apply_binary, "", WEFT_OP_LOGICAL_AND},
    {"Or", apply_binary, "", WEFT_OP_LOGICAL_OR},
    {"Xor", apply_binary, "", WEFT_OP_NOT_EQUAL},
    {"BitwiseAnd", apply_binary, "", WEFT_OP_BITWISE_AND},
    {"BitwiseOr", apply_binary, "", WEFT_OP_BITWISE_OR},
    {"BitwiseXor", apply_binary, "", WEFT_OP_BITWISE_XOR},
    {"Sum", apply_to_all, "", WEFT_OP_ADD},
    {"Min", apply_to_all, "", WEFT_OP_MINIMUM},
    {"Max", apply_to_all, "", WEFT_OP_MAXIMUM},
    {"Mean", mean_of_inputs},
    {"Pow", power},
    {"Mod", modulo, "fmod"},
    {"BitShift", bit_shift, "direction"},
    {"Where", where},
    {"Reciprocal", reciprocal},
    {"Expm1", expm1_rule},
    {"Log1p", log1p_rule},
    {"IsNaN", is_nan},
    {"IsInf", is_infinite, "detect_negative detect_positive"},
    {"Cast", cast_to, "to saturate round_mode"},
    {"CastLike", cast_like, "saturate round_mode"},
    {"BitCast", bit_cast, "to"},
    {"Relu", relu},
    {"Clip", clip, "min max"},
    {"LeakyRelu", leaky_relu, "alpha"},
    {"PRelu", parametric_relu},
    {"Elu", elu, "alpha"},
    {"Selu", selu, "alpha gamma"},
    {"Celu", celu, "alpha"},
    {"HardSigmoid", hard_sigmoid, "alpha beta"},
    {"ThresholdedRelu", thresholded_relu, "alpha"},
    {"Softsign", softsign},
    {"Mish", mish},
    {"Shrink", shrink, "bias lambd"},
    {"Gelu", gelu, "approximate"},
    {"Swish", swish, "alpha"},
    {"GeGLU", gelu_gate, "approximate"},
    {"SwiGLU", swish_gate, "alpha"},
};

}  // namespace

std::span<const Rule> arithmetic_rules() { return kArithmeticRules; }

}  // namespace weft::onnx
