// NEON on 32-bit Arm, as far back as the Cortex-A8 and A9: no fused multiply-add, rounding, division or 16-bit floats.
#pragma once

#include "ukernels/simd/neon_common.h"

namespace weft {
namespace {

constexpr size_t kRegisters = 16, kTallestTile = 4;
constexpr bool kFusedMultiplyAdd = false;

WEFT_INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return a * b + c; }
WEFT_INLINE Floats square_root(Floats x) {
  return Floats{__builtin_sqrtf(x[0]), __builtin_sqrtf(x[1]), __builtin_sqrtf(x[2]), __builtin_sqrtf(x[3])};
}

WEFT_INLINE Floats round_even(Floats x) {
  // Floats from 2^23 up are whole, so adding that rounds.
  const Floats shift = vdupq_n_f32(0x1p23F), magnitude = vabsq_f32(x);
  return vbslq_f32(vshrq_n_u32(vcltq_f32(magnitude, shift), 1), magnitude + shift - shift, x);
}
WEFT_INLINE Ints round_to_ints(Floats x) { return vcvtq_s32_f32(round_even(x)); }

WEFT_INLINE bool any(Ints mask) { return vget_lane_u64(vreinterpret_u64_s16(vmovn_s32(mask)), 0) != 0; }

WEFT_INLINE Ints dot_pairs(Shorts a, Shorts b) {
  const Shorts x = part_pairs(a), y = part_pairs(b);
  return vmlal_s16(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vget_high_s16(x), vget_high_s16(y));
}

WEFT_INLINE Bytes look_up(const uint8_t* table, Bytes x) {
  uint8x8_t low{}, high{};
  WEFT_UNROLL
  for (size_t first = 0; first < 256; first += 32, x -= 32) {
    const auto entries = load_as<uint8x8x4_t>(table + first);
    low = vtbx4_u8(low, entries, vget_low_u8(x));
    high = vtbx4_u8(high, entries, vget_high_u8(x));
  }
  return vcombine_u8(low, high);
}

template <int kLane>
WEFT_INLINE Floats add_lane_products(Floats sums, Bytes a, Floats b) {
  return vmlaq_lane_f32(sums, b, kLane < 2 ? vget_low_f32(bits_as<Floats>(a)) : vget_high_f32(bits_as<Floats>(a)),
                        kLane % 2);
}
template <int kLane>
WEFT_INLINE Ints add_lane_products(Ints sums, Bytes a, Shorts b) {
  const int16x4_t pairs = kLane < 2 ? vget_low_s16(bits_as<Shorts>(a)) : vget_high_s16(bits_as<Shorts>(a));
  return vmlal_lane_s16(vmlal_lane_s16(sums, vget_low_s16(b), pairs, kLane % 2 * 2), vget_high_s16(b), pairs,
                        kLane % 2 * 2 + 1);
}

}  // namespace
}  // namespace weft
