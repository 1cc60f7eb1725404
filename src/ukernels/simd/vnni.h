// VNNI at either width. Its wrappers define WEFT_VNNI(name), the intrinsic for an instruction, and include this.
#pragma once

namespace weft {
namespace {

#define WEFT_SIMD_PAIRS
WEFT_INLINE Ints add_pair_products(Ints sums, Shorts a, Shorts b) {
  return bits_as<Ints>(WEFT_VNNI(dpwssd)(raw(sums), raw(a), raw(b)));
}

#define WEFT_SIMD_QUADS
constexpr bool kUnsignedQuads = true;
WEFT_INLINE Ints dot_quads(Ints sums, Bytes a, Bytes b) {
#if WEFT_VECTOR_BYTES == 64 && !defined(__clang__) && !defined(WEFT_EMULATE_LEVELS)
  // The intrinsic has another type, so GCC keeps each sum of an unrolled tile in both, and spills.
  asm("vpdpbusd {%2, %1, %0|%0, %1, %2}" : "+v"(sums) : "v"(a), "v"(b));
  return sums;
#else
  return bits_as<Ints>(WEFT_VNNI(dpbusd)(raw(sums), raw(a), raw(b)));
#endif
}

}  // namespace
}  // namespace weft
