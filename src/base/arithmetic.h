// Rounding and ranges of sizes, for every layer that cuts work into parts.
#pragma once

#include <cstddef>

namespace weft {

constexpr size_t divide_up(size_t value, size_t divisor) { return value / divisor + (value % divisor != 0); }
constexpr size_t round_up(size_t value, size_t multiple) { return divide_up(value, multiple) * multiple; }
constexpr size_t round_down(size_t value, size_t multiple) { return value / multiple * multiple; }

struct Quotient {
  size_t whole, rest;
};

// For a value that is often below the divisor. On a small tensor, a few divisions cost as much as the arithmetic.
constexpr Quotient divide(size_t value, size_t divisor) {
  return value < divisor ? Quotient{0, value} : Quotient{value / divisor, value % divisor};
}

// The half-open interval [begin, end).
struct Range {
  size_t begin = 0, end = 0;

  constexpr size_t size() const { return end - begin; }
  constexpr bool empty() const { return begin >= end; }
  friend constexpr bool operator==(Range, Range) = default;
};

// Piece `index` of `count` near-equal pieces of [0, extent), cut at multiples of `granule`.
constexpr Range piece_of(size_t extent, size_t granule, size_t index, size_t count) {
  const size_t granules = divide_up(extent, granule), each = granules / count, extra = granules % count;
  const auto start = [&](size_t i) {
    const size_t position = (i * each + (i < extra ? i : extra)) * granule;
    return position < extent ? position : extent;
  };
  return {start(index), start(index + 1)};
}

// The size of near-equal blocks of at most `limit` (but at least one granule) that cover `extent`.
constexpr size_t even_block(size_t extent, size_t limit, size_t granule = 1) {
  if (extent == 0 || limit <= granule) return granule;
  return round_up(divide_up(extent, divide_up(extent, round_down(limit, granule))), granule);
}

}  // namespace weft
