// AVX-512 F, BW, DQ and VL.
#pragma once

// GCC 12 warns of the undefined vectors within its own intrinsics.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop

#define WEFT_VECTOR_BYTES 64
#define WEFT_SIMD_MASKS
#include "ukernels/simd/types.h"

namespace weft {
namespace {

constexpr size_t kRegisters = 32, kTallestTile = 8;
constexpr bool kFusedMultiplyAdd = true;

template <class Vector>
WEFT_INLINE __m512i raw(Vector x) {
  return bits_as<__m512i>(x);
}

WEFT_INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
WEFT_INLINE Floats at_least(Floats x, Floats bound) { return _mm512_max_ps(bound, x); }
WEFT_INLINE Floats at_most(Floats x, Floats bound) { return _mm512_min_ps(bound, x); }
WEFT_INLINE Floats square_root(Floats x) { return _mm512_sqrt_ps(x); }
WEFT_INLINE Floats round_even(Floats x) {
  return _mm512_roundscale_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}
WEFT_INLINE Ints round_to_ints(Floats x) { return bits_as<Ints>(_mm512_cvtps_epi32(x)); }
WEFT_INLINE bool any(Ints mask) { return _mm512_movepi32_mask(raw(mask)) != 0; }

WEFT_INLINE Bytes load_masked(const void* from, size_t bytes) {
  return bits_as<Bytes>(_mm512_maskz_loadu_epi8((uint64_t{1} << bytes) - 1, from));
}
WEFT_INLINE void store_masked(void* to, Bytes x, size_t bytes) {
  _mm512_mask_storeu_epi8(to, (uint64_t{1} << bytes) - 1, raw(x));
}

WEFT_INLINE FewBytes load_few_masked(const void* from, size_t bytes) {
  return bits_as<FewBytes>(_mm_maskz_loadu_epi8(static_cast<__mmask16>((1U << bytes) - 1), from));
}
WEFT_INLINE void store_masked(void* to, FewBytes x, size_t bytes) {
  _mm_mask_storeu_epi8(to, static_cast<__mmask16>((1U << bytes) - 1), bits_as<__m128i>(x));
}

WEFT_INLINE Floats load_first(const void* from, size_t count) { return load_bytes<Floats>(from, 4 * count); }
WEFT_INLINE void store_first(void* to, Floats x, size_t count) { store_bytes(to, x, 4 * count); }

WEFT_INLINE Ints load_widened(const int8_t* from) {
  return bits_as<Ints>(_mm512_cvtepi8_epi32(load_as<__m128i>(from)));
}
WEFT_INLINE Ints load_widened(const uint8_t* from) {
  return bits_as<Ints>(_mm512_cvtepu8_epi32(load_as<__m128i>(from)));
}
WEFT_INLINE Ints load_widened(const uint16_t* from) {
  return bits_as<Ints>(_mm512_cvtepu16_epi32(load_as<__m256i>(from)));
}

WEFT_INLINE Shorts load_shorts(const int8_t* from) {
  return bits_as<Shorts>(_mm512_cvtepi8_epi16(load_as<__m256i>(from)));
}
WEFT_INLINE Shorts load_shorts(const uint8_t* from) {
  return bits_as<Shorts>(_mm512_cvtepu8_epi16(load_as<__m256i>(from)));
}

// Packing works within each quarter of a vector, so the pieces are then put in order.
WEFT_INLINE Shorts narrow_to_shorts(Ints a, Ints b) {
  const Ints order = {0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15};
  return bits_as<Shorts>(_mm512_permutexvar_epi32(raw(order), _mm512_packs_epi32(raw(a), raw(b))));
}
WEFT_INLINE Bytes narrow_to_bytes(Ints a, Ints b, Ints c, Ints d) {
  const Ints order = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
  const __m512i packed = _mm512_packs_epi16(_mm512_packs_epi32(raw(a), raw(b)), _mm512_packs_epi32(raw(c), raw(d)));
  return bits_as<Bytes>(_mm512_permutexvar_epi32(raw(order), packed));
}

WEFT_INLINE Ints dot_pairs(Shorts a, Shorts b) { return bits_as<Ints>(_mm512_madd_epi16(raw(a), raw(b))); }

// The finest permutation is of 16 bits, so it finds the pair of entries that holds the answer.
WEFT_INLINE Bytes look_up(const uint8_t* table, Bytes x) {
  const auto find = [&](Ushorts codes) WEFT_INLINE_LAMBDA {
    const auto pairs_in = [&](const uint8_t* half) WEFT_INLINE_LAMBDA {
      return bits_as<Ushorts>(
          _mm512_permutex2var_epi16(load_as<__m512i>(half), raw(codes >> 1), load_as<__m512i>(half + 64)));
    };
    const Ushorts pairs = codes < 128 ? pairs_in(table) : pairs_in(table + 128);
    return (codes & 1) != 0 ? pairs >> 8 : pairs & 0xFF;
  };
  return bits_as<Bytes>(find(bits_as<Ushorts>(x) & 0xFF) | find(bits_as<Ushorts>(x) >> 8) << 8);
}

WEFT_INLINE Bytes repeat_sixteen_bytes(const char* from) {
  return bits_as<Bytes>(_mm512_broadcast_i32x4(load_as<__m128i>(from)));
}

#define WEFT_SIMD_PERMUTE
WEFT_INLINE Floats permute(Floats x, Ints sources) { return _mm512_permutexvar_ps(raw(sources), x); }

#define WEFT_SIMD_HALVES
WEFT_INLINE Floats load_f16(const uint16_t* from) { return _mm512_cvtph_ps(load_as<__m256i>(from)); }
WEFT_INLINE void store_f16(uint16_t* to, Floats x) { store(to, _mm512_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT)); }

#define WEFT_SIMD_BYTE_PAIRS
WEFT_INLINE Shorts dot_byte_pairs(Bytes a, Bytes b) { return bits_as<Shorts>(_mm512_maddubs_epi16(raw(a), raw(b))); }

}  // namespace
}  // namespace weft
