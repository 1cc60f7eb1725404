// The wrapper for any x86-64 processor: sse.h, and stand-ins for what SSE4.1 adds.
#pragma once

#include "ukernels/simd/sse.h"

namespace weft {
namespace {

WEFT_INLINE Floats round_even(Floats x) {
  // The conversion answers INT32_MIN for NaN and for magnitudes that are whole already.
  const Ints whole = round_to_ints(x);
  const Ints with_sign = bits_as<Ints>(__builtin_convertvector(whole, Floats)) | (bits_as<Ints>(x) & INT32_MIN);
  return whole == INT32_MIN ? x : bits_as<Floats>(with_sign);
}

WEFT_INLINE Ints load_widened(const int8_t* from) {
  const __m128i bytes = _mm_cvtsi32_si128(load_as<int32_t>(from)), doubled = _mm_unpacklo_epi8(bytes, bytes);
  return bits_as<Ints>(_mm_unpacklo_epi16(doubled, doubled)) >> 24;
}
WEFT_INLINE Ints load_widened(const uint8_t* from) {
  const __m128i bytes = _mm_cvtsi32_si128(load_as<int32_t>(from));
  return bits_as<Ints>(_mm_unpacklo_epi16(_mm_unpacklo_epi8(bytes, __m128i{}), __m128i{}));
}
WEFT_INLINE Ints load_widened(const uint16_t* from) {
  return bits_as<Ints>(_mm_unpacklo_epi16(_mm_loadu_si64(from), __m128i{}));
}

WEFT_INLINE Shorts load_shorts(const int8_t* from) {
  const __m128i bytes = _mm_loadu_si64(from);
  return bits_as<Shorts>(_mm_unpacklo_epi8(bytes, bytes)) >> 8;
}
WEFT_INLINE Shorts load_shorts(const uint8_t* from) {
  return bits_as<Shorts>(_mm_unpacklo_epi8(_mm_loadu_si64(from), __m128i{}));
}

}  // namespace
}  // namespace weft
