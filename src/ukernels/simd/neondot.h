#pragma once

#include "ukernels/simd/neon.h"

namespace weft {
namespace {

#define WEFT_SIMD_QUADS
WEFT_INLINE Ints dot_quads(Ints sums, Bytes a, Bytes b) {
  return vdotq_s32(sums, bits_as<int8x16_t>(a), bits_as<int8x16_t>(b));
}

#define WEFT_SIMD_NIBBLES
WEFT_INLINE Ints dot_nibbles(Bytes nibbles, Bytes low_factors, Bytes high_factors) {
  return dot_quads(dot_quads(Ints{}, nibbles & 15, low_factors), nibbles >> 4, high_factors);
}

}  // namespace
}  // namespace weft
