// The wrapper for AArch64 with fp16 arithmetic.
#pragma once

#include "ukernels/simd/neon.h"

namespace weft {
namespace {

#define WEFT_SIMD_FP16
using Half = float16_t;
using Halves = float16x8_t;

WEFT_INLINE Halves splat_halves(float x) { return vdupq_n_f16(static_cast<Half>(x)); }
WEFT_INLINE Halves multiply_add(Halves a, Halves b, Halves c) { return vfmaq_f16(c, a, b); }
WEFT_INLINE Halves at_least(Halves x, Halves bound) { return vmaxq_f16(x, bound); }
WEFT_INLINE Halves at_most(Halves x, Halves bound) { return vminq_f16(x, bound); }

// GCC 12 makes two instructions of the intrinsic.
template <int kLane>
WEFT_INLINE Halves add_lane_products(Halves sums, Bytes a, Halves b) {
  asm("fmla %0.8h, %1.8h, %2.h[%3]" : "+w"(sums) : "w"(b), "x"(a), "i"(kLane));
  return sums;
}

}  // namespace
}  // namespace weft
