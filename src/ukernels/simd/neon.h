// The wrapper for any AArch64 processor. scalar.h has the contract.
#pragma once

#include "ukernels/simd/neon_common.h"

namespace weft {
namespace {

constexpr size_t kRegisters = 32, kTallestTile = 8;
constexpr bool kFusedMultiplyAdd = true;

WEFT_INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }
WEFT_INLINE Floats square_root(Floats x) { return vsqrtq_f32(x); }
WEFT_INLINE Floats round_even(Floats x) { return vrndnq_f32(x); }
WEFT_INLINE Ints round_to_ints(Floats x) { return vcvtnq_s32_f32(x); }
WEFT_INLINE bool any(Ints mask) { return vmaxvq_u32(bits_as<Uints>(mask)) != 0; }

WEFT_INLINE Ints dot_pairs(Shorts a, Shorts b) {
  return vpaddq_s32(vmull_s16(vget_low_s16(a), vget_low_s16(b)), vmull_high_s16(a, b));
}

WEFT_INLINE Bytes look_up(const uint8_t* table, Bytes x) {
  Bytes found = vqtbl4q_u8(vld1q_u8_x4(table), x);
  WEFT_UNROLL
  for (int first = 64; first < 256; first += 64) {
    found = vqtbx4q_u8(found, vld1q_u8_x4(table + first), x - static_cast<uint8_t>(first));
  }
  return found;
}

// Given the intrinsic, GCC 12 may keep each lane in a register of its own.
template <int kLane>
WEFT_INLINE Floats add_lane_products(Floats sums, Bytes a, Floats b) {
  asm("fmla %0.4s, %1.4s, %2.s[%3]" : "+w"(sums) : "w"(b), "w"(a), "i"(kLane));
  return sums;
}
template <int kLane>
WEFT_INLINE Ints add_lane_products(Ints sums, Bytes a, Shorts b) {
  asm("smlal %0.4s, %1.4h, %2.h[%3]" : "+w"(sums) : "w"(b), "x"(a), "i"(2 * kLane));
  asm("smlal2 %0.4s, %1.8h, %2.h[%3]" : "+w"(sums) : "w"(b), "x"(a), "i"(2 * kLane + 1));
  return sums;
}

#define WEFT_SIMD_HALVES
WEFT_INLINE Floats load_f16(const uint16_t* from) { return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from))); }
WEFT_INLINE void store_f16(uint16_t* to, Floats x) { vst1_u16(to, vreinterpret_u16_f16(vcvt_f16_f32(x))); }

}  // namespace
}  // namespace weft
