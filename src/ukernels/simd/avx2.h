// The wrapper for AVX2 with FMA and F16C. scalar.h has the contract.
#pragma once

#include "ukernels/simd/avx_floats.h"

namespace weft {
namespace {

constexpr size_t kRegisters = 16, kTallestTile = 8;
constexpr bool kFusedMultiplyAdd = true;

WEFT_INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
WEFT_INLINE bool any(Ints mask) { return _mm256_movemask_epi8(raw(mask)) != 0; }

WEFT_INLINE Floats load_first(const void* from, size_t count) {
  const Ints wanted = Ints{0, 1, 2, 3, 4, 5, 6, 7} < static_cast<int32_t>(count);
  return _mm256_maskload_ps(static_cast<const float*>(from), raw(wanted));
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
    for (size_t i = 0; i < 4; ++i) {  // Clang unrolls only a loop whose count is fixed.
      if (i < size_t{64} >> bit) found[i] = _mm256_blendv_epi8(found[2 * i], found[2 * i + 1], odd);
    }
  }
  return bits_as<Bytes>(found[0]);
}

#define WEFT_SIMD_PERMUTE
WEFT_INLINE Floats permute(Floats x, Ints sources) { return _mm256_permutevar8x32_ps(x, raw(sources)); }

#define WEFT_SIMD_HALVES
WEFT_INLINE Floats load_f16(const uint16_t* from) { return _mm256_cvtph_ps(load_as<__m128i>(from)); }
WEFT_INLINE void store_f16(uint16_t* to, Floats x) { store(to, _mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT)); }

#define WEFT_SIMD_BYTE_PAIRS
WEFT_INLINE Shorts dot_byte_pairs(Bytes a, Bytes b) { return bits_as<Shorts>(_mm256_maddubs_epi16(raw(a), raw(b))); }

}  // namespace
}  // namespace weft
