// How the sums of integer products start and are stored, on vectors and on a matrix unit alike.
#pragma once

#include "ukernels/families/gemm_skeleton.h"
#include "ukernels/families/requantize.h"
#include "ukernels/simd/products.h"

namespace weft {
namespace {

enum HeaderArray { kBias, kScale, kColumnSums };

WEFT_INLINE Ints wrapping_multiply(Ints a, int32_t b) {
  return bits_as<Ints>(bits_as<Uints>(a) * static_cast<uint32_t>(b));
}

// Stores sums that have become floats, as codes or as floats.
template <size_t kRows, size_t kVectors>
WEFT_INLINE void finish_sums(const GemmBlock& block, size_t row, size_t column, const ColumnHeader* headers,
                             Floats (&values)[kRows][kVectors], size_t count) {
  if (block.result == GemmResult::kCodes) {
    for_tile<kRows, kVectors>([&](size_t r, size_t v) WEFT_INLINE_LAMBDA {
      values[r][v] = (values[r][v] + headers[v].get<Floats>(kBias)) * headers[v].get<Floats>(kScale);
    });
    Requantizer(block.requantization)
        .store(advance<char>(block.output, row * block.output_stride + column), block.output_stride, values, count);
    return;
  }
  for_tile<kRows, kVectors>([&](size_t r, size_t v) WEFT_INLINE_LAMBDA {
    values[r][v] = multiply_add(values[r][v] * headers[v].get<Floats>(kScale), splat(block.row_scales[row + r]),
                                headers[v].get<Floats>(kBias));
  });
  store_floats(block, row, column, values, count);
}

struct IntegerStep {
  using Sum = Ints;
  using Total = Ints;
  static constexpr bool kSegmented = false;
  static constexpr size_t kHeaderArrays = 3, kRowVectors = 8;

  // For byte inputs, which still hold their zero point.
  WEFT_INLINE static Ints start(const GemmBlock& block, size_t row, ColumnHeader header) {
    return wrapping_multiply(header.get<Ints>(kColumnSums), -block.row_zero_points[row]);
  }

  template <size_t kRows, size_t kVectors>
  WEFT_INLINE static void finish(const GemmBlock& block, size_t row, size_t column, const ColumnHeader* headers,
                                 Ints (&sums)[kRows][kVectors], size_t count) {
    if (block.result == GemmResult::kSums) {
      for_tile<kRows, kVectors>([&](size_t r, size_t v) WEFT_INLINE_LAMBDA {
        sums[r][v] = wrapping_add(sums[r][v], headers[v].get<Ints>(kBias));
      });
      return store_tile(advance<int32_t>(block.output, row * block.output_stride) + column, block.output_stride, sums,
                        count);
    }
    Floats values[kRows][kVectors];
    for_tile<kRows, kVectors>([&](size_t r, size_t v) WEFT_INLINE_LAMBDA { values[r][v] = to_floats(sums[r][v]); });
    finish_sums(block, row, column, headers, values, count);
  }
};

// Four products of bytes to a lane.
template <bool kUnsignedInputs>
struct QuadStep : IntegerStep {
  static constexpr WeightFormat kFormat = WeightFormat::kI8;
  static constexpr bool kStartsAlike = true;
  static constexpr size_t kInputBytes = 1, kDepthStep = 4, kWeightBytes = kVectorBytes;

  WEFT_INLINE static Bytes load_weights(const char* from) { return load_as<Bytes>(from); }
  WEFT_INLINE static Bytes load_input(const char* from) { return repeat_four_bytes<Bytes>(from); }
  WEFT_INLINE static Ints start(const GemmBlock& block, size_t row, ColumnHeader header) {
    return wrapping_multiply(header.get<Ints>(kColumnSums), -block.row_zero_points[row] - (kUnsignedInputs ? 128 : 0));
  }
};

}  // namespace
}  // namespace weft
