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
  static constexpr size_t kChunkWords = 2;  // The least for which rows stay as they are. More would pad short sums.
  static constexpr bool kUnsignedBytes = true;

  // Where the level is chosen, these instructions run as often as multiply-adds.
  static constexpr double rate(Factors factors) { return factors == Factors::kBf16 ? 4 * kLanes : 0; }

  explicit MatrixUnit(size_t /*chunk_words*/) {}

  template <Factors>
  void multiply(const TileProduct& product, TileSums& sums) const {
    if (product.groups == 1) {
      multiply_groups<1>(product, sums);
    } else {
      multiply_groups<2>(product, sums);
    }
  }

 private:
  template <size_t kGroups>
  static void multiply_groups(const TileProduct& product, TileSums& sums) {
    constexpr size_t kManyRows = 16 / kGroups, kFewRows = 4;
    size_t row = 0;
    for (; row + kFewRows < product.rows; row += kManyRows) multiply_rows<kManyRows, kGroups>(product, row, sums);
    if (row < product.rows) multiply_rows<kFewRows, kGroups>(product, row, sums);
  }

  template <size_t kRows, size_t kGroups>
  static void multiply_rows(const TileProduct& product, size_t row, TileSums& sums) {
    const TileProduct::Term& term = product.terms[0];
    const char* inputs = term.inputs + row * product.input_stride;
    Floats totals[kRows][kGroups] = {};
    for (size_t word = 0; word < product.words; ++word, inputs += kWordBytes) {
      Floats weights[kGroups];
      WEFT_UNROLL
      for (size_t g = 0; g < kGroups; ++g) weights[g] = load_as<Floats>(term.weights[g] + word * product.weight_stride);
      WEFT_UNROLL
      for (size_t r = 0; r < kRows; ++r) {
        const auto pair = bits_as<Floats>(Uints{} + load_as<uint32_t>(inputs + r * product.input_stride));
        WEFT_UNROLL
        for (size_t g = 0; g < kGroups; ++g) totals[r][g] = add_bf16_pairs(totals[r][g], pair, weights[g]);
      }
    }
    WEFT_UNROLL
    for (size_t r = 0; r < kRows; ++r) {
      WEFT_UNROLL
      for (size_t g = 0; g < kGroups; ++g) store(sums.words[row + r] + g * kMatrixGroup, totals[r][g]);
    }
  }
};

}  // namespace
}  // namespace weft
