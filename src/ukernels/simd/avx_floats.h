// What the avx and avx2 wrappers share.
#pragma once

#include <immintrin.h>

#define WEFT_VECTOR_BYTES 32
#include "ukernels/simd/types.h"

namespace weft {
namespace {

template <class Vector>
WEFT_INLINE __m256i raw(Vector x) {
  return bits_as<__m256i>(x);
}

WEFT_INLINE Floats at_least(Floats x, Floats bound) { return _mm256_max_ps(bound, x); }
WEFT_INLINE Floats at_most(Floats x, Floats bound) { return _mm256_min_ps(bound, x); }
WEFT_INLINE Floats square_root(Floats x) { return _mm256_sqrt_ps(x); }
WEFT_INLINE Floats round_even(Floats x) { return _mm256_round_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC); }
WEFT_INLINE Ints round_to_ints(Floats x) { return bits_as<Ints>(_mm256_cvtps_epi32(x)); }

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

}  // namespace
}  // namespace weft
