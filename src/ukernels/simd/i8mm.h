// The wrapper for AArch64 with the int8 matrix multiply.
#pragma once

#include "ukernels/simd/neondot.h"

namespace weft {
namespace {

#define WEFT_SIMD_OCTETS
WEFT_INLINE Ints multiply_octets(Ints sums, Bytes a, Bytes b) {
  return vmmlaq_s32(sums, bits_as<int8x16_t>(a), bits_as<int8x16_t>(b));
}

}  // namespace
}  // namespace weft
