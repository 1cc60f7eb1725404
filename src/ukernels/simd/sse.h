// What the sse2 and sse41 wrappers share.
#pragma once

#include <emmintrin.h>

#define WEFT_VECTOR_BYTES 16
#include "ukernels/simd/types.h"

namespace weft {
namespace {

constexpr size_t kRegisters = 16, kTallestTile = 4;
constexpr bool kFusedMultiplyAdd = false;

template <class Vector>
WEFT_INLINE __m128i raw(Vector x) {
  return bits_as<__m128i>(x);
}

WEFT_INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return a * b + c; }
WEFT_INLINE Floats at_least(Floats x, Floats bound) { return _mm_max_ps(bound, x); }
WEFT_INLINE Floats at_most(Floats x, Floats bound) { return _mm_min_ps(bound, x); }
WEFT_INLINE Floats square_root(Floats x) { return _mm_sqrt_ps(x); }
WEFT_INLINE Ints round_to_ints(Floats x) { return bits_as<Ints>(_mm_cvtps_epi32(x)); }
WEFT_INLINE bool any(Ints mask) { return _mm_movemask_epi8(raw(mask)) != 0; }

WEFT_INLINE Floats load_first(const void* from, size_t count) {
  const auto lane = [&](size_t i) { return i < count ? load_as<float>(static_cast<const char*>(from) + 4 * i) : 0.0F; };
  return Floats{lane(0), lane(1), lane(2), 0};
}
WEFT_INLINE void store_first(void* to, Floats x, size_t count) { store_bytes(to, x, 4 * count); }

WEFT_INLINE Shorts narrow_to_shorts(Ints a, Ints b) { return bits_as<Shorts>(_mm_packs_epi32(raw(a), raw(b))); }
WEFT_INLINE Bytes narrow_to_bytes(Ints a, Ints b, Ints c, Ints d) {
  return bits_as<Bytes>(_mm_packs_epi16(raw(narrow_to_shorts(a, b)), raw(narrow_to_shorts(c, d))));
}

WEFT_INLINE Ints dot_pairs(Shorts a, Shorts b) { return bits_as<Ints>(_mm_madd_epi16(raw(a), raw(b))); }

WEFT_INLINE Bytes look_up(const uint8_t* table, Bytes x) {
  Ushorts pairs = bits_as<Ushorts>(x);
  WEFT_UNROLL
  for (size_t i = 0; i < 8; ++i) pairs[i] = table[pairs[i] & 0xFF] | table[pairs[i] >> 8] << 8;
  return bits_as<Bytes>(pairs);
}

}  // namespace
}  // namespace weft
