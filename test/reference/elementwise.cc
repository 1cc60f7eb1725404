#include <algorithm>
#include <cmath>
#include <numbers>

#include "reference/results.h"

namespace weft::test {
namespace {

int64_t saturated(double whole) {
  return std::isnan(whole) ? 0 : whole >= 0x1p63 ? INT64_MAX : static_cast<int64_t>(std::max(whole, -0x1p63));
}

// Steps from the zero point, by a division in fp32.
double float_steps(double real, const Tensor& y) { return std::nearbyint(static_cast<float>(real) / y.scale); }

double real_function(const weft_node& node, double x, double y) {
  switch (node.op) {
    case WEFT_OP_ABS: return std::abs(x);
    case WEFT_OP_NEGATE: return -x;
    case WEFT_OP_SQUARE: return x * x;
    case WEFT_OP_SQRT: return std::sqrt(x);
    case WEFT_OP_RSQRT: return 1 / std::sqrt(x);
    case WEFT_OP_FLOOR: return std::floor(x);
    case WEFT_OP_CEIL: return std::ceil(x);
    case WEFT_OP_ROUND: return std::nearbyint(x);
    case WEFT_OP_TRUNCATE: return std::trunc(x);
    case WEFT_OP_SIGN: return x > 0 ? 1 : x < 0 ? -1 : x;
    case WEFT_OP_EXP: return std::exp(x);
    case WEFT_OP_LOG: return std::log(x);
    case WEFT_OP_SIN: return std::sin(x);
    case WEFT_OP_COS: return std::cos(x);
    case WEFT_OP_TANH: return std::tanh(x);
    case WEFT_OP_SIGMOID: return 1 / (1 + std::exp(-x));
    case WEFT_OP_ELU: return x < 0 ? (node.alpha == 0 ? 1 : node.alpha) * std::expm1(x) : x;
    case WEFT_OP_LEAKY_RELU: return x < 0 ? x * node.alpha : x;
    case WEFT_OP_GELU: return x < -100 ? 0 : 0.5 * x * (1 + std::erf(x / std::sqrt(2.0)));
    case WEFT_OP_GELU_TANH:
      return 0.5 * x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * std::pow(x, 3))));
    case WEFT_OP_SILU: return x / (1 + std::exp(-x));
    case WEFT_OP_HARD_SWISH: return x * std::clamp(x + 3, 0.0, 6.0) / 6;
    case WEFT_OP_LOGICAL_NOT: return x == 0;
    case WEFT_OP_ADD: return x + y;
    case WEFT_OP_SUBTRACT: return x - y;
    case WEFT_OP_MULTIPLY: return x * y;
    case WEFT_OP_DIVIDE: return x / y;
    case WEFT_OP_MINIMUM: return std::isnan(y) ? y : std::min(x, y);
    case WEFT_OP_MAXIMUM: return std::isnan(y) ? y : std::max(x, y);
    case WEFT_OP_SQUARED_DIFFERENCE: return std::pow(double{static_cast<float>(x - y)}, 2);
    case WEFT_OP_POWER: return std::pow(x, y);
    case WEFT_OP_COPY_SIGN: return std::copysign(x, y);
    case WEFT_OP_FLOOR_DIVIDE: return std::floor(x / y);
    case WEFT_OP_REMAINDER: return std::fmod(x, y);
    case WEFT_OP_FLOOR_MODULO: return std::fmod(x, y) * y < 0 ? std::fmod(x, y) + y : std::fmod(x, y);
    case WEFT_OP_ATAN2: return std::atan2(x, y);
    case WEFT_OP_SOFTPLUS: return x > 100 ? x : std::log1p(std::exp(x));
    case WEFT_OP_ERF: return std::erf(x);
    case WEFT_OP_TAN: return std::tan(x);
    case WEFT_OP_ASIN: return std::asin(x);
    case WEFT_OP_ACOS: return std::acos(x);
    case WEFT_OP_ATAN: return std::atan(x);
    case WEFT_OP_SINH: return std::sinh(x);
    case WEFT_OP_COSH: return std::cosh(x);
    case WEFT_OP_ASINH: return std::asinh(x);
    case WEFT_OP_ACOSH: return std::acosh(x);
    case WEFT_OP_ATANH: return std::atanh(x);
    case WEFT_OP_PRELU: return x < 0 ? x * y : x;
    case WEFT_OP_EQUAL: return x == y;
    case WEFT_OP_NOT_EQUAL: return x != y;
    case WEFT_OP_LESS: return x < y;
    case WEFT_OP_LESS_EQUAL: return x <= y;
    case WEFT_OP_GREATER: return x > y;
    case WEFT_OP_GREATER_EQUAL: return x >= y;
    case WEFT_OP_LOGICAL_AND: return x != 0 && y != 0;
    case WEFT_OP_LOGICAL_OR: return x != 0 || y != 0;
    default: return x;
  }
}

