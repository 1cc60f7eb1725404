// Counts through the indices of a shape in row-major order, and keeps an offset into another tensor in step, so that
// only the start needs divisions.
#pragma once

#include <array>

#include "base/shape.h"

namespace weft {

class Walk {
 public:
  using Strides = std::array<size_t, kMaxRank>;

  // In elements of a dense tensor.
  static Strides strides_of(const Shape& shape) {
    Strides strides{};
    for (size_t axis = 0; axis < shape.rank; ++axis) strides[axis] = shape.product(axis + 1, shape.rank);
    return strides;
  }

  // Likewise, by the axes of a shape of rank `rank` that it is broadcast to.
  static Strides broadcast_strides(const Shape& shape, size_t rank) {
    Strides strides{};
    for (size_t i = 0; i < shape.rank; ++i) {
      if (shape.from_end(i) != 1) strides[rank - 1 - i] = shape.product(shape.rank - i, shape.rank);
    }
    return strides;
  }

  // Starts at this row-major position of a shape that is not empty. The shape and strides must outlast it.
  Walk(const Shape& shape, const Strides& strides, size_t position) : shape_(shape), strides_(strides) {
    for (size_t axis = shape.rank; axis-- > 0; position /= shape[axis]) {
      index_[axis] = position % shape[axis];
      offset_ += index_[axis] * strides[axis];
    }
  }

  size_t offset() const { return offset_; }
  size_t index(size_t axis) const { return index_[axis]; }

  void advance() {
    for (size_t axis = shape_.rank; axis-- > 0;) {
      offset_ += strides_[axis];
      if (++index_[axis] < shape_[axis]) return;
      offset_ -= shape_[axis] * strides_[axis];
      index_[axis] = 0;
    }
  }

 private:
  const Shape& shape_;
  const Strides& strides_;
  Strides index_{};
  size_t offset_ = 0;
};

// A shape without its last `count` axes.
inline Shape leading_axes(const Shape& shape, size_t count) {
  Shape leading;
  for (size_t axis = 0; axis + count < shape.rank; ++axis) leading.push_back(shape[axis]);
  return leading;
}

}  // namespace weft
