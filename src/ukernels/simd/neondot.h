// The wrapper for AArch64 with byte dot products.
#pragma once

#include "ukernels/simd/neon.h"

namespace weft {
namespace {

#define WEFT_SIMD_QUADS
constexpr bool kUnsignedQuads = false;
WEFT_INLINE Ints dot_quads(Ints sums, Bytes a, Bytes b) {
  return vdotq_s32(sums, bits_as<int8x16_t>(a), bits_as<int8x16_t>(b));
}

template <int kLane>
WEFT_INLINE Ints add_lane_products(Ints sums, Bytes a, Bytes b) {
  asm("sdot %0.4s, %1.16b, %2.4b[%3]" : "+w"(sums) : "w"(b), "w"(a), "i"(kLane));
  return sums;
}

}  // namespace
}  // namespace weft
