// The end of every kernel that stores 8-bit codes, by the rule in ukernels/requantization.h.
#pragma once

#include "ukernels/requantization.h"
#include "ukernels/simd/simd.h"

namespace weft {
namespace {

struct Requantizer {
  WEFT_INLINE explicit Requantizer(const Requantization& given)
      : min(splat(given.min)), max(splat(given.max)), zero_point(splat(given.zero_point)), flip(Bytes{} + given.flip) {}

  // Stores the first `count` columns of each row of a tile, whose values are in steps of the output's scale.
  template <size_t kRows, size_t kVectors>
  WEFT_INLINE void store(char* to, size_t stride, const Floats (&steps)[kRows][kVectors], size_t count) const {
    // Four vectors are narrowed at a time, whichever rows they are in.
    constexpr size_t kTotal = kRows * kVectors, kRun = kVectors % 4 == 0 ? 4 : kVectors % 2 == 0 ? 2 : 1;
    WEFT_UNROLL
    for (size_t first = 0; first < kTotal; first += 4) {
      const auto code = [&](size_t i) WEFT_INLINE_LAMBDA {
        const size_t at = first + i < kTotal ? first + i : smaller(first + i % 2, kTotal - 1);
        return round_to_ints(clamp(steps[at / kVectors][at % kVectors], min, max)) + zero_point;
      };
      const Bytes bytes = narrow_to_bytes(code(0), code(1), code(2), code(3)) ^ flip;
      WEFT_UNROLL
      for (size_t i = 0; i < 4; i += kRun) {
        if (first + i >= kTotal) break;
        const size_t column = (first + i) % kVectors * kLanes;
        if (column == 0 && first + i != 0) to = in_register(to + stride);
        const char* run = advance<char>(&bytes, i * kLanes);
        store_run<kRun * kLanes>(to + column, run, count - column);
      }
    }
  }

  template <size_t kBytes>
  WEFT_INLINE static void store_run(char* to, const char* run, size_t count) {
    if (count >= kBytes) return void(__builtin_memcpy(to, run, kBytes));
#ifdef WEFT_SIMD_MASKS
    if constexpr (kBytes == sizeof(FewBytes)) return store_masked(to, load_as<FewBytes>(run), count);
#endif
    copy_few_bytes<kBytes / 2>(to, run, count);
  }

  Floats min, max;
  Ints zero_point;
  Bytes flip;
};

}  // namespace
}  // namespace weft
