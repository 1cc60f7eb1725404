// What a matrix unit is asked to do. A wrapper that has one defines WEFT_SIMD_MATRIX, and
//
//   class MatrixUnit {                 // Holds the unit while it lives, and then leaves it as the host had it.
//     static constexpr size_t kChunkWords;    // The depth that it takes at a time.
//     static constexpr bool kUnsignedBytes;   // For the inputs of Factors::kBytes.
//     static constexpr double rate(Factors);  // Multiply-adds in a cycle, or 0 for factors that it lacks.
//     explicit MatrixUnit(size_t chunk_words);
//     template <Factors> void multiply(const TileProduct&, TileSums&);
//   };
//
// The depth is counted in words of 32 bits: four bytes, two bf16 numbers or one float.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ukernels/matrix.h"

namespace weft {
namespace {

constexpr size_t kWordBytes = 4, kGroupBytes = kMatrixGroup * kWordBytes;

enum class Factors {
  kBytes,  // The weights are signed.
  kCodes,  // Signed bytes by unsigned weights.
  kBf16,
  kF32,
};

// sums[r][c] = the sum over all terms, and over w < words, of inputs[r][w] . weights[c / 16][w][c % 16]
//
// Where chunks are one word long, the inputs are instead [words][kMatrixTile], and there is one term.
struct TileProduct {
  struct Term {
    const char* inputs;
    const char* weights[2];  // Both are valid, even if there is one group.
  };
  static constexpr size_t kMostTerms = 6;

  size_t rows, groups;  // The other sums may be left as anything.
  size_t words;         // A whole number of chunks.
  size_t input_stride, weight_stride;
  size_t term_count;
  Term terms[kMostTerms];
};

struct alignas(kGroupBytes) TileSums {
  uint32_t words[kMatrixTile][kMatrixTile];
};

}  // namespace
}  // namespace weft
