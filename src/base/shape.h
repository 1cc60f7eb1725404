// A tensor's dimensions and their limits. A shape that passed these checks cannot overflow the sizes derived from it.
#pragma once

#include <initializer_list>

#include "base/status.h"

namespace weft {

constexpr size_t kMaxRank = WEFT_MAX_RANK;
constexpr uint32_t kAllAxes = (1U << kMaxRank) - 1;
constexpr size_t kMaxDimension = INT32_MAX;
// Leaves room to multiply by an element size and add a few such sizes without overflow.
constexpr size_t kMaxElements = size_t{1} << (sizeof(size_t) == 8 ? 40 : 27);

struct Shape : weft_shape {
  Shape() : weft_shape{} {}
  Shape(const weft_shape& shape) : weft_shape(shape) {}
  Shape(std::initializer_list<size_t> sizes);
  static Shape unknown() { return weft_shape{WEFT_UNKNOWN_RANK, {}}; }

  bool known() const { return rank != WEFT_UNKNOWN_RANK; }
  size_t& operator[](size_t axis) { return dims[axis]; }
  size_t operator[](size_t axis) const { return dims[axis]; }
  void push_back(size_t size) { dims[rank++] = size; }

  // The dimension `i` places before the last, or 1 where there is none.
  size_t from_end(size_t i) const { return i < rank ? dims[rank - 1 - i] : 1; }
  // The product of the dimensions [first, last).
  size_t product(size_t first, size_t last) const;
  size_t elements() const { return product(0, rank); }

  // Any tensor is also a matrix of pixels by channels, its last dimension.
  size_t channels() const { return from_end(0); }
  size_t pixels() const { return rank ? product(0, rank - 1) : 1; }

  friend bool operator==(const Shape& a, const Shape& b);
};

// Refuses a rank or size past the limits, so that later arithmetic on the shape cannot overflow.
Status check_limits(const Shape& shape);
bool is_within_limits(const weft_shape& shape);

// NumPy's rule.
Result<Shape> broadcast_shapes(const Shape& a, const Shape& b);

// Turns an axis that may count from the end into an index below `rank`.
Result<size_t> resolve_axis(int64_t axis, size_t rank);

// The listed axes as bits. None may be named twice.
Result<unsigned> resolve_axes(const weft_list& axes, size_t rank);

}  // namespace weft
