// With WEFT_EMULATE_LEVELS, this comes before the sources of the levels above AVX2, and gives them their intrinsics
// from SIMDe.
#pragma once

#define WEFT_EMULATE_LEVELS
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <immintrin.h>
// SIMDe declares this type again, as another one of the same size.
#define __mmask64 simde_mask64
#include <simde/x86/avx512.h>

#include <cstdint>

#include "tile_model.h"

// What SIMDe 0.8 lacks. Like the instructions, the masked forms touch no byte that the mask leaves out.
namespace weft::emulated {

template <class From, class To>
static inline simde__m512i widen(const void* vector) {
  From from[64 / sizeof(To)];
  To to[64 / sizeof(To)];
  __builtin_memcpy(from, vector, sizeof from);
  for (size_t i = 0; i < 64 / sizeof(To); ++i) to[i] = from[i];
  return __builtin_bit_cast(simde__m512i, to);
}

[[gnu::noinline, maybe_unused]] static void copy_masked(void* to, uint64_t mask, const void* from) {
  for (size_t i = 0; i < 64; ++i) {
    if (mask >> i & 1) static_cast<char*>(to)[i] = static_cast<const char*>(from)[i];
  }
}

static inline simde__m512i maskz_loadu_epi8(uint64_t mask, const void* from) {
  simde__m512i x{};
  copy_masked(&x, mask, from);
  return x;
}
static inline void mask_storeu_epi8(void* to, uint64_t mask, simde__m512i x) { copy_masked(to, mask, &x); }
static inline __m128i few_maskz_loadu_epi8(uint16_t mask, const void* from) {
  __m128i x{};
  copy_masked(&x, mask, from);
  return x;
}
static inline void few_mask_storeu_epi8(void* to, uint16_t mask, __m128i x) { copy_masked(to, mask, &x); }
static inline simde__m512i cvtepi8_epi32(__m128i x) { return widen<int8_t, int32_t>(&x); }
static inline simde__m512i cvtepu8_epi32(__m128i x) { return widen<uint8_t, int32_t>(&x); }
static inline simde__m512i cvtepu8_epi16(__m256i x) { return widen<uint8_t, int16_t>(&x); }

template <int kRounding>
static inline __m256i cvtps_ph(simde__m512 x) {
  __m256 halves[2];
  __builtin_memcpy(halves, &x, sizeof x);
  return _mm256_setr_m128i(_mm256_cvtps_ph(halves[0], kRounding), _mm256_cvtps_ph(halves[1], kRounding));
}

}  // namespace weft::emulated

namespace weft {

using TileInstructions = tile_model::Instructions;

// As VDPBF16PS, which adds the odd product first.
template <class Floats>
static inline Floats add_bf16_pairs(Floats sums, Floats a, Floats b) {
  for (size_t lane = 0; lane < sizeof sums / sizeof(float); ++lane) {
    const float left = a[lane], right = b[lane];
    const auto x = __builtin_bit_cast(uint32_t, left), y = __builtin_bit_cast(uint32_t, right);
    sums[lane] = tile_model::add_bf16_product(tile_model::add_bf16_product(sums[lane], x >> 16, y >> 16), x, y);
  }
  return sums;
}

}  // namespace weft

#undef _mm512_cvtps_ph
#define _mm512_cvtps_ph(x, rounding) weft::emulated::cvtps_ph<rounding>(x)
#define _mm512_maskz_loadu_epi8 weft::emulated::maskz_loadu_epi8
#define _mm512_mask_storeu_epi8 weft::emulated::mask_storeu_epi8
#define _mm_maskz_loadu_epi8 weft::emulated::few_maskz_loadu_epi8
#define _mm_mask_storeu_epi8 weft::emulated::few_mask_storeu_epi8
#define _mm512_cvtepi8_epi32 weft::emulated::cvtepi8_epi32
#define _mm512_cvtepu8_epi32 weft::emulated::cvtepu8_epi32
#define _mm512_cvtepu8_epi16 weft::emulated::cvtepu8_epi16
#define _mm256_dpbusd_avx_epi32 simde_mm256_dpbusd_epi32
#define _mm256_dpwssd_avx_epi32 simde_mm256_dpwssd_epi32
