// Brings rows of floats into the form that the block kernels multiply.
#pragma once

#include "ukernels/block_gemm.h"
#include "ukernels/families/tile.h"
#include "ukernels/simd/products.h"

namespace weft {
namespace {

constexpr float kLargestCode = 127;

// Calls `body(x, first)` for each group of kFoldedTogether blocks, with zeros past the row's count.
template <size_t kLength, class Body>
WEFT_INLINE void for_each_group(const BlockRow& row, Body body) {
  constexpr size_t kGroup = kFoldedTogether * kLength;
  float last[kGroup];
  for (size_t first = 0; first < row.padded; first += kGroup) {
    const bool whole = first + kGroup <= row.count;
    for (size_t i = 0; !whole && i < kGroup; i += kLanes) {
      store(last + i, first + i < row.count ? load(row.x + first + i, row.count - first - i) : Floats{});
    }
    body(whole ? row.x + first : last, first);
  }
}

// Lane i is that of block i % kFoldedTogether. A block with a NaN gives one.
template <size_t kLength>
WEFT_INLINE Floats largest_magnitudes(const float* x) {
  Ints magnitudes[kFoldedTogether] = {};
  for_tile<kFoldedTogether, kLength / kLanes>([&](size_t b, size_t v) WEFT_INLINE_LAMBDA {
    magnitudes[b] = larger_magnitudes(magnitudes[b], load(x + b * kLength + v * kLanes));
  });
  return bits_as<Floats>(fold_each(magnitudes, [](Ints a, Ints b) WEFT_INLINE_LAMBDA { return a > b ? a : b; }));
}

// Stores the codes of one block, and returns their sums by lane.
template <size_t kLength>
WEFT_INLINE Ints store_codes(const float* x, float factor, char* to) {
  constexpr size_t kVectors = kLength / kLanes;
  Ints codes[kVectors];
  Ints sums{};
  WEFT_UNROLL
  for (size_t v = 0; v < kVectors; ++v) {
    codes[v] = factor == 0 ? Ints{} : round_to_ints(load(x + v * kLanes) * factor);
    sums += codes[v];
  }
  WEFT_UNROLL
  for (size_t v = 0; v < kVectors; v += 4) {
    const Bytes bytes =
        narrow_to_bytes(codes[v], codes[(v + 1) % kVectors], codes[(v + 2) % kVectors], codes[(v + 3) % kVectors]);
    __builtin_memcpy(to + v * kLanes, &bytes, smaller(kVectorBytes, kLength));
  }
  return sums;
}

template <size_t kLength>
void quantize_blocks_of(const BlockRow row) {
  auto* to = static_cast<char*>(row.plane);
  for_each_group<kLength>(row, [&](const float* x, size_t first) WEFT_INLINE_LAMBDA {
    const Floats largest = largest_magnitudes<kLength>(x);
    const Ints finite = largest < kInfinity;
    // A block too small for its factor to be finite counts as zeros.
    const Floats factors = (finite & (largest >= kLargestCode * __FLT_MIN__)) ? kLargestCode / largest : Floats{};
    // Without its two lowest bits, a scale times 1.5 is exact.
    const auto rounded = bits_as<Floats>(bits_as<Ints>(largest * (1 / kLargestCode)) & ~3);
    const Floats scales = finite ? rounded : splat(__builtin_nanf(""));
    const size_t blocks = in_register(smaller(kFoldedTogether, (row.padded - first) / kLength));
#pragma GCC unroll 1
    for (size_t b = 0; b < blocks; ++b, first += kLength, x += kLength) {
      const int32_t sum = sum_lanes(store_codes<kLength>(x, factors[b], to));
      for (size_t i = 0; row.remainder && i < kLength; i += kLanes) {
        store(row.remainder + first + i, load(x + i) - to_floats(load_widened(advance<int8_t>(to, i))) * scales[b]);
      }
      store(to + kLength,
            BlockTrailer{kZeroSum - row.zero_point * sum, scales[b], -bits_as<float>(kZeroSum) * scales[b]});
      to += kLength + sizeof(BlockTrailer);
    }
  });
}

inline void quantize_blocks(const BlockRow& row) {
  const bool is_long = row.input_block == kLongInputBlock;
  (is_long ? quantize_blocks_of<kLongInputBlock> : quantize_blocks_of<kShortInputBlock>)(row);
}

inline bool quantize_if_even(const BlockRow& given) {
  const BlockRow row = given;  // A copy, which stores cannot alias.
  Ints magnitudes{};
  Floats squares{};
  for_each_group<kLongInputBlock>(row, [&](const float* x, size_t /*first*/) WEFT_INLINE_LAMBDA {
    const Floats largest = largest_magnitudes<kLongInputBlock>(x);
    magnitudes = larger_magnitudes(magnitudes, largest);
    squares += largest * largest;
  });
  const float largest = largest_magnitude(magnitudes);
  const float block_noise = (squares[0] + squares[1]) + (squares[2] + squares[3]);
  const float row_noise = largest * largest * static_cast<float>(row.padded) / kLongInputBlock;
  if (!(row_noise > 0 && row_noise < kInfinity && row_noise <= kEvenRowNoise * block_noise)) return false;

  char* codes = advance<char>(row.plane, sizeof(BlockTrailer));
  const float factor = kLargestCode / largest;
  Ints sums{};
  for_each_group<kLongInputBlock>(row, [&](const float* x, size_t first) WEFT_INLINE_LAMBDA {
    for (size_t i = 0; i < kFoldedTogether * kLongInputBlock && first + i < row.padded; i += kLongInputBlock) {
      sums += store_codes<kLongInputBlock>(x + i, factor, codes + first + i);
    }
  });
  store(row.plane, BlockTrailer{-row.zero_point * sum_lanes(sums), largest * (1 / kLargestCode)});
  return true;
}

}  // namespace
}  // namespace weft