// Modulo 2^64.
uint64_t whole_function(const weft_node& node, int64_t x, int64_t y) {
  const uint64_t p = x, q = y;
  switch (node.op) {
    case WEFT_OP_ABS: return x < 0 ? -p : p;
    case WEFT_OP_NEGATE: return -p;
    case WEFT_OP_SQUARE: return p * p;
    case WEFT_OP_SIGN: return x > 0 ? 1 : x < 0 ? -1 : 0;
    case WEFT_OP_CLAMP: return p;
    case WEFT_OP_ADD: return p + q;
    case WEFT_OP_SUBTRACT: return p - q;
    case WEFT_OP_MULTIPLY: return p * q;
    case WEFT_OP_DIVIDE:
    case WEFT_OP_FLOOR_DIVIDE: {
      if (y == 0) return 0;
      const uint64_t dividend = x < 0 ? -p : p, divisor = y < 0 ? -q : q, quotient = dividend / divisor;
      if ((x < 0) == (y < 0)) return quotient;
      return -quotient - (node.op == WEFT_OP_FLOOR_DIVIDE && dividend % divisor != 0);
    }
    case WEFT_OP_REMAINDER: return y == 0 ? 0 : p - whole_function({.op = WEFT_OP_DIVIDE}, x, y) * q;
    case WEFT_OP_FLOOR_MODULO: return y == 0 ? 0 : p - whole_function({.op = WEFT_OP_FLOOR_DIVIDE}, x, y) * q;
    case WEFT_OP_BITWISE_NOT: return ~p;
    case WEFT_OP_BITWISE_AND: return p & q;
    case WEFT_OP_BITWISE_OR: return p | q;
    case WEFT_OP_BITWISE_XOR: return p ^ q;
    case WEFT_OP_SHIFT_LEFT:
    case WEFT_OP_SHIFT_RIGHT: {
      const weft_node step{.op = node.op == WEFT_OP_SHIFT_LEFT ? WEFT_OP_MULTIPLY : WEFT_OP_FLOOR_DIVIDE};
      for (uint64_t i = 0; i < std::min<uint64_t>(q, 64); ++i) x = static_cast<int64_t>(whole_function(step, x, 2));
      return x;
    }
    case WEFT_OP_MINIMUM: return std::min(x, y);
    case WEFT_OP_MAXIMUM: return std::max(x, y);
    case WEFT_OP_SQUARED_DIFFERENCE: return (p - q) * (p - q);
    case WEFT_OP_POWER: {
      uint64_t power = 1;
      for (uint64_t i = 0; i < (y < 0 ? -q : q); ++i) power *= p;
      return y < 0 && x != 1 && x != -1 ? 0 : power;
    }
    default: return static_cast<int>(real_function(node, x < y ? -1 : x > y, 0));
  }
}

// The steps of a quantised binary result, with each rounding that the rule has.
double binary_steps(const weft_node& node, const Tensor& a, size_t i, const Tensor& b, size_t k, const Tensor& y) {
  const bool is_exact = node.op == WEFT_OP_ADD || node.op == WEFT_OP_SUBTRACT || node.op == WEFT_OP_MULTIPLY;
  if (!is_exact || a.type != y.type || b.type != y.type) {
    return float_steps(real_function(node, static_cast<float>(a.get(i)), static_cast<float>(b.get(k))), y);
  }
  const auto p = static_cast<float>(a.code(i) - a.zero_point), q = static_cast<float>(b.code(k) - b.zero_point);
  if (node.op == WEFT_OP_MULTIPLY) return std::nearbyint(p * q * static_cast<float>(1.0 * a.scale * b.scale / y.scale));
  return std::nearbyint(p * (a.scale / y.scale) + (node.op == WEFT_OP_ADD ? q : -q) * (b.scale / y.scale));
}

void elementwise_reference(const Evaluation& e) {
  const Tensor &a = e.input(0), &b = e.input(e.inputs.size() - 1);
  Tensor& y = e.output().resize(broadcast_dims(a.dims, b.dims));
  for (size_t n = 0, size = y.size(); n < size; ++n) {
    const Dims index = a.dims == b.dims ? Dims{} : y.index(n);
    const size_t i = index.empty() ? n : a.broadcast_offset(index), k = index.empty() ? n : b.broadcast_offset(index);
    if (a.is_integer()) {
      set_whole_result(e, n, wrapped(whole_function(e.node, a.code(i), b.code(k)), a.type));
    } else if (e.inputs.size() == 1) {
      set_result(e, n, real_function(e.node, a.get(i), 0));
    } else if (y.is_quantized()) {
      set_result(e, n, binary_steps(e.node, a, i, b, k, y) * y.scale);
    } else {
      set_result(e, n, real_function(e.node, static_cast<float>(a.get(i)), static_cast<float>(b.get(k))));
    }
  }
}

