// Orders of axes, and what a kind is asked when a transpose is to move from its inputs to its outputs.
#pragma once

#include <array>
#include <cstdint>

#include "base/shape.h"

namespace weft {

// As a transpose's `axes`: axis i of the result is axis [i] of the source.
class Permutation {
 public:
  Permutation() = default;
  // From the `axes` of a transpose that passed inference, or would on a tensor of their rank.
  explicit Permutation(const weft_list& axes);
  static Permutation identity(size_t rank);
  static Permutation last_two_swapped(size_t rank);

  size_t rank() const { return rank_; }
  size_t operator[](size_t axis) const { return sources_[axis]; }
  void push_back(size_t source) { sources_[rank_++] = static_cast<uint8_t>(source); }

  bool is_identity() const { return *this == identity(rank_); }
  bool keeps_last_axis() const { return rank_ == 0 || sources_[rank_ - 1] + 1 == rank_; }
  Permutation inverse() const;
  // This one, followed by `next`.
  Permutation then(const Permutation& next) const;
  // What remains when some of the result's axes, given as bits, are dropped from both the result and the source.
  Permutation without(unsigned result_axes) const;
  // The source's axis for a valid axis of the result, which may count from the end.
  int32_t source_of(int64_t axis) const { return sources_[axis < 0 ? axis + rank_ : axis]; }
  // The same for axes that are given as bits.
  weft_list sources_of(unsigned result_axes) const;
  weft_list list() const;

  bool operator==(const Permutation&) const = default;

 private:
  std::array<uint8_t, kMaxRank> sources_{};
  uint8_t rank_ = 0;
};

// Turns node(transpose(x, order), ...) into transpose(node'(x, ...), order'). A kind's `permute` edits this.
struct TransposeMove {
  static constexpr size_t kAllInputs = SIZE_MAX;

  weft_node params;                 // The node's, to become those of node'.
  Permutation order;                // To become order'.
  size_t permuted_inputs = 1;       // So many of the first inputs broadcast to x's axes. The others stay as they are.
  size_t kept_inputs = kAllInputs;  // Later ones have been written into `params`.
  bool shapes_are_final = false;    // Then a "known" input may be relied on even if it follows from shapes.
  bool reorders_sums = false;       // Then node' may round differently.
  bool costs_nothing = false;       // Neither node' nor the transpose after it is slower than before.
};

}  // namespace weft
