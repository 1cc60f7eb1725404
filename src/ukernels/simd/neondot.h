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
  return vdotq_laneq_s32(sums, bits_as<int8x16_t>(b), bits_as<int8x16_t>(a), kLane);
}

}  // namespace
}  // namespace weft