void convert_element(const Evaluation& e, const Tensor& x, size_t i, size_t n) {
  const Tensor& y = e.output();
  const bool both_codes = x.element_bytes() == 1 && !shares_bytes(x.type) && x.type != WEFT_BOOL && x.scales.empty() &&
                          y.element_bytes() == 1;
  const double real = both_codes ? x.get(i) : static_cast<float>(x.get(i));
  if (y.is_float()) return set_result(e, n, real);
  if (y.is_quantized()) return set_result(e, n, both_codes ? real : float_steps(real, y) * y.scale);
  if (x.is_integer() && y.is_integer() && e.node.op == WEFT_OP_CAST && e.node.wrap) {
    return set_whole_result(e, n, wrapped(x.code(i), y.type));
  }
  if (!x.is_float() && !x.is_quantized()) return set_whole_result(e, n, x.code(i));
  if (y.type == WEFT_BOOL) return set_whole_result(e, n, real != 0);
  set_whole_result(e, n, saturated(e.node.op == WEFT_OP_CAST ? std::trunc(real) : std::nearbyint(real)));
}

Tensor plain_codes(Tensor tensor) {
  if (!tensor.is_quantized()) return tensor;
  const size_t size = tensor.element_bytes();
  const weft_type type = size == 4 ? WEFT_I32 : size == 2 ? WEFT_I16 : tensor.type == WEFT_QI8 ? WEFT_I8 : WEFT_U8;
  return {.type = type, .dims = tensor.dims, .bytes = tensor.bytes};
}

void convert_reference(const Evaluation& e) {
  const bool cast = e.node.op == WEFT_OP_CAST;
  const Tensor x = cast ? plain_codes(e.input(0)) : e.input(0);
  Tensor y = e.output().resize(x.dims);
  if (cast) y = plain_codes(y);
  const Evaluation plain{e.node, {&x}, {&y}};
  for (size_t i = 0, size = y.size(); i < size; ++i) convert_element(plain, x, i, i);
  e.output().bytes = y.bytes;
}

void select_reference(const Evaluation& e) {
  const Tensor& condition = e.input(0);
  const Tensor& y = e.output().resize(broadcast_dims(condition.dims, broadcast_dims(e.input(1).dims, e.input(2).dims)));
  for (size_t n = 0, size = y.size(); n < size; ++n) {
    const Dims index = y.index(n);
    const Tensor& chosen = e.input(condition.code(condition.broadcast_offset(index)) ? 1 : 2);
    const size_t i = chosen.broadcast_offset(index);
    // Wide codes would lose bits on their way through fp32.
    const bool same_codes =
        y.is_quantized() && chosen.type == y.type && chosen.scale == y.scale && chosen.zero_point == y.zero_point;
    if (same_codes && !e.node.bounds.enabled) {
      e.output().set_code(n, chosen.code(i));
    } else {
      convert_element(e, chosen, i, n);
    }
  }
}

// Each of the two families has a hundred numbers.
bool register_elementwise_references() {
  for (int op = WEFT_OP_ABS; op < WEFT_OP_ADD + 100; ++op) {
    const bool has_its_own = op == WEFT_OP_CONVERT || op == WEFT_OP_CAST || op == WEFT_OP_SELECT;
    if (!has_its_own) (void)ReferenceFor({weft_op(op)}, elementwise_reference);
  }
  return true;
}

[[maybe_unused]] const bool kElementwiseReferences = register_elementwise_references();
const ReferenceFor kConvertReference({WEFT_OP_CONVERT, WEFT_OP_CAST}, convert_reference);
const ReferenceFor kSelectReference({WEFT_OP_SELECT}, select_reference);

}  // namespace

void set_result(const Evaluation& e, size_t i, double real) {
  Tensor& y = e.output();
  if (!y.is_quantized()) return y.set(i, e.bound(real));
  y.set(i, real);
  if (!e.node.bounds.enabled) return;
  const auto steps = static_cast<double>(y.code(i) - y.zero_point);
  y.set(i, std::clamp(steps, float_steps(e.node.bounds.min, y), float_steps(e.node.bounds.max, y)) * y.scale);
}

void set_whole_result(const Evaluation& e, size_t i, int64_t whole) {
  const weft_bounds& bounds = e.node.bounds;
  if (bounds.enabled) {
    whole = std::clamp(whole, saturated(std::nearbyint(bounds.min)), saturated(std::nearbyint(bounds.max)));
  }
  e.output().set_code(i, whole);
}

int64_t wrapped(uint64_t number, weft_type type) {
  switch (type) {
    case WEFT_I8: return static_cast<int8_t>(number);
    case WEFT_U8: return static_cast<uint8_t>(number);
    case WEFT_I16: return static_cast<int16_t>(number);
    case WEFT_I32: return static_cast<int32_t>(number);
    default: return static_cast<int64_t>(number);
  }
}

}  // namespace weft::test
