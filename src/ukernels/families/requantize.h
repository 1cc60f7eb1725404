#pragma once

#include "ukernels/requantization.h"
#include "ukernels/simd/simd.h"

namespace weft {
namespace {

struct Requantizer {
  WEFT_INLINE explicit Requantizer(const Requantization& given)
      : min(splat(given.min)), max(splat(given.max)), zero_point(splat(given.zero_point)), flip(Bytes{} + given.flip) {}

  // Stores the first `count` lanes of consecutive vectors, whose values are in steps of the output's scale.
  template <size_t kVectors>
  WEFT_INLINE void store(void* to, const Floats (&steps)[kVectors], size_t count) const {
    WEFT_UNROLL
    for (size_t first = 0; first < kVectors; first += 4) {
      const auto code = [&](size_t i) WEFT_INLINE_LAMBDA {
        // A short group repeats its first pair, which saves the work of packing another.
        const size_t v = first + i < kVectors ? first + i : smaller(first + i % 2, kVectors - 1);
        return round_to_ints(clamp(steps[v], min, max)) + zero_point;
      };
      const Bytes bytes = narrow_to_bytes(code(0), code(1), code(2), code(3)) ^ flip;
      const size_t whole = smaller<size_t>(kVectors - first, 4) * kLanes;
      if (count >= first * kLanes + whole) {
        __builtin_memcpy(advance<char>(to, first * kLanes), &bytes, whole);
      } else {
        store_bytes(advance<char>(to, first * kLanes), bytes, count - first * kLanes);
      }
    }
  }

  Floats min, max;
  Ints zero_point;
  Bytes flip;
};

}  // namespace
}  // namespace weft
