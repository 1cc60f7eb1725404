// How the integer sums of blocks become floats, on vectors and on a matrix unit alike, so that both give the same bits.
#pragma once

#include "ukernels/block_gemm.h"
#include "ukernels/simd/simd.h"

namespace weft {
namespace {

WEFT_INLINE size_t block_scale_bytes(BlockScaleType type) {
  return type == BlockScaleType::kF32 ? sizeof(float) : sizeof(uint16_t);
}

template <size_t kVectors>
WEFT_INLINE void load_block_scales(BlockScaleType type, const char* from, Floats (&scales)[kVectors]) {
  const auto load_each = [&](auto load_vector) WEFT_INLINE_LAMBDA {
    WEFT_UNROLL
    for (size_t v = 0; v < kVectors; ++v) scales[v] = load_vector(v * kLanes);
  };
  if (type == BlockScaleType::kF32) {
    load_each([&](size_t i) WEFT_INLINE_LAMBDA { return load(advance<float>(from, 0) + i); });
  } else if (type == BlockScaleType::kF16) {
    load_each([&](size_t i) WEFT_INLINE_LAMBDA { return load_f16(advance<uint16_t>(from, 0) + i); });
  } else {
    load_each([&](size_t i) WEFT_INLINE_LAMBDA { return load_bf16(advance<uint16_t>(from, 0) + i); });
  }
}

// For a sum that started from kZeroSum, and not from the trailer's start.
WEFT_INLINE Floats take_zero_points(Floats sum, const BlockTrailer& trailer, Floats zero_points) {
  return multiply_add(splat(bits_as<float>(trailer.start) - bits_as<float>(kZeroSum)), zero_points, sum);
}

// `scale` and `baseline` are the trailer's.
WEFT_INLINE Floats add_block_sum(Floats total, Floats sum, Floats scale, Floats baseline, Floats weight_scales) {
  const Floats scaled =
      kFusedMultiplyAdd ? multiply_add(sum, scale, baseline) : (sum - bits_as<float>(kZeroSum)) * scale;
  return multiply_add(scaled, weight_scales, total);
}

WEFT_INLINE Floats even_row_total(Ints sum, const BlockTrailer& trailer, Floats weight_scales) {
  return to_floats(sum) * (trailer.scale * kSumUnit) * weight_scales;
}

WEFT_INLINE Floats value_of_total(Floats total, Floats bias) { return multiply_add(total, splat(1 / kSumUnit), bias); }

}  // namespace
}  // namespace weft
