// What the pooling and resize families share.
#pragma once

#include "ukernels/rescaling.h"
#include "ukernels/simd/simd.h"

namespace weft {
namespace {

// Like for_each_vector, but a last step overlaps the one before, so the count is kStep unless the total is less.
template <size_t kStep, class Body>
WEFT_INLINE void for_each_overlapping(size_t total, Body body) {
  if (total < kStep) return body(0, total % kStep);
  for (size_t first = 0; first < total; first += kStep) body(smaller(first, total - kStep), kStep);
}

WEFT_INLINE Ints load_codes(const uint8_t* from, size_t count, const Rescaling& rescaling) {
  return load_widened(from, count) ^ rescaling.flip;
}

// Bounds unsigned codes and stores the first `count`, at most kMost.
template <size_t kMost>
WEFT_INLINE void store_codes(uint8_t* to, Bytes codes, size_t count, const Rescaling& rescaling) {
  const Bytes min = Bytes{} + rescaling.min_code, max = Bytes{} + rescaling.max_code;
  codes = codes < min ? min : codes;
  codes = (codes > max ? max : codes) ^ rescaling.flip;
  if (count >= kMost) {
    __builtin_memcpy(to, &codes, kMost);
  } else {
    copy_few_bytes<kMost / 2>(to, &codes, count);
  }
}

// The unsigned codes nearest to values that are given in steps of the output's scale.
WEFT_INLINE Bytes round_to_codes(const Floats (&steps)[4], const Rescaling& rescaling) {
  const auto code = [&](size_t i)
                        WEFT_INLINE_LAMBDA { return round_to_ints(steps[i]) + (rescaling.output_zero - 128); };
  return narrow_to_bytes(code(0), code(1), code(2), code(3)) ^ 128;
}

}  // namespace
}  // namespace weft
