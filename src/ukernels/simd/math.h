// Elementary functions on vectors. All of them keep NaN.
#pragma once

#include "ukernels/simd/simd.h"

namespace weft {
namespace {

constexpr float kLog2E = 1.44269504F;
// ln 2 in two parts. A whole number of up to 15 bits times the first is exact.
constexpr float kLn2High = 0.693359375F, kLn2Low = -2.12194440e-4F;

// Vectors that go through a long function step by step together. One vector's chain of steps fills the processor's
// scheduler with waiting work, and compilers do not interleave chains by themselves.
constexpr size_t kBundle = 4;
struct Bundle {
  Floats parts[kBundle];
};

// One step, for a Bundle or for plain Floats.
template <class Step, class... More>
WEFT_INLINE Floats each(Step step, Floats x, More... more) {
  return step(x, more...);
}

template <class Step, class... More>
WEFT_INLINE Bundle each(Step step, const Bundle& x, const More&... more) {
  Bundle y;
  WEFT_UNROLL
  for (size_t i = 0; i < kBundle; ++i) y.parts[i] = step(x.parts[i], more.parts[i]...);
  return y;
}

// By Horner's rule, from the highest coefficient down.
template <class V, class... Lower>
WEFT_INLINE V polynomial(const V& x, float highest, Lower... lower) {
  V sum = each([&](Floats /*x*/) WEFT_INLINE_LAMBDA { return splat(highest); }, x);
  const float coefficients[] = {lower...};
  WEFT_UNROLL
  for (const float coefficient : coefficients) {
    sum = each([&](Floats s, Floats at) WEFT_INLINE_LAMBDA { return multiply_add(s, at, splat(coefficient)); }, sum, x);
  }
  return sum;
}

// The sign of `x` is flipped where that of `signs` is set.
WEFT_INLINE Floats flip_sign(Floats x, Floats signs) {
  return bits_as<Floats>(bits_as<Ints>(x) ^ (bits_as<Ints>(signs) & INT32_MIN));
}

WEFT_INLINE Floats copy_sign(Floats x, Floats signs) { return flip_sign(absolute(x), signs); }

WEFT_INLINE Floats round_down(Floats x) {
  const Floats nearest = round_even(x);
  return nearest > x ? nearest - 1 : nearest;
}

WEFT_INLINE Floats round_to_zero(Floats x) { return flip_sign(round_down(absolute(x)), x); }

// 2^t = power * 2^fraction, with the fraction in [-1/2, 1/2].
template <class V>
struct SplitExponent {
  V power, fraction;
};

// For t = x * factor in [-127.5, 128.5]. The power is 0 at the low end and infinite at the high end.
template <class V>
WEFT_INLINE SplitExponent<V> split_exponent(const V& x, float factor) {
  // Adding this rounds to a whole number, and leaves it in the low bits with the exponent's bias.
  constexpr float kRounder = 0x1.8p23F + 127;
  const Floats by = splat(factor);
  const V rounded = each([&](Floats a) WEFT_INLINE_LAMBDA { return multiply_add(a, by, splat(kRounder)); }, x);
  const V less_whole = each([](Floats r) WEFT_INLINE_LAMBDA { return kRounder - r; }, rounded);
  return {each([](Floats r) WEFT_INLINE_LAMBDA { return bits_as<Floats>(bits_as<Uints>(r) << 23); }, rounded),
          each([&](Floats a, Floats b) WEFT_INLINE_LAMBDA { return multiply_add(a, by, b); }, x, less_whole)};
}

// 2^f for f in [-1/2, 1/2]: a minimax fit with a relative error of 1e-7.
template <class V>
WEFT_INLINE V fractional_power(const V& f) {
  return polynomial(f, 0.0013264739F, 0.00967151672F, 0.0555073358F, 0.240222424F, 0.693147004F, 1.0F);
}

// Keeps x / ln 2 within the range of split_exponent, whichever its sign.
constexpr float kExponentLimit = 88.37F;

// e^x for x <= 88. Exactly 1 for 0, and exactly 0 below -87.7 and so for -inf. The relative error is under
// 3e-7 + 8e-8 * |x|.
template <class V>
WEFT_INLINE V exponential(const V& x) {
  const V limited = each([](Floats a) WEFT_INLINE_LAMBDA { return at_least(a, splat(-kExponentLimit)); }, x);
  const SplitExponent<V> split = split_exponent(limited, kLog2E);
  return each([](Floats a, Floats b) WEFT_INLINE_LAMBDA { return a * b; }, fractional_power(split.fraction),
              split.power);
}

// e^x for any x, with a relative error that does not grow with x.
template <class V>
WEFT_INLINE V precise_exponential(const V& given) {
  // Adding this rounds to a whole number, and leaves it in the low bits with twice the exponent's bias.
  constexpr float kRounder = 0x1.8p23F + 254;
  const V x = each([](Floats a) WEFT_INLINE_LAMBDA { return clamp(a, splat(-104.0F), splat(89.0F)); }, given);
  const V rounded =
      each([](Floats a) WEFT_INLINE_LAMBDA { return multiply_add(a, splat(kLog2E), splat(kRounder)); }, x);
  const auto fraction = [](Floats a, Floats r) WEFT_INLINE_LAMBDA {
    const Floats whole = r - kRounder;
    return multiply_add(whole, splat(-kLn2Low), multiply_add(whole, splat(-kLn2High), a)) * kLog2E;
  };
  // In two factors, since 2^128 is no float.
  const auto scale = [](Floats growth, Floats r) WEFT_INLINE_LAMBDA {
    const Uints both = bits_as<Uints>(r), half = both >> 1;
    return growth * bits_as<Floats>(half << 23) * bits_as<Floats>((both - half) << 23);
  };
  return each(scale, fractional_power(each(fraction, x, rounded)), rounded);
}

// e^(x * factor) - 1 for |x * factor| <= 88, also precise near 0.
template <class V>
WEFT_INLINE V exponential_minus_one(const V& x, float factor = 1) {
  const SplitExponent<V> split = split_exponent(x, factor * kLog2E);
  const V slope = polynomial(split.fraction, 0.000154035195F, 0.00133907399F, 0.00961823761F, 0.0555035733F,
                             0.240226492F, 0.693147182F);
  return each([](Floats f, Floats s, Floats power) WEFT_INLINE_LAMBDA { return multiply_add(f * s, power, power - 1); },
              split.fraction, slope, split.power);
}

// x = mantissa * 2^exponent, with the mantissa between the square roots of 1/2 and 2.
struct SplitFloat {
  Floats mantissa, exponent;
};

// For a positive, normal x.
WEFT_INLINE SplitFloat split_float(Floats x) {
  constexpr uint32_t kRootOfHalf = 0x3F3504F3;
  const Uints bits = bits_as<Uints>(x) - kRootOfHalf;
  return {bits_as<Floats>((bits & 0x7FFFFF) + kRootOfHalf), to_floats(bits_as<Ints>(bits) >> 23)};
}

WEFT_INLINE Floats logarithm(Floats x) {
  // ln m = 2 artanh((m - 1) / (m + 1)), by its series.
  const auto [m, exponent] = split_float(x);
  const Floats s = (m - 1) / (m + 1), square = s * s;
  const Floats rest = s * square * polynomial(square, 2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3);
  const Floats regular = multiply_add(exponent, splat(kLn2High), multiply_add(exponent, splat(kLn2Low), rest) + 2 * s);
  const Floats special = x == 0 ? splat(-kInfinity) : x < 0 ? splat(__builtin_nanf("")) : x;
  return ((x > 0) & (x < kInfinity)) ? regular : special;
}

// Set where the sign bit is, so also for -0.
WEFT_INLINE Ints has_sign(Floats x) { return bits_as<Ints>(x) < 0; }

// The angle of the point (x, y), with the special cases of C's atan2.
WEFT_INLINE Floats angle_of(Floats y, Floats x) {
  constexpr float kPi = 3.14159265F;
  const Floats rise = absolute(y), run = absolute(x);
  const Ints steep = rise > run;
  const Floats shorter = steep ? run : rise, longer = steep ? rise : run;
  // Two zeros and two infinities have no quotient.
  const Floats equal_slope = longer == 0 ? Floats{} : splat(1.0F);
  const Floats slope = shorter == longer ? equal_slope : shorter / longer, square = slope * slope;
  const Floats series = polynomial(square, 0.00298100896F, -0.0166075956F, 0.0435979217F, -0.075844869F, 0.106808625F,
                                   -0.142147273F, 0.199942067F, -0.333331704F);
  const Floats in_octant = multiply_add(slope * square, series, slope);
  const Floats in_quadrant = steep ? kPi / 2 - in_octant : in_octant;
  return flip_sign(has_sign(x) ? kPi - in_quadrant : in_quadrant, y);
}

// Twice as wide as a register, so only good for arithmetic within a function.
using Doubles = double __attribute__((vector_size(2 * kVectorBytes)));

// Macros, since passing a vector wider than a register changes the ABI.
#define WEFT_TO_DOUBLES(x) __builtin_convertvector(x, Doubles)
#define WEFT_TO_FLOATS(x) __builtin_convertvector(x, Floats)

// Replaces the lanes of `y` that are set in `rare` with `function(lane)`.
template <class Function>
WEFT_INLINE Floats patch_lanes(Floats y, Ints rare, Function function) {
  if (!any(rare)) return y;
  WEFT_NO_UNROLL
  for (size_t i = 0; i < kLanes; ++i) {
    if (rare[i]) y[i] = function(i);
  }
  return y;
}

}  // namespace
}  // namespace weft
