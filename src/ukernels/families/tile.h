// A tile is an array [rows][vectors] that lives in registers.
#pragma once

#include "ukernels/simd/simd.h"

namespace weft {
namespace {

template <size_t kRows, size_t kVectors, class Body>
WEFT_INLINE void for_tile(Body body) {
  WEFT_UNROLL
  for (size_t r = 0; r < kRows; ++r) {
    WEFT_UNROLL
    for (size_t v = 0; v < kVectors; ++v) body(r, v);
  }
}

// sum + a * b, in the sum's register. Of x86's three forms GCC often picks one that overwrites a factor, and then has
// to move or spill a full tile's sums.
template <class Vector>
WEFT_INLINE Vector accumulate(Vector sum, Vector a, Vector b) {
#if defined(__FMA__) && !defined(__clang__) && !defined(WEFT_EMULATE_LEVELS)
  if constexpr (kFusedMultiplyAdd) {
    asm("vfmadd231ps {%2, %1, %0|%0, %1, %2}" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
  }
#endif
  return multiply_add(a, b, sum);
}

// Worth skipping where there are no bounds: on some cores a clamp takes turns with the multiplications.
template <size_t kRows, size_t kVectors, class Vector>
WEFT_INLINE void clamp_tile(Vector (&values)[kRows][kVectors], float min, float max) {
  const Vector low = splat_as<Vector>(min), high = splat_as<Vector>(max);
  for_tile<kRows, kVectors>([&](size_t r, size_t v)
                                WEFT_INLINE_LAMBDA { values[r][v] = clamp(values[r][v], low, high); });
}

// The first `count` columns of each row.
template <size_t kRows, size_t kVectors, class Element, class Vector>
WEFT_INLINE void store_tile(Element* to, size_t stride, const Vector (&values)[kRows][kVectors], size_t count) {
  for_tile<kRows, kVectors>([&](size_t r, size_t v) WEFT_INLINE_LAMBDA {
    if (r != 0 && v == 0) to = in_register(advance<Element>(to, stride));
    store(to + v * kLanesOf<Vector>, values[r][v], count - v * kLanesOf<Vector>);
  });
}

}  // namespace
}  // namespace weft
