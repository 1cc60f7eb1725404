#include "ukernels/unary.h"

#include "ukernels/simd/map.h"
#include "ukernels/simd/math.h"

namespace weft {
namespace {

[[gnu::noinline]] void clamp_block(const ElementwiseBlock& block, const ElementwiseParams& params) {
  const Floats min = splat(params.min), max = splat(params.max);
  map_unary<kFourVectors, float, float>(block, [&](Floats x) WEFT_INLINE_LAMBDA { return clamp(x, min, max); });
}

// Bounds on another unary operation are rare, so they get a pass of their own.
[[gnu::noinline]] void bound_output(const ElementwiseBlock& block, const ElementwiseParams& params) {
  if (params.min == -kInfinity && params.max == kInfinity) return;
  clamp_block({block.rows, block.columns, {{block.output, block.output_stride}}, block.output, block.output_stride},
              params);
}

template <Floats (*kFunction)(Floats), size_t kVectors = kOneLoop>
void unary(const ElementwiseBlock& block, const ElementwiseParams& params) {
  map_unary<kVectors, float, float>(block, [](Floats x) WEFT_INLINE_LAMBDA { return kFunction(x); });
  bound_output(block, params);
}

template <Floats (*kFunction)(Floats, Floats), size_t kVectors = kOneLoop>
void unary_with_alpha(const ElementwiseBlock& block, const ElementwiseParams& params) {
  const Floats alpha = splat(params.alpha);
  map_unary<kVectors, float, float>(block, [&](Floats x) WEFT_INLINE_LAMBDA { return kFunction(x, alpha); });
  bound_output(block, params);
}

// For a long function. Bundles run on from one row into the next, so a narrow block is as fast as a wide one.
template <const auto& kFunction>
void activation(const ElementwiseBlock& given, const ElementwiseParams& params) {
  const ElementwiseBlock block = given;  // A copy, which stores cannot alias.
  const size_t whole = block.columns / kLanes * kLanes, x_stride = block.inputs[0].row_stride;
  const auto* x = static_cast<const float*>(block.inputs[0].data);
  auto* y = static_cast<float*>(block.output);
  for (size_t rows = whole ? block.rows : 0, i = 0; rows != 0;) {
    Bundle bundle;
    float* targets[kBundle];
    WEFT_UNROLL
    for (size_t v = 0; v < kBundle; ++v) {
      bundle.parts[v] = load(x + i);
      targets[v] = y + i;
      if (i + kLanes < whole) {
        i += kLanes;
      } else if (rows > 1) {
        x = advance<float>(x, x_stride);
        y = advance<float>(y, block.output_stride);
        i = 0;
        --rows;
      } else {
        rows = 0;  // The last vector fills the rest of its bundle.
      }
    }
    bundle = kFunction(bundle);
    WEFT_UNROLL
    for (size_t v = 0; v < kBundle; ++v) store(targets[v], bundle.parts[v]);
  }
  for (size_t row = 0; row < block.rows && whole < block.columns; ++row) {
    const Floats last =
        load_first(advance<float>(block.inputs[0].data, row * x_stride) + whole, block.columns % kLanes);
    store_first(advance<float>(block.output, row * block.output_stride) + whole, kFunction(last),
                block.columns % kLanes);
  }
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

constexpr auto kExp = [](const auto& x) WEFT_INLINE_LAMBDA { return precise_exponential(x); };
constexpr auto kTanh = [](const auto& x) WEFT_INLINE_LAMBDA {
  const auto size = each([](Floats a) WEFT_INLINE_LAMBDA { return at_most(absolute(a), splat(9.5F)); }, x);
  return each([](Floats e, Floats a) WEFT_INLINE_LAMBDA { return flip_sign(e / (e + 2), a); },
              exponential_minus_one(size, 2), x);
};

// As clamp, for a negative `min` and a positive `max`, but NaN gives one of them. Comparing bits as integers leaves the
// multipliers free; levels without fused multiply-add also lack those instructions.
WEFT_INLINE Floats clamp_dropping_nan(Floats x, Floats min, Floats max) {
  if (!kFusedMultiplyAdd) return clamp(x, min, max);
  const auto below = bits_as<Ints>(x), top = bits_as<Ints>(max);
  const auto above = bits_as<Uints>(below < top ? below : top), bottom = bits_as<Uints>(min);
  return bits_as<Floats>(above < bottom ? above : bottom);
}

// numerator / (1 + e^-x). The divisor is infinite below -88.4, which gives exactly 0.
template <auto kClamp, class V>
WEFT_INLINE V times_sigmoid(const V& numerator, const V& x) {
  const V limited =
      each([](Floats a) WEFT_INLINE_LAMBDA { return kClamp(a, splat(-88.7F), splat(kExponentLimit)); }, x);
  const SplitExponent<V> split = split_exponent(limited, -kLog2E);
  const V divisor = each([](Floats a, Floats b) WEFT_INLINE_LAMBDA { return multiply_add(a, b, splat(1.0F)); },
                         fractional_power(split.fraction), split.power);
  return each([](Floats a, Floats b) WEFT_INLINE_LAMBDA { return a / b; }, numerator, divisor);
}

constexpr auto kSigmoid = [](const auto& x) WEFT_INLINE_LAMBDA {
  return times_sigmoid<clamp>(each([](Floats /*x*/) WEFT_INLINE_LAMBDA { return splat(1.0F); }, x), x);
};
constexpr auto kSilu = [](const auto& x) WEFT_INLINE_LAMBDA { return times_sigmoid<clamp_dropping_nan>(x, x); };
constexpr auto kGeluTanh = [](const auto& x) WEFT_INLINE_LAMBDA {
  return times_sigmoid<clamp_dropping_nan>(
      x, each([](Floats a) WEFT_INLINE_LAMBDA { return a * polynomial(a * a, 0.0713548163F, 1.59576912F); }, x));
};

// GELU(x) = max(x, 0) - a * P(-a), where a = |x| and P is the normal distribution function. The 16th root of P(-a) is
// smooth enough for a short minimax polynomial, so there is no exponential and no division.
constexpr auto kGelu = [](const auto& x) WEFT_INLINE_LAMBDA {
  const auto a = each([](Floats b) WEFT_INLINE_LAMBDA { return at_most(absolute(b), splat(6.0F)); }, x);
  auto tail = polynomial(a, -1.52884377e-06F, -3.17481863e-05F, 0.000645416614F, -0.00132071157F, -0.0178266447F,
                         -0.0477589443F, 0.957603276F);
  WEFT_UNROLL
  for (int i = 0; i < 4; ++i) tail = each([](Floats b) WEFT_INLINE_LAMBDA { return b * b; }, tail);
  return each([](Floats b, Floats size, Floats p)
                  WEFT_INLINE_LAMBDA { return multiply_add(-size, p, at_least(b, Floats{})); },
              x, a, tail);
};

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

WEFT_INLINE Floats tangent(Floats x) { return sine<false>(x) / sine<true>(x); }

WEFT_INLINE Floats arc_tangent(Floats x) { return angle_of(x, splat(1.0F)); }

// Minimax fits: of erf(x) / x up to 1, and of log(erfc(x)) from there to 4, where the result has become 1.
WEFT_INLINE Floats error_function(Floats x) {
  const Floats size = at_most(absolute(x), splat(4.0F));
  const Floats near = size * polynomial(size * size, 7.88912294e-05F, -0.00080208428F, 0.00518953567F, -0.0268544443F,
                                        0.112836003F, -0.37612626F, 1.12837911F);
  const Floats log_tail = polynomial(size, 0.000185574347F, -0.00293961074F, 0.021805333F, -0.103037402F, -0.638225615F,
                                     -1.12704003F, -0.000353713753F);
  return flip_sign(size > 1 ? 1 - exponential(log_tail) : near, x);
}

// max(x, 0) + log(1 + e^-|x|), where log(1 + e) = 2 artanh(e / (2 + e)).
WEFT_INLINE Floats softplus(Floats x) {
  const Floats e = precise_exponential(-absolute(x)), twice = e / (1 + 0.5F * e), s = 0.5F * twice;
  const Floats series = polynomial(s * s, 1.0F / 13, 1.0F / 11, 1.0F / 9, 1.0F / 7, 1.0F / 5, 1.0F / 3, 1.0F);
  return multiply_add(twice, series, at_least(x, Floats{}));
}

// As powf has it, -0 gives 0 and -inf gives inf.
WEFT_INLINE Floats half_power(Floats x) { return x == -kInfinity ? splat(kInfinity) : square_root(x + 0.0F); }

void small_power(const ElementwiseBlock& block, const ElementwiseParams& params) {
  if (params.alpha == 0.5F) return unary<half_power, kOneVector>(block, params);
  if (params.alpha == 2) return unary<square, kOneVector>(block, params);
  const auto exponent = static_cast<size_t>(params.alpha);
  // In double precision, so that the result is rounded once.
  map_unary<kOneVector, float, float>(block, [&](Floats x) WEFT_INLINE_LAMBDA {
    const Doubles base = WEFT_TO_DOUBLES(x);
    Doubles product = base;
    for (size_t i = 1; i < exponent; ++i) product *= base;
    return WEFT_TO_FLOATS(product);
  });
  bound_output(block, params);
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
    .abs = unary<absolute, kOneVector>,
    .negate = unary<negate, kOneVector>,
    .square = unary<square, kOneVector>,
    .sqrt = unary<square_root, kOneVector>,
    .rsqrt = unary<reciprocal_root>,
    .floor = unary<round_down>,
    .ceil = unary<round_up>,
    .round = unary<round_even>,
    .truncate = unary<round_to_zero>,
    .sign = unary<sign>,
    .exp = activation<kExp>,
    .log = unary<logarithm, kOneVector>,
    .sin = unary<sine<false>>,
    .cos = unary<sine<true>>,
    .tanh = activation<kTanh>,
    .sigmoid = activation<kSigmoid>,
    .elu = unary_with_alpha<elu>,
    .leaky_relu = unary_with_alpha<leaky_relu, kFourVectors>,
    .gelu = activation<kGelu>,
    .gelu_tanh = activation<kGeluTanh>,
    .silu = activation<kSilu>,
    .hard_swish = unary<hard_swish, kFourVectors>,
    .erf = unary<error_function>,
    .softplus = unary<softplus>,
    .tan = unary<tangent>,
    .atan = unary<arc_tangent>,
    .small_power = small_power,
    .look_up = look_up_block,
};

}  // namespace weft
