// What the two WebAssembly wrappers share. The engine maps it to SSE or NEON, and sixteen registers suit both.
#pragma once

#include <wasm_simd128.h>

#define WEFT_VECTOR_BYTES 16
#include "ukernels/simd/types.h"

namespace weft {
namespace {

constexpr size_t kRegisters = 16, kTallestTile = 4;
// An engine may or may not fuse a relaxed multiply-add, so nothing may count on it.
constexpr bool kFusedMultiplyAdd = false;

template <class Vector>
WEFT_INLINE v128_t raw(Vector x) {
  return bits_as<v128_t>(x);
}

WEFT_INLINE Floats at_least(Floats x, Floats bound) { return bits_as<Floats>(wasm_f32x4_pmax(raw(x), raw(bound))); }
WEFT_INLINE Floats at_most(Floats x, Floats bound) { return bits_as<Floats>(wasm_f32x4_pmin(raw(x), raw(bound))); }
WEFT_INLINE Floats square_root(Floats x) { return bits_as<Floats>(wasm_f32x4_sqrt(raw(x))); }
WEFT_INLINE Floats round_even(Floats x) { return bits_as<Floats>(wasm_f32x4_nearest(raw(x))); }
WEFT_INLINE bool any(Ints mask) { return wasm_v128_any_true(raw(mask)); }

WEFT_INLINE Floats load_first(const void* from, size_t count) {
  const auto lane = [&](size_t i) { return i < count ? load_as<float>(static_cast<const char*>(from) + 4 * i) : 0.0F; };
  return Floats{lane(0), lane(1), lane(2), 0};
}
WEFT_INLINE void store_first(void* to, Floats x, size_t count) { store_bytes(to, x, 4 * count); }

WEFT_INLINE Ints load_widened(const int8_t* from) {
  return wasm_i32x4_extend_low_i16x8(wasm_i16x8_extend_low_i8x16(wasm_v128_load32_zero(from)));
}
WEFT_INLINE Ints load_widened(const uint8_t* from) {
  return wasm_u32x4_extend_low_u16x8(wasm_u16x8_extend_low_u8x16(wasm_v128_load32_zero(from)));
}
WEFT_INLINE Ints load_widened(const uint16_t* from) { return wasm_u32x4_load16x4(from); }

WEFT_INLINE Shorts load_shorts(const int8_t* from) { return bits_as<Shorts>(wasm_i16x8_load8x8(from)); }
WEFT_INLINE Shorts load_shorts(const uint8_t* from) { return bits_as<Shorts>(wasm_u16x8_load8x8(from)); }

WEFT_INLINE Shorts narrow_to_shorts(Ints a, Ints b) { return bits_as<Shorts>(wasm_i16x8_narrow_i32x4(a, b)); }
WEFT_INLINE Bytes narrow_to_bytes(Ints a, Ints b, Ints c, Ints d) {
  return bits_as<Bytes>(wasm_i8x16_narrow_i16x8(raw(narrow_to_shorts(a, b)), raw(narrow_to_shorts(c, d))));
}

WEFT_INLINE Ints dot_pairs(Shorts a, Shorts b) { return wasm_i32x4_dot_i16x8(raw(a), raw(b)); }

WEFT_INLINE Bytes look_up(const uint8_t* table, Bytes x) {
  WEFT_UNROLL
  for (size_t i = 0; i < kVectorBytes; ++i) x[i] = table[x[i]];
  return x;
}

}  // namespace
}  // namespace weft
