#pragma once

#include <immintrin.h>

#define WEFT_VECTOR_BYTES 32
#include "ukernels/simd/types.h"

namespace weft {
namespace {

constexpr size_t kRegisters = 16;
constexpr bool kFusedMultiplyAdd = true;

template <class Vector>
WEFT_INLINE __m256i raw(Vector x) {
  return bits_as<__m256i>(x);
}

WEFT_INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
WEFT_INLINE Floats at_least(Floats x, Floats bound) { return _mm256_max_ps(bound, x); }
WEFT_INLINE Floats at_most(Floats x, Floats bound) { return _mm256_min_ps(bound, x); }
WEFT_INLINE Floats square_root(Floats x) { return _mm256_sqrt_ps(x); }
WEFT_INLINE Floats round_even(Floats x) { return _mm256_round_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC); }
WEFT_INLINE Ints round_to_ints(Floats x) { return bits_as<Ints>(_mm256_cvtps_epi32(x)); }
WEFT_INLINE bool any(Ints mask) { return _mm256_movemask_epi8(raw(mask)) != 0; }

WEFT_INLINE Floats load_first(const void* from, size_t count) {
  const Ints wanted = Ints{0, 1, 2, 3, 4, 5, 6, 7} < static_cast<int32_t>(count);
  return _mm256_maskload_ps(static_cast<const float*>(from), raw(wanted));
}

// In pieces, because masked stores are slow on AMD.
WEFT_INLINE void store_first(void* to, Floats x, size_t count) {
  auto* next = static_cast<char*>(to);
  __m128 rest = _mm256_castps256_ps128(x);
  if (count & 4) {
    store(next, rest);
    rest = _mm256_extractf128_ps(x, 1);
    next += 16;
  }
  if (count & 2) {
    _mm_storeu_si64(next, _mm_castps_si128(rest));
    rest = _mm_movehl_ps(rest, rest);
    next += 8;
  }
  if (count & 1) store(next, _mm_cvtss_f32(rest));
}

WEFT_INLINE Ints load_widened(const int8_t* from) { return bits_as<Ints>(_mm256_cvtepi8_epi32(_mm_loadu_si64(from))); }
WEFT_INLINE Ints load_widened(const uint8_t* from) { return bits_as<Ints>(_mm256_cvtepu8_epi32(_mm_loadu_si64(from))); }
WEFT_INLINE Ints load_widened(const uint16_t* from) {
  return bits_as<Ints>(_mm256_cvtepu16_epi32(load_as<__m128i>(from)));
}

WEFT_INLINE Shorts load_shorts(const int8_t* from) {
  return bits_as<Shorts>(_mm256_cvtepi8_epi16(load_as<__m128i>(from)));
}
WEFT_INLINE Shorts load_shorts(const uint8_t* from) {
  return bits_as<Shorts>(_mm256_cvtepu8_epi16(load_as<__m128i>(from)));
}

WEFT_INLINE Shorts narrow_to_shorts(Ints a, Ints b) {
  return bits_as<Shorts>(_mm256_permute4x64_epi64(_mm256_packs_epi32(raw(a), raw(b)), 0xD8));
}
WEFT_INLINE Bytes narrow_to_bytes(Ints a, Ints b, Ints c, Ints d) {
  const __m256i packed = _mm256_packs_epi16(_mm256_packs_epi32(raw(a), raw(b)), _mm256_packs_epi32(raw(c), raw(d)));
  return bits_as<Bytes>(_mm256_permutevar8x32_epi32(packed, raw(Ints{0, 4, 1, 5, 2, 6, 3, 7})));
}

WEFT_INLINE Ints dot_pairs(Shorts a, Shorts b) { return bits_as<Ints>(_mm256_madd_epi16(raw(a), raw(b))); }

WEFT_INLINE Bytes look_up(const uint8_t* table, Bytes x) {
  // A shuffle gives zero where the index's top bit is set, so each half of the table answers for its own codes.
  // Bits 4 to 6 then choose among the eight rows of a half.
  const auto row = [&](size_t i, Bytes index) WEFT_INLINE_LAMBDA {
    return _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(load_as<__m128i>(table + 16 * i)), raw(index));
  };
  __m256i found[8];
  WEFT_UNROLL
  for (size_t i = 0; i < 8; ++i) found[i] = row(i, x) | row(i + 8, x ^ 0x80);
  WEFT_UNROLL
  for (size_t bit = 4; bit < 7; ++bit) {
    const __m256i odd = raw(bits_as<Ushorts>(x) << (7 - bit));
    WEFT_UNROLL
    for (size_t i = 0; i < size_t{64} >> bit; ++i) found[i] = _mm256_blendv_epi8(found[2 * i], found[2 * i + 1], odd);
  }
  return bits_as<Bytes>(found[0]);
}

#define WEFT_SIMD_HALVES
WEFT_INLINE Floats load_f16(const uint16_t* from) { return _mm256_cvtph_ps(load_as<__m128i>(from)); }
WEFT_INLINE void store_f16(uint16_t* to, Floats x) { store(to, _mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT)); }

#define WEFT_SIMD_NIBBLES
WEFT_INLINE Ints dot_nibbles(Bytes nibbles, Bytes low_factors, Bytes high_factors) {
  // Four products of a nibble and a byte stay far inside 16 bits.
  const __m256i low = _mm256_maddubs_epi16(raw(nibbles & 15), raw(low_factors));
  const __m256i high = _mm256_maddubs_epi16(raw(nibbles >> 4), raw(high_factors));
  return dot_pairs(bits_as<Shorts>(low) + bits_as<Shorts>(high), Shorts{} + 1);
}

}  // namespace
}  // namespace weft
