// AMX as a matrix unit, over the TileInstructions that the including wrapper has defined.
#pragma once

#include "ukernels/simd/matrix_unit.h"

namespace weft {
namespace {

#define WEFT_SIMD_MATRIX
class MatrixUnit {
 public:
  static constexpr size_t kChunkWords = 16;
  static constexpr bool kUnsignedBytes = true;

  // Half of the unit's limits: weights come from the second-level cache, and storing the sums takes turns with it.
  static constexpr double rate(Factors factors) {
    return factors == Factors::kF32 ? 0 : factors == Factors::kBf16 ? 256 : 512;
  }

  explicit MatrixUnit(size_t chunk_words) : chunk_words_(chunk_words) {
    Configuration own{.palette = 1};
    for (int tile = 0; tile < kTiles; ++tile) {
      const bool holds_inputs = tile == kTop || tile == kBottom;
      const bool holds_weights = tile == kLeft || tile == kRight;
      own.row_bytes[tile] = holds_inputs ? chunk_words * kWordBytes : kGroupBytes;
      own.rows[tile] = holds_weights ? chunk_words : kMatrixGroup;
    }
    TileInstructions::store_configuration(&hosts_);
    TileInstructions::load_configuration(&own);
  }

  // Some libraries configure a thread's tiles only once, and would fault on released ones. No call keeps their
  // contents.
  ~MatrixUnit() {
    if (hosts_.palette != 0) {
      TileInstructions::load_configuration(&hosts_);
    } else {
      TileInstructions::release();
    }
  }

  MatrixUnit(const MatrixUnit&) = delete;
  MatrixUnit& operator=(const MatrixUnit&) = delete;

  template <Factors kFactors>
  void multiply(const TileProduct& product, TileSums& sums) const {
    const bool has_bottom = product.rows > kMatrixGroup;
    const bool has_right = product.groups > 1;
    const size_t input_stride = product.input_stride, weight_stride = product.weight_stride;
    const size_t words = product.words, chunk_words = chunk_words_;
    TileInstructions::zero<kTopLeft>();
    TileInstructions::zero<kTopRight>();
    TileInstructions::zero<kBottomLeft>();
    TileInstructions::zero<kBottomRight>();
    for (size_t t = 0; t < product.term_count; ++t) {
      const TileProduct::Term term = product.terms[t];
      for (size_t word = 0; word < words; word += chunk_words) {
        const char* inputs = term.inputs + word * kWordBytes;
        TileInstructions::load<kTop>(inputs, input_stride);
        TileInstructions::load<kLeft>(term.weights[0] + word * weight_stride, weight_stride);
        add<kFactors, kTopLeft, kTop, kLeft>();
        if (has_right) {
          TileInstructions::load<kRight>(term.weights[1] + word * weight_stride, weight_stride);
          add<kFactors, kTopRight, kTop, kRight>();
        }
        if (!has_bottom) continue;
        TileInstructions::load<kBottom>(inputs + kMatrixGroup * input_stride, input_stride);
        add<kFactors, kBottomLeft, kBottom, kLeft>();
        if (has_right) add<kFactors, kBottomRight, kBottom, kRight>();
      }
    }
    constexpr size_t kStride = sizeof sums.words[0];
    TileInstructions::store<kTopLeft>(sums.words[0], kStride);
    if (has_right) TileInstructions::store<kTopRight>(sums.words[0] + kMatrixGroup, kStride);
    if (!has_bottom) return;
    TileInstructions::store<kBottomLeft>(sums.words[kMatrixGroup], kStride);
    if (has_right) TileInstructions::store<kBottomRight>(sums.words[kMatrixGroup] + kMatrixGroup, kStride);
  }

 private:
  // Four tiles of sums, two of inputs and two of weights.
  enum Tile : int { kTopLeft, kTopRight, kBottomLeft, kBottomRight, kTop, kBottom, kLeft, kRight, kTiles };

  struct alignas(64) Configuration {
    uint8_t palette, start_row, reserved[14];
    uint16_t row_bytes[16];
    uint8_t rows[16];
  };

  template <Factors kFactors, int kSums, int kInputs, int kWeights>
  static void add() {
    if constexpr (kFactors == Factors::kBytes) TileInstructions::add_unsigned_by_signed<kSums, kInputs, kWeights>();
    if constexpr (kFactors == Factors::kCodes) TileInstructions::add_signed_by_unsigned<kSums, kInputs, kWeights>();
    if constexpr (kFactors == Factors::kBf16) TileInstructions::add_bf16<kSums, kInputs, kWeights>();
  }

  Configuration hosts_{};
  size_t chunk_words_;
};

}  // namespace
}  // namespace weft
