// The bf16 dot products of AVX-512, in the place of a matrix unit.
#pragma once

#include "ukernels/simd/avx512vnni.h"
#include "ukernels/simd/matrix_unit.h"

namespace weft {
namespace {

#ifndef WEFT_EMULATE_LEVELS
WEFT_INLINE Floats add_bf16_pairs(Floats sums, Floats a, Floats b) {
  asm("vdpbf16ps {%2, %1, %0|%0, %1, %2}" : "+v"(sums) : "v"(a), "v"(b));
  return sums;
}
#endif

#define WEFT_SIMD_MATRIX
class MatrixUnit {
 public:
  static constexpr size_t kChunkWords = 16;
  static constexpr bool kUnsignedBytes = true;

  // Where the level is chosen, these instructions run as often as multiply-adds.
  static constexpr double rate(Factors factors) { return factors == Factors::kBf16 ? 4 * kLanes : 0; }

  explicit MatrixUnit(size_t /*chunk_words*/) {}

  template <Factors>
  void multiply(const TileProduct& product, TileSums& sums) const {
    constexpr size_t kManyRows = 8, kFewRows = 2;
    size_t row = 0;
    for (; row + kFewRows < product.rows; row += kManyRows) multiply_rows<kManyRows>(product, row, sums);
    if (row < product.rows) multiply_rows<kFewRows>(product, row, sums);
  }

 private:
  template <size_t kRows>
  static void multiply_rows(const TileProduct& product, size_t row, TileSums& sums) {
    const TileProduct::Term& term = product.terms[0];
    const char* inputs = term.inputs + row * product.input_stride;
    Floats lefts[kRows] = {}, rights[kRows] = {};
    for (size_t word = 0; word < product.words; ++word, inputs += kWordBytes) {
      const auto left = load_as<Floats>(term.weights[0] + word * product.weight_stride);
      const auto right = load_as<Floats>(term.weights[1] + word * product.weight_stride);
      WEFT_UNROLL
      for (size_t r = 0; r < kRows; ++r) {
        const auto pair = bits_as<Floats>(Uints{} + load_as<uint32_t>(inputs + r * product.input_stride));
        lefts[r] = add_bf16_pairs(lefts[r], pair, left);
        rights[r] = add_bf16_pairs(rights[r], pair, right);
      }
    }
    WEFT_UNROLL
    for (size_t r = 0; r < kRows; ++r) {
      store(sums.words[row + r], lefts[r]);
      store(sums.words[row + r] + kMatrixGroup, rights[r]);
    }
  }
};

}  // namespace
}  // namespace weft
