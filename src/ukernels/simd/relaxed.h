// WebAssembly's relaxed SIMD: single instructions of the processor, where engines would otherwise need several.
#pragma once

#include "ukernels/simd/wasm.h"

namespace weft {
namespace {

WEFT_INLINE Floats multiply_add(Floats a, Floats b, Floats c) {
  return bits_as<Floats>(wasm_f32x4_relaxed_madd(raw(a), raw(b), raw(c)));
}
WEFT_INLINE Ints round_to_ints(Floats x) { return wasm_i32x4_relaxed_trunc_f32x4(raw(round_even(x))); }

// Engines differ on unsigned bytes above 127. Kernels give vectors of this length only nibbles.
#define WEFT_SIMD_BYTE_PAIRS
WEFT_INLINE Shorts dot_byte_pairs(Bytes a, Bytes b) {
  return bits_as<Shorts>(wasm_i16x8_relaxed_dot_i8x16_i7x16(raw(b), raw(a)));
}

}  // namespace
}  // namespace weft
