#include "ukernels/unary.h"

#include "ukernels/simd/map.h"
#include "ukernels/simd/math.h"

namespace weft {
namespace {

[[gnu::noinline]] void clamp_block(const ElementwiseBlock& block, const ElementwiseParams& params) {
  const Floats min = splat(params.min), max = splat(params.max);
  map_unary<kLight, float, float>(block, [&](Floats x) WEFT_INLINE_LAMBDA { return clamp(x, min, max); });
}

// Bounds on another unary operation are rare, so they get a pass of their own.
[[gnu::noinline]] void bound_output(const ElementwiseBlock& block, const ElementwiseParams& params) {
  if (params.min == -kInfinity && params.max == kInfinity) return;
  clamp_block({block.rows, block.columns, {{block.output, block.output_stride}}, block.output, block.output_stride},
              params);
}

template <Floats (*kFunction)(Floats), size_t kVectors = kRare>
void unary(const ElementwiseBlock& block, const ElementwiseParams& params) {
  map_unary<kVectors, float, float>(block, [](Floats x) WEFT_INLINE_LAMBDA { return kFunction(x); });
  bound_output(block, params);
}

template <Floats (*kFunction)(Floats, Floats), size_t kVectors = kRare>
void unary_with_alpha(const ElementwiseBlock& block, const ElementwiseParams& params) {
  const Floats alpha = splat(params.alpha);
  map_unary<kVectors, float, float>(block, [&](Floats x) WEFT_INLINE_LAMBDA { return kFunction(x, alpha); });
  bound_output(block, params);
}

WEFT_INLINE Floats negate(Floats x) { return -x; }
WEFT_INLINE Floats square(Floats x) { return x * x; }
WEFT_INLINE Floats reciprocal_root(Floats x) { return 1 / square_root(x); }
WEFT_INLINE Floats round_up(Floats x) { return -round_down(-x); }
WEFT_INLINE Floats sign(Floats x) { return x > 0 ? splat(1.0F) : x < 0 ? splat(-1.0F) : x; }
WEFT_INLINE Floats leaky_relu(Floats x, Floats slope) { return x < 0 ? x * slope : x; }

WEFT_INLINE Floats elu(Floats x, Floats alpha) {
  return x < 0 ? alpha * exponential_minus_one(clamp(x, splat(-20.0F), Floats{})) : x;
}

WEFT_INLINE Floats hard_swish(Floats x) {
  return x * clamp(multiply_add(x, splat(1.0F / 6), splat(0.5F)), Floats{}, splat(1.0F));
}

WEFT_INLINE Floats hyperbolic_tangent(Floats x) {
  const Floats e = exponential_minus_one(2 * at_most(absolute(x), splat(9.5F)));
  return flip_sign(e / (e + 2), x);
}

// 1 + e^-x. It is infinite below -88.4, so that dividing by it gives exactly 0.
WEFT_INLINE Floats sigmoid_divisor(Floats x) {
  const SplitExponent split = split_exponent(clamp(x, splat(-88.7F), splat(kExponentLimit)), -kLog2E);
  return multiply_add(fractional_power(split.fraction), split.power, splat(1.0F));
}

WEFT_INLINE Floats sigmoid(Floats x) { return 1 / sigmoid_divisor(x); }
WEFT_INLINE Floats silu(Floats x) { return x / sigmoid_divisor(x); }
WEFT_INLINE Floats gelu_tanh(Floats x) {
  return x / sigmoid_divisor(x * polynomial(x * x, 0.0713548163F, 1.59576912F));
}

// GELU(x) = max(x, 0) - a * P(-a), where a = |x| and P is the normal distribution function. The eighth root of P(-a)
// is smooth enough for a short minimax polynomial, so there is no exponential and no division.
WEFT_INLINE Floats gelu(Floats x) {
  const Floats a = at_most(absolute(x), splat(6.0F));
  const Floats root =
      polynomial(a, -0.000190948209F, 0.0019398171F, -0.00110918749F, -0.0317194015F, -0.0914929658F, 0.917004049F);
  return multiply_add(-a, square(square(square(root))), at_least(x, Floats{}));
}

// sin(x), or cos(x) as sin(x + pi / 2).
template <bool kCosine>
WEFT_INLINE Floats sine(Floats x) {
  // Pi in two parts. A number of up to 22 bits times the first is exact.
  constexpr double kPiHigh = 0x1.921FB54p1, kPiLow = 0x1.10B4611A62633p-29;
  constexpr float kShift = kCosine ? 0.5F : 0;
  const Floats turns = round_even(x * 0.318309886F + kShift);
  const Doubles multiple = __builtin_convertvector(turns - kShift, Doubles);
  const Floats r =
      __builtin_convertvector(__builtin_convertvector(x, Doubles) - multiple * kPiHigh - multiple * kPiLow, Floats);
  const Floats series = polynomial(r * r, 2.60386787e-06F, -0.000198087801F, 0.0083330553F, -0.166666597F);
  const auto odd = bits_as<Floats>(bits_as<Uints>(round_to_ints(turns)) << 31);
  // Past this size, `turns` is too coarse to keep r within the polynomial's range.
  return patch_lanes(flip_sign(multiply_add(r * r * r, series, r), odd), absolute(x) > 0x1p17F,
                     [&](size_t i) { return kCosine ? __builtin_cosf(x[i]) : __builtin_sinf(x[i]); });
}

void look_up_block(const ElementwiseBlock& given, const ElementwiseParams& params) {
  const ElementwiseBlock block = given;
  const auto* table = static_cast<const uint8_t*>(params.data);
  for (size_t row = 0; row < block.rows; ++row) {
    const uint8_t* x = advance<uint8_t>(block.inputs[0].data, row * block.inputs[0].row_stride);
    uint8_t* y = advance<uint8_t>(block.output, row * block.output_stride);
    size_t i = 0;
    for (; i + kVectorBytes <= block.columns; i += kVectorBytes) store(y + i, look_up(table, load_as<Bytes>(x + i)));
    for (i = opaque(i); i + 4 <= block.columns; i += 4) {
      WEFT_UNROLL
      for (size_t k = 0; k < 4; ++k) y[i + k] = table[x[i + k]];
    }
    for (i = opaque(i); i < block.columns; ++i) y[i] = table[x[i]];
  }
}

}  // namespace

extern const UnaryKernels WEFT_EXPORTED(unary) = {
    .clamp = clamp_block,
    .abs = unary<absolute, kHeavy>,
    .negate = unary<negate, kHeavy>,
    .square = unary<square, kHeavy>,
    .sqrt = unary<square_root>,
    .rsqrt = unary<reciprocal_root>,
    .floor = unary<round_down>,
    .ceil = unary<round_up>,
    .round = unary<round_even>,
    .truncate = unary<round_to_zero>,
    .sign = unary<sign>,
    .exp = unary<precise_exponential>,
    .log = unary<logarithm>,
    .sin = unary<sine<false>>,
    .cos = unary<sine<true>>,
    .tanh = unary<hyperbolic_tangent>,
    .sigmoid = unary<sigmoid, kHeavy>,
    .elu = unary_with_alpha<elu>,
    .leaky_relu = unary_with_alpha<leaky_relu, kLight>,
    .gelu = unary<gelu, kHeavy>,
    .gelu_tanh = unary<gelu_tanh, kHeavy>,
    .silu = unary<silu, kHeavy>,
    .hard_swish = unary<hard_swish, kLight>,
    .look_up = look_up_block,
};

}  // namespace weft
