// Where the elements of one tensor lie in another, after any reshapes, transposes, broadcasts and slices. Unlike a
// list of strides by axis it has no rank, so two spellings of the same movement give equal views.
#pragma once

#include <array>
#include <span>

#include "subgraph/graph/permutation.h"

namespace weft {

// The viewed elements are counted in row-major order. That index is a number with one digit for each run, and
//
//   place(index) = offset + sum of (digit * run.stride)
//
// Not every movement has this form. Then the view is not valid, and neither is any made from it.
class StridedView {
 public:
  struct Run {
    size_t size, stride;  // In elements. A stride of 0 repeats.
    bool operator==(const Run&) const = default;
  };

  // Of one element.
  StridedView() = default;
  // Of a tensor that is not empty, as it is stored.
  static StridedView dense(size_t elements);
  static StridedView invalid();

  bool valid() const { return valid_; }
  // Outermost first. None has size 1, and no two neighbours could be one.
  std::span<const Run> runs() const { return {runs_.data(), count_}; }
  size_t elements() const;
  bool is_dense() const { return valid_ && (count_ == 0 || (count_ == 1 && runs_[0].stride == 1)); }
  // Whether one stride steps through it, and that stride, which is 0 for a single element.
  bool is_even() const { return valid_ && count_ <= 1; }
  size_t stride() const { return count_ ? runs_[0].stride : 0; }

  // Adds inner digits.
  void append(Run run);
  void append(const StridedView& inner);

  // The digits that count `size` steps of `inner` elements each, with no offset.
  StridedView part(size_t inner, size_t size) const;
  StridedView axis(const Shape& shape, size_t axis) const;

  // These see the viewed elements as a tensor of `shape`.
  StridedView transposed(const Shape& shape, const Permutation& order) const;
  StridedView broadcast(const Shape& shape, const Shape& larger) const;
  StridedView sliced(const Shape& shape, size_t axis, size_t first, size_t step, size_t count) const;

  // For a view that holds each element of its source once: the view of the source in the viewed tensor.
  StridedView inverse() const;

  friend bool operator==(const StridedView& a, const StridedView& b);

  size_t offset = 0;

 private:
  static constexpr size_t kMostRuns = 12;

  std::array<Run, kMostRuns> runs_{};
  uint8_t count_ = 0;
  bool valid_ = true;
};

}  // namespace weft
