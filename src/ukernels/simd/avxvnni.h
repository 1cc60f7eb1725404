#pragma once

#include "ukernels/simd/avx2.h"

namespace weft {
namespace {

#define WEFT_SIMD_PAIRS
WEFT_INLINE Ints add_pair_products(Ints sums, Shorts a, Shorts b) {
  return bits_as<Ints>(_mm256_dpwssd_avx_epi32(raw(sums), raw(a), raw(b)));
}

#define WEFT_SIMD_QUADS
constexpr bool kUnsignedQuads = true;
WEFT_INLINE Ints dot_quads(Ints sums, Bytes a, Bytes b) {
  return bits_as<Ints>(_mm256_dpbusd_avx_epi32(raw(sums), raw(a), raw(b)));
}

}  // namespace
}  // namespace weft
