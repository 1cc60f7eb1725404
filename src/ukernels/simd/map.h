// The loops over rows that elementwise kernels and reductions share. A kernel names its element types and gives a
// function on vectors.
#pragma once

#include "ukernels/elementwise.h"
#include "ukernels/simd/simd.h"

namespace weft {
namespace {

// Hides a number from the compiler, which would otherwise make a copy of a short loop for each of its rounds.
WEFT_INLINE size_t opaque(size_t number) {
  asm("" : "+r"(number));
  return number;
}

// Set in the first `count` lanes, which are at most kLanes.
WEFT_INLINE Ints first_lanes(size_t count) { return lane_numbers() < static_cast<int32_t>(count); }

enum class F16 : uint16_t {};

// Whether a kernel computes on a type as it is stored.
template <class T>
constexpr bool kFillsVector = sizeof(T) * kLanesOf<T> == kVectorBytes;

// Floats and F16 load as Floats, Half as Halves, and every other type as Ints.
template <class T>
WEFT_INLINE auto load_elements(const T* from, size_t count) {
  if constexpr (kFillsVector<T>) {
    return load(from, count);
  } else {
    return load_widened(from, count);
  }
}

WEFT_INLINE Floats load_elements(const F16* from, size_t count) {
  if (count >= kLanes) return load_f16(advance<uint16_t>(from, 0));
  uint16_t few[kLanes] = {};
  copy_few_bytes<kLanes>(few, from, 2 * count);
  return load_f16(few);
}

// What an 8-bit type's codes have above those of int8_t. Lanes are stored from the range of int8_t.
template <class Code>
constexpr uint8_t kCodeOffset = Code(-1) > 0 ? 128 : 0;

template <class T, class Vector>
WEFT_INLINE void store_elements(T* to, Vector x, size_t count) {
  if constexpr (kFillsVector<T>) {
    store(to, x, count);
  } else if constexpr (sizeof(T) == 1) {
    if (count >= kLanes) {
      __builtin_memcpy(to, &x, kLanes);
    } else {
      copy_few_bytes<kLanes / 2>(to, &x, count);
    }
  } else {
    uint16_t few[kLanes];
    uint16_t* halves = count >= kLanes ? advance<uint16_t>(to, 0) : few;
    if constexpr (__is_enum(T)) {
      store_f16(halves, x);
    } else {
      store_low_halves(halves, x);
    }
    if (count < kLanes) copy_few_bytes<kLanes>(to, few, 2 * count);
  }
}

// A function that rounds `steps(inputs)` from the zero point, which must fit 30 bits, to bounded codes.
template <class Code, class Steps>
struct ToCodes {
  using Signed = int8_t __attribute__((vector_size(kVectorBytes)));

  WEFT_INLINE ToCodes(const ElementwiseParams& params, const Steps& function)
      : steps(function),
        zero(splat(params.output_zero_point - kCodeOffset<Code>)),
        min(Signed{} + static_cast<int8_t>(static_cast<int32_t>(params.min) + zero[0])),
        max(Signed{} + static_cast<int8_t>(static_cast<int32_t>(params.max) + zero[0])) {}

  template <class... Inputs>
  WEFT_INLINE Ints operator()(Inputs... inputs) const {
    return round_to_ints(steps(inputs...)) + zero;
  }

  // After narrowing, where one step bounds four vectors.
  WEFT_INLINE Bytes finish(Bytes narrowed) const {
    const auto x = bits_as<Signed>(narrowed), raised = x < min ? min : x;
    return bits_as<Bytes>(raised > max ? max : raised) ^ kCodeOffset<Code>;
  }

  Steps steps;
  Ints zero;
  Signed min, max;
};

template <class Code, class Steps>
WEFT_INLINE ToCodes<Code, Steps> to_codes(const ElementwiseParams& params, const Steps& steps) {
  return {params, steps};
}

// A function's results as they are stored: up to four vectors as bytes, or else the one vector.
template <class Out, class Function, class Vector>
WEFT_INLINE auto stored_form(const Function& function, Vector a, Ints b = Ints{}, Ints c = Ints{}, Ints d = Ints{}) {
  if constexpr (sizeof(Out) != 1) {
    return a;
  } else if constexpr (requires { function.finish(Bytes{}); }) {
    return function.finish(narrow_to_bytes(a, b, c, d));
  } else {
    return narrow_to_bytes(a, b, c, d);
  }
}

// How many vectors a row's main loop takes at once, which trades code size for speed:
//
//   kOneLoop       One loop for whole and partial vectors alike. For rare operations.
//   kOneVector     A loop of whole vectors, then the rest.
//   kFourVectors   Unrolled. For operations so cheap that the loop's own cost would show.
constexpr size_t kOneLoop = 0, kOneVector = 1, kFourVectors = 4;

// One input's part of a row. A repeated element is spread over a small buffer, where a zero mask keeps the reads.
template <class T>
struct MappedRow {
  const T* data;
  size_t mask = SIZE_MAX;

