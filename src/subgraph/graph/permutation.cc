#include "subgraph/graph/permutation.h"

#include <bit>

namespace weft {

Permutation::Permutation(const weft_list& axes) {
  const auto count = static_cast<int64_t>(axes.count);
  for (int64_t i = 0; i < count; ++i) push_back(axes.values[i] < 0 ? axes.values[i] + count : axes.values[i]);
}

Permutation Permutation::identity(size_t rank) {
  Permutation order;
  for (size_t axis = 0; axis < rank; ++axis) order.push_back(axis);
  return order;
}

Permutation Permutation::last_two_swapped(size_t rank) {
  Permutation order = identity(rank);
  std::swap(order.sources_[rank - 2], order.sources_[rank - 1]);
  return order;
}

Permutation Permutation::inverse() const {
  Permutation order = *this;
  for (uint8_t axis = 0; axis < rank_; ++axis) order.sources_[sources_[axis]] = axis;
  return order;
}

Permutation Permutation::then(const Permutation& next) const {
  Permutation order;
  for (size_t axis = 0; axis < rank_; ++axis) order.push_back(sources_[next[axis]]);
  return order;
}

Permutation Permutation::without(unsigned result_axes) const {
  unsigned kept_sources = 0;
  for (size_t axis = 0; axis < rank_; ++axis) {
    if (!(result_axes >> axis & 1)) kept_sources |= 1U << sources_[axis];
  }
  Permutation order;
  for (size_t axis = 0; axis < rank_; ++axis) {
    const unsigned earlier_sources = (1U << sources_[axis]) - 1;
    if (!(result_axes >> axis & 1)) order.push_back(std::popcount(kept_sources & earlier_sources));
  }
  return order;
}

weft_list Permutation::sources_of(unsigned result_axes) const {
  weft_list axes{};
  for (size_t axis = 0; axis < rank_; ++axis) {
    if (result_axes >> axis & 1) axes.values[axes.count++] = sources_[axis];
  }
  return axes;
}

weft_list Permutation::list() const {
  weft_list axes{rank_, {}};
  for (size_t axis = 0; axis < rank_; ++axis) axes.values[axis] = sources_[axis];
  return axes;
}

}  // namespace weft
