// AMX's tile instructions in plain C++, as Intel's manual defines them. What would fault there ends the program here.
#pragma once

#include <cstddef>
#include <cstdint>

namespace weft::tile_model {

constexpr size_t kTiles = 8, kMostRows = 16, kMostRowBytes = 64, kConfigurationBytes = 64;
constexpr size_t kRowBytesOffset = 16, kRowsOffset = 48;

// A thread's registers. All zeros is the released state.
struct State {
  uint8_t configuration[kConfigurationBytes];
  uint8_t tiles[kTiles][kMostRows][kMostRowBytes];

  size_t rows(size_t tile) const { return configuration[kRowsOffset + tile]; }
  size_t row_bytes(size_t tile) const {
    return configuration[kRowBytesOffset + 2 * tile] | configuration[kRowBytesOffset + 2 * tile + 1] << 8;
  }
};
inline thread_local State state;

inline void require(bool holds) {
  if (!holds) __builtin_trap();
}

inline float flushed(float x) { return __builtin_fabsf(x) < __FLT_MIN__ ? __builtin_copysignf(0, x) : x; }

// With one rounding. Denormals are zero on the way in and out.
inline float add_bf16_product(float sum, uint16_t a, uint16_t b) {
  const auto widen = [](uint16_t half) { return flushed(__builtin_bit_cast(float, uint32_t{half} << 16)); };
  return flushed(__builtin_fmaf(widen(a), widen(b), flushed(sum)));
}

// `update(sum, left row, right tile, column, words)` changes one sum.
template <class Sum, class Update>
void multiply(size_t sums, size_t left, size_t right, Update update) {
  const size_t words = state.rows(right), columns = state.row_bytes(sums) / 4;
  require(sums != left && sums != right && left != right && words != 0 && columns != 0);
  require(state.rows(sums) == state.rows(left) && state.row_bytes(left) == 4 * words);
  require(state.row_bytes(sums) == state.row_bytes(right) && state.row_bytes(sums) % 4 == 0);
  for (size_t row = 0; row < state.rows(sums); ++row) {
    Sum totals[kMostRowBytes / 4];
    __builtin_memcpy(totals, state.tiles[sums][row], sizeof totals);
    for (size_t c = 0; c < columns; ++c) {
      totals[c] = update(totals[c], state.tiles[left][row], state.tiles[right], c, words);
    }
    __builtin_memcpy(state.tiles[sums][row], totals, sizeof totals);
  }
}

template <class Left, class Right>
void multiply_bytes(size_t sums, size_t left, size_t right) {
  multiply<uint32_t>(sums, left, right, [](uint32_t sum, const uint8_t* a, const auto& b, size_t column, size_t words) {
    for (size_t k = 0; k < 4 * words; ++k) {
      sum += static_cast<Left>(a[k]) * static_cast<Right>(b[k / 4][4 * column + k % 4]);
    }
    return sum;
  });
}

// The even and the odd depths have sums of their own, which meet the tile's only at the end.
inline void multiply_bf16(size_t sums, size_t left, size_t right) {
  multiply<float>(sums, left, right, [](float sum, const uint8_t* a, const auto& b, size_t column, size_t words) {
    const auto half = [](const uint8_t* row, size_t i) {
      return static_cast<uint16_t>(row[2 * i] | row[2 * i + 1] << 8);
    };
    float even = 0, odd = 0;
    for (size_t k = 0; k < words; ++k) {
      even = add_bf16_product(even, half(a, 2 * k), half(b[k], 2 * column));
      odd = add_bf16_product(odd, half(a, 2 * k + 1), half(b[k], 2 * column + 1));
    }
    return flushed(flushed(sum) + flushed(even + odd));
  });
}

struct Instructions {
  static void load_configuration(const void* from) {
    state = {};
    if (*static_cast<const uint8_t*>(from) == 0) return;
    __builtin_memcpy(state.configuration, from, kConfigurationBytes);
    require(state.configuration[0] == 1);
    for (size_t i = 2; i < kRowBytesOffset; ++i) require(state.configuration[i] == 0);
    for (size_t tile = 0; tile < 2 * kTiles; ++tile) {
      require((state.rows(tile) == 0) == (state.row_bytes(tile) == 0));
      require(state.rows(tile) <= (tile < kTiles ? kMostRows : 0) && state.row_bytes(tile) <= kMostRowBytes);
    }
  }
  static void store_configuration(void* to) { __builtin_memcpy(to, state.configuration, kConfigurationBytes); }
  static void release() { state = {}; }

  template <int kTile>
  static void zero() {
    require(state.rows(kTile) != 0);
    __builtin_memset(state.tiles[kTile], 0, sizeof state.tiles[kTile]);
  }
  template <int kTile>
  static void load(const void* from, size_t stride) {
    zero<kTile>();
    for (size_t row = 0; row < state.rows(kTile); ++row) {
      __builtin_memcpy(state.tiles[kTile][row], static_cast<const char*>(from) + row * stride, state.row_bytes(kTile));
    }
  }
  template <int kTile>
  static void store(void* to, size_t stride) {
    require(state.rows(kTile) != 0);
    for (size_t row = 0; row < state.rows(kTile); ++row) {
      __builtin_memcpy(static_cast<char*>(to) + row * stride, state.tiles[kTile][row], state.row_bytes(kTile));
    }
  }

  template <int kSums, int kLeft, int kRight>
  static void add_unsigned_by_signed() {
    multiply_bytes<uint8_t, int8_t>(kSums, kLeft, kRight);
  }
  template <int kSums, int kLeft, int kRight>
  static void add_signed_by_unsigned() {
    multiply_bytes<int8_t, uint8_t>(kSums, kLeft, kRight);
  }
  template <int kSums, int kLeft, int kRight>
  static void add_bf16() {
    multiply_bf16(kSums, kLeft, kRight);
  }
};

}  // namespace weft::tile_model
