#pragma once

#include <arm_neon.h>

#define WEFT_VECTOR_BYTES 16
#include "ukernels/simd/types.h"

namespace weft {
namespace {

constexpr size_t kRegisters = 32;
constexpr bool kFusedMultiplyAdd = true;

WEFT_INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }
WEFT_INLINE Floats at_least(Floats x, Floats bound) { return vmaxq_f32(x, bound); }
WEFT_INLINE Floats at_most(Floats x, Floats bound) { return vminq_f32(x, bound); }
WEFT_INLINE Floats square_root(Floats x) { return vsqrtq_f32(x); }
WEFT_INLINE Floats round_even(Floats x) { return vrndnq_f32(x); }
WEFT_INLINE Ints round_to_ints(Floats x) { return vcvtnq_s32_f32(x); }
WEFT_INLINE bool any(Ints mask) { return vmaxvq_u32(bits_as<Uints>(mask)) != 0; }

WEFT_INLINE Floats load_first(const void* from, size_t count) { return load_bytes<Floats>(from, 4 * count); }
WEFT_INLINE void store_first(void* to, Floats x, size_t count) { store_bytes(to, x, 4 * count); }

WEFT_INLINE Ints load_widened(const int8_t* from) {
  return vmovl_s16(vget_low_s16(vmovl_s8(vreinterpret_s8_u32(vdup_n_u32(load_as<uint32_t>(from))))));
}
WEFT_INLINE Ints load_widened(const uint8_t* from) {
  return bits_as<Ints>(vmovl_u16(vget_low_u16(vmovl_u8(vreinterpret_u8_u32(vdup_n_u32(load_as<uint32_t>(from)))))));
}
WEFT_INLINE Ints load_widened(const uint16_t* from) { return bits_as<Ints>(vmovl_u16(vld1_u16(from))); }

WEFT_INLINE Shorts load_shorts(const int8_t* from) { return vmovl_s8(vld1_s8(from)); }
WEFT_INLINE Shorts load_shorts(const uint8_t* from) { return bits_as<Shorts>(vmovl_u8(vld1_u8(from))); }

WEFT_INLINE Shorts narrow_to_shorts(Ints a, Ints b) { return vqmovn_high_s32(vqmovn_s32(a), b); }
WEFT_INLINE Bytes narrow_to_bytes(Ints a, Ints b, Ints c, Ints d) {
  return bits_as<Bytes>(vqmovn_high_s16(vqmovn_s16(narrow_to_shorts(a, b)), narrow_to_shorts(c, d)));
}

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

#define WEFT_SIMD_HALVES
WEFT_INLINE Floats load_f16(const uint16_t* from) { return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from))); }
WEFT_INLINE void store_f16(uint16_t* to, Floats x) { vst1_u16(to, vreinterpret_u16_f16(vcvt_f16_f32(x))); }

}  // namespace
}  // namespace weft
