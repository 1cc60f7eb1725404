#pragma once

// The portable level. It has no intrinsics, and it states the contract that every other wrapper follows.

#define WEFT_VECTOR_BYTES 16
#include "ukernels/simd/types.h"

namespace weft {
namespace {

constexpr size_t kRegisters = 16;
constexpr bool kFusedMultiplyAdd = false;

template <class Vector, class Function>
WEFT_INLINE Vector from_lanes(Function lane) {
  Vector result{};
  WEFT_UNROLL
  for (size_t i = 0; i < sizeof result / sizeof result[0]; ++i) result[i] = lane(i);
  return result;
}

// a * b + c, with one rounding if kFusedMultiplyAdd.
WEFT_INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return a * b + c; }

// A NaN in `x` is kept. `bound` must not be NaN.
WEFT_INLINE Floats at_least(Floats x, Floats bound) { return bound > x ? bound : x; }
WEFT_INLINE Floats at_most(Floats x, Floats bound) { return bound < x ? bound : x; }

WEFT_INLINE Floats square_root(Floats x) {
  return from_lanes<Floats>([&](size_t i) { return __builtin_sqrtf(x[i]); });
}

// To the nearest whole number, ties to even.
WEFT_INLINE Floats round_even(Floats x) {
  return from_lanes<Floats>([&](size_t i) { return __builtin_rintf(x[i]); });
}

// Likewise. Lanes outside the range of int32_t give unspecified values.
WEFT_INLINE Ints round_to_ints(Floats x) {
  return __builtin_convertvector(x > -0x1p31F && x < 0x1p31F ? round_even(x) : Floats{}, Ints);
}

// Whether any lane of a comparison's result is set.
WEFT_INLINE bool any(Ints mask) { return (mask[0] | mask[1] | mask[2] | mask[3]) != 0; }

// The first `count` 32-bit lanes, fewer than kLanes; the rest are zero.
WEFT_INLINE Floats load_first(const void* from, size_t count) { return load_bytes<Floats>(from, 4 * count); }
WEFT_INLINE void store_first(void* to, Floats x, size_t count) { store_bytes(to, x, 4 * count); }

// kLanes elements, widened.
WEFT_INLINE Ints load_widened(const int8_t* from) {
  return from_lanes<Ints>([&](size_t i) { return from[i]; });
}
WEFT_INLINE Ints load_widened(const uint8_t* from) {
  return from_lanes<Ints>([&](size_t i) { return from[i]; });
}
WEFT_INLINE Ints load_widened(const uint16_t* from) {
  return from_lanes<Ints>([&](size_t i) { return from[i]; });
}

// 2 * kLanes elements, widened.
WEFT_INLINE Shorts load_shorts(const int8_t* from) {
  return from_lanes<Shorts>([&](size_t i) { return from[i]; });
}
WEFT_INLINE Shorts load_shorts(const uint8_t* from) {
  return from_lanes<Shorts>([&](size_t i) { return from[i]; });
}

// The lanes of four vectors in order, each saturated to int8_t.
WEFT_INLINE Bytes narrow_to_bytes(Ints a, Ints b, Ints c, Ints d) {
  const Ints all[] = {a, b, c, d};
  return from_lanes<Bytes>([&](size_t i) {
    const int32_t x = all[i / kLanes][i % kLanes];
    return x < -128 ? -128 : x > 127 ? 127 : x;
  });
}

// The lanes of two vectors in order, each saturated to int16_t.
WEFT_INLINE Shorts narrow_to_shorts(Ints a, Ints b) {
  return from_lanes<Shorts>([&](size_t i) {
    const int32_t x = i < kLanes ? a[i] : b[i - kLanes];
    return x < -32768 ? -32768 : x > 32767 ? 32767 : x;
  });
}

// Lane i is a[2i] * b[2i] + a[2i + 1] * b[2i + 1].
WEFT_INLINE Ints dot_pairs(Shorts a, Shorts b) {
  return from_lanes<Ints>([&](size_t i) { return a[2 * i] * b[2 * i] + a[2 * i + 1] * b[2 * i + 1]; });
}

// Each byte replaced by its entry in a table of 256.
WEFT_INLINE Bytes look_up(const uint8_t* table, Bytes x) {
  return from_lanes<Bytes>([&](size_t i) { return table[x[i]]; });
}

// A wrapper may also define:
// - WEFT_SIMD_HALVES, with load_f16 and store_f16; otherwise simd.h converts with integer arithmetic.
// - WEFT_SIMD_NIBBLES, with dot_nibbles; otherwise simd.h builds it from dot_pairs.
// - WEFT_SIMD_QUADS, with dot_quads(sums, a, b), which adds four products of signed bytes to each lane.

}  // namespace
}  // namespace weft
