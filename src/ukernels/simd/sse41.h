// The wrapper for SSE4.1: sse.h, with instructions that round and widen.
#pragma once

#include <smmintrin.h>

#include "ukernels/simd/sse.h"

namespace weft {
namespace {

WEFT_INLINE Floats round_even(Floats x) { return _mm_round_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC); }

WEFT_INLINE Ints load_widened(const int8_t* from) {
  return bits_as<Ints>(_mm_cvtepi8_epi32(_mm_cvtsi32_si128(load_as<int32_t>(from))));
}
WEFT_INLINE Ints load_widened(const uint8_t* from) {
  return bits_as<Ints>(_mm_cvtepu8_epi32(_mm_cvtsi32_si128(load_as<int32_t>(from))));
}
WEFT_INLINE Ints load_widened(const uint16_t* from) { return bits_as<Ints>(_mm_cvtepu16_epi32(_mm_loadu_si64(from))); }

WEFT_INLINE Shorts load_shorts(const int8_t* from) { return bits_as<Shorts>(_mm_cvtepi8_epi16(_mm_loadu_si64(from))); }
WEFT_INLINE Shorts load_shorts(const uint8_t* from) { return bits_as<Shorts>(_mm_cvtepu8_epi16(_mm_loadu_si64(from))); }

#define WEFT_SIMD_BYTE_PAIRS
WEFT_INLINE Shorts dot_byte_pairs(Bytes a, Bytes b) { return bits_as<Shorts>(_mm_maddubs_epi16(raw(a), raw(b))); }

}  // namespace
}  // namespace weft
