#include "ukernels/binary.h"

#include "ukernels/simd/map.h"
#include "ukernels/simd/math.h"

namespace weft {
namespace {

template <Floats (*kFunction)(Floats, Floats), size_t kVectors = kOneLoop>
void arithmetic(const ElementwiseBlock& block, const ElementwiseParams& params) {
  const Floats min = splat(params.min), max = splat(params.max);
  map_binary<kVectors, float, float>(
      block, [&](Floats a, Floats b) WEFT_INLINE_LAMBDA { return clamp(kFunction(a, b), min, max); });
}

WEFT_INLINE Floats add(Floats a, Floats b) { return a + b; }
WEFT_INLINE Floats subtract(Floats a, Floats b) { return a - b; }
WEFT_INLINE Floats multiply(Floats a, Floats b) { return a * b; }
WEFT_INLINE Floats divide(Floats a, Floats b) { return a / b; }
WEFT_INLINE Floats squared_difference(Floats a, Floats b) { return (a - b) * (a - b); }
WEFT_INLINE Floats prelu(Floats x, Floats slope) { return x < 0 ? x * slope : x; }

// The floor of the quotient in double precision. That in fp32 has the same floor, unless it was rounded to a whole
// number.
WEFT_INLINE Floats floor_divide(Floats a, Floats b) {
  constexpr float kMayUnderflow = 0x1p-64F;
  const Floats quotient = a / b, whole = round_down(quotient);
  const Floats rest = WEFT_TO_FLOATS(WEFT_TO_DOUBLES(a) - WEFT_TO_DOUBLES(whole) * WEFT_TO_DOUBLES(b));
  const Ints maybe_inexact = (rest != 0) | ((absolute(a) < kMayUnderflow) & (a != 0));
  return patch_lanes(whole, (whole == quotient) & maybe_inexact,
                     [&](size_t i) { return static_cast<float>(__builtin_floor(double{a[i]} / b[i])); });
}

// Exact, as fmodf is. The rounded quotient is at most one too large, which leaves a negative rest.
WEFT_INLINE Floats truncated_rest(Floats a, Floats b) {
  const Floats dividend = absolute(a), divisor = absolute(b), times = round_down(dividend / divisor);
  const Floats rest = WEFT_TO_FLOATS(WEFT_TO_DOUBLES(dividend) - WEFT_TO_DOUBLES(times) * WEFT_TO_DOUBLES(divisor));
  const Ints regular = (times < 0x1p23F) & (divisor < kInfinity) & (divisor > 0x1p-64F);
  // Unused lanes are zeros, and need no call.
  return patch_lanes(flip_sign(rest < 0 ? rest + divisor : rest, a), ~regular & (divisor != 0),
                     [&](size_t i) { return __builtin_fmodf(a[i], b[i]); });
}

WEFT_INLINE Floats floored_rest(Floats a, Floats b) {
  const Floats rest = truncated_rest(a, b);
  return ((rest != 0) & ((rest < 0) != (b < 0))) ? rest + b : rest;
}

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

template <class T, class Holds>
[[gnu::noinline]] void compare(const ElementwiseBlock& block, const ElementwiseParams& /*params*/) {
  map_binary<kOneLoop, int8_t, T>(block, [](auto a, auto b) WEFT_INLINE_LAMBDA { return Holds::of(a, b) & 1; });
}

template <class T, class Holds>
void compare_swapped(const ElementwiseBlock& block, const ElementwiseParams& params) {
  compare<T, Holds>({block.rows, block.columns, {block.inputs[1], block.inputs[0]}, block.output, block.output_stride},
                    params);
}

// A function of vectors `a` and `b` of any type.
#define WEFT_GENERIC(Name, expression)     \
  struct Name {                            \
    template <class V>                     \
    WEFT_INLINE static auto of(V a, V b) { \
      return expression;                   \
    }                                      \
  }
WEFT_GENERIC(Equal, a == b);
WEFT_GENERIC(NotEqual, a != b);
WEFT_GENERIC(Less, a < b);
WEFT_GENERIC(LessEqual, a <= b);
WEFT_GENERIC(Plus, a + b);
WEFT_GENERIC(Minus, a - b);
WEFT_GENERIC(Times, a* b);
WEFT_GENERIC(Least, a < b ? a : b);
WEFT_GENERIC(Greatest, a < b ? b : a);
WEFT_GENERIC(SquaredGap, (a - b) * (a - b));
#undef WEFT_GENERIC

// As Uints, arithmetic wraps around.
template <class Function, class Vector = Uints>
void on_integers(const ElementwiseBlock& block, const ElementwiseParams& /*params*/) {
  map_binary<kOneVector, int32_t, int32_t>(block, [](Ints a, Ints b) WEFT_INLINE_LAMBDA {
    return bits_as<Ints>(Function::of(bits_as<Vector>(a), bits_as<Vector>(b)));
  });
}

// A whole vector of bytes at a time.
template <class Code, class Function>
void choose_codes(const ElementwiseBlock& given, const ElementwiseParams& /*params*/) {
  const ElementwiseBlock block = given;
  constexpr uint8_t kToUnsigned = 128 - kCodeOffset<Code>;
  uint8_t a_copies[kVectorBytes], b_copies[kVectorBytes];
  for (size_t row = 0; row < block.rows; ++row) {
    const MappedRow<uint8_t> a = mapped_row(block.inputs[0], row, a_copies);
    const MappedRow<uint8_t> b = mapped_row(block.inputs[1], row, b_copies);
    uint8_t* y = advance<uint8_t>(block.output, row * block.output_stride);
    const auto choose = [](Bytes p, Bytes q)
                            WEFT_INLINE_LAMBDA { return Function::of(p ^ kToUnsigned, q ^ kToUnsigned) ^ kToUnsigned; };
    if (block.columns < kVectorBytes) {
      const size_t count = block.columns;
      store_bytes(y, choose(load_bytes<Bytes>(a.data, count), load_bytes<Bytes>(b.data, count)), count);
      continue;
    }
    for (size_t next = 0; next < block.columns; next += kVectorBytes) {
      // The last vector overlaps the one before. Choosing twice changes nothing, so that is safe in place.
      const size_t i = smaller(next, block.columns - kVectorBytes);
      store(y + i, choose(load_as<Bytes>(a.at(i)), load_as<Bytes>(b.at(i))));
    }
  }
}

template <class Code>
void square_code_differences(const ElementwiseBlock& block, const ElementwiseParams& params) {
  const Ints a_zero = splat(params.zero_points[0]), b_zero = splat(params.zero_points[1]);
  const Floats a_scale = splat(params.factors[0]), b_scale = splat(params.factors[1]), scale = splat(params.alpha);
  const auto steps = [&](Ints a, Ints b) WEFT_INLINE_LAMBDA {
    const Floats gap = to_floats(a - a_zero) * a_scale - to_floats(b - b_zero) * b_scale;
    return at_most(gap * gap / scale, splat(256.0F));
  };
  map_binary<kFourVectors, Code, Code>(block, to_codes<Code>(params, steps));
}

template <class Code, bool kMultiply>
void combine_codes(const ElementwiseBlock& block, const ElementwiseParams& params) {
  const Ints a_zero = splat(params.zero_points[0]), b_zero = splat(params.zero_points[1]);
  const Floats a_factor = splat(params.factors[0]), b_factor = splat(params.factors[1]);
  map_binary<kFourVectors, Code, Code>(block, to_codes<Code>(params, [&](Ints a, Ints b) WEFT_INLINE_LAMBDA {
                                         const Ints p = a - a_zero, q = b - b_zero;
                                         // Both products are exact. The first takes one step fewer, but SSE2 lacks its
                                         // instruction.
                                         if (kMultiply) {
                                           return (kLanes > 4 ? to_floats(p * q) : to_floats(p) * to_floats(q)) *
                                                  a_factor;
                                         }
                                         return to_floats(p) * a_factor + to_floats(q) * b_factor;
                                       }));
}

// Where one element serves a whole row, its term is worked out once.
template <class Code>
void add_codes(const ElementwiseBlock& given, const ElementwiseParams& given_params) {
  if (given.inputs[0].repeated == given.inputs[1].repeated) return combine_codes<Code, false>(given, given_params);
  const ElementwiseBlock block = given;
  const ElementwiseParams params = given_params;
  const size_t fixed = block.inputs[1].repeated, varied = 1 - fixed;
  const Ints zero = splat(params.zero_points[varied]);
  const Floats factor = splat(params.factors[varied]);
  Floats term{};
  const auto steps = [&](Ints x) WEFT_INLINE_LAMBDA { return to_floats(x - zero) * factor + term; };
  const auto function = to_codes<Code>(params, steps);
  for (size_t row = 0; row < block.rows; ++row) {
    const auto row_of = [&](size_t i) WEFT_INLINE_LAMBDA {
      return advance<Code>(block.inputs[i].data, row * block.inputs[i].row_stride);
    };
    term = splat(static_cast<float>(*row_of(fixed) - params.zero_points[fixed]) * params.factors[fixed]);
    map_row<kFourVectors>(advance<Code>(block.output, row * block.output_stride), block.columns, function,
                          MappedRow<Code>{row_of(varied)});
  }
}

template <class T>
void select(const ElementwiseBlock& given, const ElementwiseParams& /*params*/) {
  const ElementwiseBlock block = given;
  uint8_t conditions[kLanes];
  T a[kLanes], b[kLanes];
  for (size_t row = 0; row < block.rows; ++row) {
    map_row<kOneLoop>(
        advance<T>(block.output, row * block.output_stride), block.columns,
        [](Ints condition, Ints yes, Ints no) WEFT_INLINE_LAMBDA { return condition != 0 ? yes : no; },
        mapped_row(block.inputs[0], row, conditions), mapped_row(block.inputs[1], row, a),
        mapped_row(block.inputs[2], row, b));
  }
}

}  // namespace

extern const BinaryKernels WEFT_EXPORTED(binary) = {
    .add = arithmetic<add, kFourVectors>,
    .subtract = arithmetic<subtract, kFourVectors>,
    .multiply = arithmetic<multiply, kFourVectors>,
    .divide = arithmetic<divide>,
    .minimum = arithmetic<minimum, kOneVector>,
    .maximum = arithmetic<maximum, kOneVector>,
    .squared_difference = arithmetic<squared_difference, kOneVector>,
    .power = arithmetic<power>,
    .copy_sign = arithmetic<copy_sign>,
    .floor_divide = arithmetic<floor_divide>,
    .prelu = arithmetic<prelu, kFourVectors>,
    .floor_modulo = arithmetic<floored_rest>,
    .remainder = arithmetic<truncated_rest>,
    .atan2 = arithmetic<angle_of>,
    .equal = compare<float, Equal>,
    .not_equal = compare<float, NotEqual>,
    .less = compare<float, Less>,
    .less_equal = compare<float, LessEqual>,
    .greater = compare_swapped<float, Less>,
    .greater_equal = compare_swapped<float, LessEqual>,
    .add_codes = {add_codes<int8_t>, add_codes<uint8_t>},
    .multiply_codes = {combine_codes<int8_t, true>, combine_codes<uint8_t, true>},
    .select8 = select<int8_t>,
    .select32 = select<int32_t>,
    .i32 = {.add = on_integers<Plus>,
            .subtract = on_integers<Minus>,
            .multiply = on_integers<Times>,
            .minimum = on_integers<Least, Ints>,
            .maximum = on_integers<Greatest, Ints>,
            .squared_difference = on_integers<SquaredGap>,
            .equal = compare<int32_t, Equal>,
            .not_equal = compare<int32_t, NotEqual>,
            .less = compare<int32_t, Less>,
            .less_equal = compare<int32_t, LessEqual>,
            .greater = compare_swapped<int32_t, Less>,
            .greater_equal = compare_swapped<int32_t, LessEqual>},
    .maximum_codes = {choose_codes<int8_t, Greatest>, choose_codes<uint8_t, Greatest>},
    .minimum_codes = {choose_codes<int8_t, Least>, choose_codes<uint8_t, Least>},
    .squared_difference_codes = {square_code_differences<int8_t>, square_code_differences<uint8_t>},
};

}  // namespace weft
