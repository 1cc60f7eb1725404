#pragma once

// A tile is an array [rows][vectors] that lives in registers.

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

// Worth skipping where there are no bounds: on some cores a clamp takes turns with the multiplications.
template <size_t kRows, size_t kVectors>
WEFT_INLINE void clamp_tile(Floats (&values)[kRows][kVectors], float min, float max) {
  for_tile<kRows, kVectors>([&](size_t r, size_t v)
                                WEFT_INLINE_LAMBDA { values[r][v] = clamp(values[r][v], splat(min), splat(max)); });
}

// The first `count` columns of each row.
template <size_t kRows, size_t kVectors>
WEFT_INLINE void store_tile(float* to, size_t stride, const Floats (&values)[kRows][kVectors], size_t count) {
  for_tile<kRows, kVectors>([&](size_t r, size_t v) WEFT_INLINE_LAMBDA {
    if (r != 0 && v == 0) to = in_register(advance<float>(to, stride));
    store(to + v * kLanes, values[r][v], count - v * kLanes);
  });
}

}  // namespace
}  // namespace weft
