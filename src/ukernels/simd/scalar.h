// The portable level. It has no intrinsics, and it states the contract that every other wrapper follows.
#pragma once

#define WEFT_VECTOR_BYTES 16
#include "ukernels/simd/types.h"

namespace weft {
namespace {

constexpr size_t kRegisters = 16;
// The most rows in a GEMM tile. Every height up to it is compiled, so it is no more than keeps the multipliers
// busy. Without vector registers, two rows fill the scalar ones.
constexpr size_t kTallestTile = 2;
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

template <int32_t kMax>
WEFT_INLINE Ints saturate(Ints x) {
  x = x < -kMax - 1 ? Ints{} - kMax - 1 : x;
  return x > kMax ? Ints{} + kMax : x;
}

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
WEFT_INLINE Shorts low_halves(Ints a, Ints b) {
  return __builtin_shufflevector(bits_as<Shorts>(a), bits_as<Shorts>(b), 0, 2, 4, 6, 8, 10, 12, 14);
}

// The lanes of four vectors in order, each saturated to int8_t.
WEFT_INLINE Bytes narrow_to_bytes(Ints a, Ints b, Ints c, Ints d) {
  const auto x = bits_as<Bytes>(low_halves(saturate<INT8_MAX>(a), saturate<INT8_MAX>(b)));
  const auto y = bits_as<Bytes>(low_halves(saturate<INT8_MAX>(c), saturate<INT8_MAX>(d)));
  return __builtin_shufflevector(x, y, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
}

// The lanes of two vectors in order, each saturated to int16_t.
WEFT_INLINE Shorts narrow_to_shorts(Ints a, Ints b) {
  return low_halves(saturate<INT16_MAX>(a), saturate<INT16_MAX>(b));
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
// - WEFT_SIMD_MASKS, with load_masked and store_masked of fewer bytes than a vector, and the like for FewBytes;
//   otherwise tails go in pieces.
// - WEFT_SIMD_PERMUTE, with permute(x, sources), whose lane i is x[sources[i]].
// - WEFT_SIMD_PAIRS, with add_pair_products(sums, a, b), which is sums + dot_pairs(a, b).
// - WEFT_SIMD_BYTE_PAIRS, with dot_byte_pairs(a, b): as dot_pairs, on unsigned and signed bytes. It may saturate.
// - WEFT_SIMD_WIDENING, with add_byte_products(sums, a, b, c, d), which adds to each lane four products of the signed
//   bytes of a and b, and four of c and d. Any four must fit 16 bits.
// - WEFT_SIMD_QUADS, with dot_quads(sums, a, b), which adds four products of bytes to each lane. Those of `b` are
//   signed, and those of `a` too unless kUnsignedQuads.
// - WEFT_SIMD_OCTETS, with multiply_octets(sums, a, b): `a` and `b` are two runs of eight signed bytes each, and lane
//   2i + j gains the dot product of a's run i and b's run j.
// - WEFT_SIMD_BY_LANE, with add_lane_products<kLane>(sums, a, b): multiply_add, add_pair_products or dot_quads, by the
//   type of `b`, with one 32-bit lane of `a` standing for all. Shorts in `b` come from part_pairs.
// - WEFT_SIMD_MATRIX, with the MatrixUnit that matrix_unit.h describes.
// - WEFT_SIMD_FP16, with the element Half, its vector Halves, splat_halves, and multiply_add, at_least, at_most and
//   add_lane_products (by a 16-bit lane) on those.

}  // namespace
}  // namespace weft