  WEFT_INLINE const T* at(size_t column) const { return data + (column & mask); }
};

template <class T, size_t kCount>
WEFT_INLINE MappedRow<T> mapped_row(const ElementwiseInput& input, size_t row, T (&spread)[kCount]) {
  const T* data = advance<T>(input.data, row * input.row_stride);
  if (!input.repeated) return {data};
  const T element = *data;
  WEFT_UNROLL
  for (T& copy : spread) copy = element;
  return {spread, 0};
}

template <size_t kVectors, class Out, class Function, class... In>
WEFT_INLINE void map_row(Out* y, size_t columns, const Function& function, MappedRow<In>... x) {
  constexpr size_t kStep = kLanesOf<Out>;
  const auto map_vector = [&](size_t i, size_t count) WEFT_INLINE_LAMBDA {
    store_elements(y + i, stored_form<Out>(function, function(load_elements(x.at(i), count)...)), count);
  };
  size_t i = 0;
  if constexpr (kVectors == kFourVectors) {
    for (; i + kFourVectors * kStep <= columns; i += kFourVectors * kStep) {
      decltype(function(load_elements(x.data, kStep)...)) results[kFourVectors];
      WEFT_UNROLL
      for (size_t v = 0; v < kFourVectors; ++v) results[v] = function(load_elements(x.at(i) + v * kStep, kStep)...);
      if constexpr (sizeof(Out) == 1) {
        store(y + i, stored_form<Out>(function, results[0], results[1], results[2], results[3]));
      } else {
        WEFT_UNROLL
        for (size_t v = 0; v < kFourVectors; ++v) store_elements(y + i + v * kStep, results[v], kStep);
      }
    }
  }
  if constexpr (kVectors == kOneLoop) {
    for (; i < columns; i += kStep) map_vector(i, columns - i);
  } else {
    for (i = opaque(i); i + kStep <= columns; i += kStep) map_vector(i, kStep);
    if (i < columns) map_vector(i, (columns - i) % kStep);
  }
}

template <size_t kVectors, class Out, class In, class Function>
WEFT_INLINE void map_unary(const ElementwiseBlock& given, const Function& function) {
  const ElementwiseBlock block = given;  // A copy, which stores cannot alias.
  for (size_t row = 0; row < block.rows; ++row) {
    map_row<kVectors>(advance<Out>(block.output, row * block.output_stride), block.columns, function,
                      MappedRow<In>{advance<In>(block.inputs[0].data, row * block.inputs[0].row_stride)});
  }
}

template <size_t kVectors, class Out, class In, class Function>
WEFT_INLINE void map_binary(const ElementwiseBlock& given, const Function& function) {
  const ElementwiseBlock block = given;
  In a[larger(kVectors, kOneVector) * kLanesOf<In>], b[larger(kVectors, kOneVector) * kLanesOf<In>];
  for (size_t row = 0; row < block.rows; ++row) {
    map_row<kVectors>(advance<Out>(block.output, row * block.output_stride), block.columns, function,
                      mapped_row(block.inputs[0], row, a), mapped_row(block.inputs[1], row, b));
  }
}

// Combines the lanes of `lanes(first, count)` over [0, length) into one number, in a fixed order.
template <class Vector, class Combine, class Lanes>
WEFT_INLINE auto fold_row(size_t length, Vector identity, const Combine& combine, const Lanes& lanes) {
  Vector result = identity;
  size_t i = 0;
  if (length >= kFourVectors * kLanes) {
    Vector partial[kFourVectors] = {identity, identity, identity, identity};
    for (; i + kFourVectors * kLanes <= length; i += kFourVectors * kLanes) {
      WEFT_UNROLL
      for (size_t v = 0; v < kFourVectors; ++v) partial[v] = combine(partial[v], lanes(i + v * kLanes, kLanes));
    }
    result = combine(combine(partial[0], partial[1]), combine(partial[2], partial[3]));
  }
  for (i = opaque(i); i < length; i += kLanes) {
    const size_t count = smaller(kLanes, length - i);
    result = combine(result, first_lanes(count) ? lanes(i, count) : identity);
  }
  return fold_lanes(result, combine);
}

}  // namespace
}  // namespace weft
