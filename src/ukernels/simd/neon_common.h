// What the 32-bit and 64-bit NEON wrappers share.
#pragma once

#include <arm_neon.h>

#define WEFT_VECTOR_BYTES 16
#include "ukernels/simd/types.h"

namespace weft {
namespace {

WEFT_INLINE Floats at_least(Floats x, Floats bound) { return vmaxq_f32(x, bound); }
WEFT_INLINE Floats at_most(Floats x, Floats bound) { return vminq_f32(x, bound); }

WEFT_INLINE Floats load_first(const void* from, size_t count) { return load_bytes<Floats>(from, 4 * count); }
WEFT_INLINE void store_first(void* to, Floats x, size_t count) { store_bytes(to, x, 4 * count); }

WEFT_INLINE Ints load_widened(const int8_t* from) {
  return vmovl_s16(vget_low_s16(vmovl_s8(vreinterpret_s8_u32(vdup_n_u32(load_as<uint32_t>(from))))));
}
WEFT_INLINE Ints load_widened(const uint8_t* from) {
#ifdef __aarch64__
  const Uints places = Uints{0, 1, 2, 3} | 0xFFFFFF00;  // An index outside the table gives zero.
  // Any intrinsic would also fill or clear the other lanes, which takes a turn from the multiplications.
  Bytes four;
  asm("ldr %s0, %1" : "=w"(four) : "m"(*reinterpret_cast<const uint8_t(*)[4]>(from)));
  return bits_as<Ints>(vqtbl1q_u8(four, bits_as<Bytes>(places)));
#else
  return bits_as<Ints>(vmovl_u16(vget_low_u16(vmovl_u8(vreinterpret_u8_u32(vdup_n_u32(load_as<uint32_t>(from)))))));
#endif
}
WEFT_INLINE Ints load_widened(const uint16_t* from) { return bits_as<Ints>(vmovl_u16(vld1_u16(from))); }

WEFT_INLINE Shorts load_shorts(const int8_t* from) { return vmovl_s8(vld1_s8(from)); }
WEFT_INLINE Shorts load_shorts(const uint8_t* from) { return bits_as<Shorts>(vmovl_u8(vld1_u8(from))); }

WEFT_INLINE Shorts narrow_to_shorts(Ints a, Ints b) { return vcombine_s16(vqmovn_s32(a), vqmovn_s32(b)); }
WEFT_INLINE Bytes narrow_to_bytes(Ints a, Ints b, Ints c, Ints d) {
  return bits_as<Bytes>(vcombine_s8(vqmovn_s16(narrow_to_shorts(a, b)), vqmovn_s16(narrow_to_shorts(c, d))));
}

// The sums of neighbouring lanes of two vectors, in order.
WEFT_INLINE Shorts add_neighbours(Shorts low, Shorts high) {
#ifdef __aarch64__
  return vpaddq_s16(low, high);
#else
  return vcombine_s16(vpadd_s16(vget_low_s16(low), vget_high_s16(low)),
                      vpadd_s16(vget_low_s16(high), vget_high_s16(high)));
#endif
}

#define WEFT_SIMD_WIDENING
WEFT_INLINE Ints add_byte_products(Ints sums, Bytes a, Bytes b, Bytes c, Bytes d) {
  const auto low = [](Bytes x) WEFT_INLINE_LAMBDA { return vget_low_s8(bits_as<int8x16_t>(x)); };
  const auto high = [](Bytes x) WEFT_INLINE_LAMBDA { return vget_high_s8(bits_as<int8x16_t>(x)); };
  return vpadalq_s16(sums, add_neighbours(vmlal_s8(vmull_s8(low(a), low(b)), low(c), low(d)),
                                          vmlal_s8(vmull_s8(high(a), high(b)), high(c), high(d))));
}

#define WEFT_SIMD_BY_LANE
// The first of each pair, then the second.
WEFT_INLINE Shorts part_pairs(Shorts x) {
#ifdef __aarch64__
  // GCC would look the bytes up in two copies of the vector.
  return bits_as<Shorts>(vqtbl1q_u8(bits_as<Bytes>(x), Bytes{0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15}));
#else
  return __builtin_shufflevector(x, x, 0, 2, 4, 6, 1, 3, 5, 7);
#endif
}

}  // namespace
}  // namespace weft
