#include "base/shape.h"

#include <algorithm>
#include <span>

namespace weft {

Shape::Shape(std::initializer_list<size_t> sizes) : weft_shape{} {
  for (const size_t size : sizes) push_back(size);
}

size_t Shape::product(size_t first, size_t last) const {
  size_t result = 1;
  for (size_t axis = first; axis < last; ++axis) result *= dims[axis];
  return result;
}

bool operator==(const Shape& a, const Shape& b) {
  return a.rank == b.rank && (!a.known() || std::equal(a.dims, a.dims + a.rank, b.dims));
}

bool is_within_limits(const weft_shape& shape) {
  if (shape.rank > kMaxRank) return false;
  size_t product = 1;
  for (const size_t size : std::span(shape.dims, shape.rank)) {
    // An empty tensor's other dimensions are still multiplied together.
    const bool overflows = __builtin_mul_overflow(product, std::max<size_t>(size, 1), &product);
    if (overflows || size > kMaxDimension || product > kMaxElements) return false;
  }
  return true;
}

Status check_limits(const Shape& shape) {
  if (is_within_limits(shape)) return {};
  if (shape.rank > kMaxRank) return unsupported("rank ", shape.rank, " is above the limit of ", kMaxRank);
  if (*std::max_element(shape.dims, shape.dims + shape.rank) > kMaxDimension) {
    return unsupported("shape ", shape, " has a dimension above ", kMaxDimension);
  }
  return unsupported("shape ", shape, " has more than ", kMaxElements, " elements");
}

Result<Shape> broadcast_shapes(const Shape& a, const Shape& b) {
  Shape result;
  for (size_t i = std::max(a.rank, b.rank); i-- > 0;) {
    const size_t x = a.from_end(i), y = b.from_end(i);
    if (x != y && x != 1 && y != 1) return invalid("shapes ", a, " and ", b, " do not broadcast");
    result.push_back(x == 1 ? y : x);
  }
  return result;
}

Result<size_t> resolve_axis(int64_t axis, size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  if (axis < -count || axis >= count) return invalid("axis ", axis, " is out of range for rank ", rank);
  return static_cast<size_t>(axis < 0 ? axis + count : axis);
}

Result<unsigned> resolve_axes(const weft_list& axes, size_t rank) {
  unsigned bits = 0;
  for (size_t i = 0; i < axes.count; ++i) {
    WEFT_TRY_LET(axis, resolve_axis(axes.values[i], rank));
    if (bits >> axis & 1) return invalid("axis ", axis, " is named twice");
    bits |= 1U << axis;
  }
  return bits;
}

}  // namespace weft
