#include "ukernels/binary.h"

#include "ukernels/simd/map.h"
#include "ukernels/simd/math.h"

namespace weft {
namespace {

template <Floats (*kFunction)(Floats, Floats), size_t kVectors = kRare>
void arithmetic(const ElementwiseBlock& block, const ElementwiseParams& params) {
  const Floats min = splat(params.min), max = splat(params.max);
  map_binary<kVectors, float, float>(
      block, [&](Floats a, Floats b) WEFT_INLINE_LAMBDA { return clamp(kFunction(a, b), min, max); });
}

WEFT_INLINE Floats add(Floats a, Floats b) { return a + b; }
WEFT_INLINE Floats subtract(Floats a, Floats b) { return a - b; }
WEFT_INLINE Floats multiply(Floats a, Floats b) { return a * b; }
WEFT_INLINE Floats divide(Floats a, Floats b) { return a / b; }
WEFT_INLINE Floats floor_divide(Floats a, Floats b) { return round_down(a / b); }
WEFT_INLINE Floats squared_difference(Floats a, Floats b) { return (a - b) * (a - b); }
WEFT_INLINE Floats prelu(Floats x, Floats slope) { return x < 0 ? x * slope : x; }

// 2^(y * log2 |x|) by series in double precision, so that a power that is a float comes out exactly. It has no fused
// steps, since quantised results depend on it.
WEFT_INLINE Floats power(Floats x, Floats y) {
  constexpr double kLn2 = 0.693147180559945309;
  const auto [mantissa, exponent] = split_float(absolute(x));
  const Doubles m = __builtin_convertvector(mantissa, Doubles), s = (m - 1) / (m + 1);
  Doubles series{};
  WEFT_UNROLL
  for (int k = 17; k > 0; k -= 2) series = series * (s * s) + 2 / kLn2 / k;
  const Doubles t = (series * s + __builtin_convertvector(exponent, Doubles)) * __builtin_convertvector(y, Doubles);
  const Floats whole = round_even(__builtin_convertvector(t, Floats));
  const Doubles r = (t - __builtin_convertvector(whole, Doubles)) * kLn2;
  Doubles growth = Doubles{} + 1;
  WEFT_UNROLL
  for (int k = 10; k > 0; --k) growth = growth * (r * (1.0 / k)) + 1;
  const Uints bits =
      bits_as<Uints>(__builtin_convertvector(growth, Floats)) + (bits_as<Uints>(round_to_ints(whole)) << 23);

  const Ints odd = round_even(y * 0.5F) * 2 != y, real = (x > 0) | (round_even(y) == y);
  const Ints regular = real & (absolute(x) > 0) & (absolute(x) < kInfinity) & (absolute(whole) < 126);
  return patch_lanes(flip_sign(bits_as<Floats>(bits), odd ? x : Floats{}), ~regular,
                     [&](size_t i) { return __builtin_powf(x[i], y[i]); });
}

template <Ints (*kHolds)(Floats, Floats)>
[[gnu::noinline]] void compare(const ElementwiseBlock& block, const ElementwiseParams& /*params*/) {
  map_binary<kRare, int8_t, float>(block, [](Floats a, Floats b) WEFT_INLINE_LAMBDA { return kHolds(a, b) & 1; });
}

template <Ints (*kHolds)(Floats, Floats)>
void compare_swapped(const ElementwiseBlock& block, const ElementwiseParams& params) {
  compare<kHolds>({block.rows, block.columns, {block.inputs[1], block.inputs[0]}, block.output, block.output_stride},
                  params);
}

WEFT_INLINE Ints equal(Floats a, Floats b) { return a == b; }
WEFT_INLINE Ints not_equal(Floats a, Floats b) { return a != b; }
WEFT_INLINE Ints less(Floats a, Floats b) { return a < b; }
WEFT_INLINE Ints less_equal(Floats a, Floats b) { return a <= b; }

template <class Code, bool kMultiply>
void combine_codes(const ElementwiseBlock& block, const ElementwiseParams& params) {
  const Ints a_zero = splat(params.zero_points[0]), b_zero = splat(params.zero_points[1]);
  const Floats a_factor = splat(params.factors[0]), b_factor = splat(params.factors[1]);
  map_binary<kLight, Code, Code>(block, to_codes<Code>(params, [&](Ints a, Ints b) WEFT_INLINE_LAMBDA {
                                   const Ints p = a - a_zero, q = b - b_zero;
                                   // Both products are exact. The first takes one step fewer, but SSE2 lacks its
                                   // instruction.
                                   if (kMultiply)
                                     return (kLanes > 4 ? to_floats(p * q) : to_floats(p) * to_floats(q)) * a_factor;
                                   return to_floats(p) * a_factor + to_floats(q) * b_factor;
                                 }));
}

template <class T>
void select(const ElementwiseBlock& given, const ElementwiseParams& /*params*/) {
  const ElementwiseBlock block = given;
  uint8_t conditions[kLanes];
  T a[kLanes], b[kLanes];
  for (size_t row = 0; row < block.rows; ++row) {
    map_row<kRare>(
        advance<T>(block.output, row * block.output_stride), block.columns,
        [](Ints condition, Ints yes, Ints no) WEFT_INLINE_LAMBDA { return condition != 0 ? yes : no; },
        mapped_row(block.inputs[0], row, conditions), mapped_row(block.inputs[1], row, a),
        mapped_row(block.inputs[2], row, b));
  }
}

}  // namespace

extern const BinaryKernels WEFT_EXPORTED(binary) = {
    .add = arithmetic<add, kLight>,
    .subtract = arithmetic<subtract, kLight>,
    .multiply = arithmetic<multiply, kLight>,
    .divide = arithmetic<divide>,
    .minimum = arithmetic<minimum, kCommon>,
    .maximum = arithmetic<maximum, kCommon>,
    .squared_difference = arithmetic<squared_difference, kCommon>,
    .power = arithmetic<power>,
    .copy_sign = arithmetic<copy_sign>,
    .floor_divide = arithmetic<floor_divide>,
    .prelu = arithmetic<prelu, kLight>,
    .equal = compare<equal>,
    .not_equal = compare<not_equal>,
    .less = compare<less>,
    .less_equal = compare<less_equal>,
    .greater = compare_swapped<less>,
    .greater_equal = compare_swapped<less_equal>,
    .add_codes = {combine_codes<int8_t, false>, combine_codes<uint8_t, false>},
    .multiply_codes = {combine_codes<int8_t, true>, combine_codes<uint8_t, true>},
    .select8 = select<int8_t>,
    .select32 = select<int32_t>,
};

}  // namespace weft
