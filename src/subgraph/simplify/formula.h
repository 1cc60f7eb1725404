// Recognises a function by trying it. A converter may spell a norm or an activation in dozens of ways, so rules do not
// match its nodes one by one: they gather the arithmetic between two values, evaluate it on a few numbers in double
// precision, and compare. Smooth functions of so few operations that agree there agree everywhere.
#pragma once

#include <array>

#include "base/bounded_vector.h"
#include "subgraph/simplify/rewriter.h"

namespace weft {

// The elements that a formula is tried on. A reduction in the formula sees them as one row.
constexpr size_t kProbeSize = 8;
using Probe = std::array<double, kProbeSize>;

// The fp32 nodes that compute a node's output from one earlier value, the argument, and from constants.
class Formula {
 public:
  enum class Reach {
    kPointwise,  // Elementwise nodes, and constants of one element.
    kRows        // Also sums, means, reshapes, and up to two larger constants, the coefficients.
  };
  static constexpr size_t kMostCoefficients = 2;

  // Starts empty. The bounds of `last` are no part of the formula.
  Formula(const Rewriter& rewriter, const Node& last, Reach reach);

  // Takes in earlier nodes, up to the next value that can be the argument. After false, the formula is of no more use.
  bool extend();

  ValueId argument() const { return open_[0]; }
  std::span<const Node* const> nodes() const { return nodes_; }  // The latest first.
  std::span<const ValueId> coefficients() const { return coefficients_; }
  // The nodes with bounds, a minimum or a maximum, at which the function is not smooth.
  size_t kinks() const { return kinks_; }
  // Whether no number is so large or small that it could move a feature of the function out of a probe's sight.
  bool has_moderate_numbers() const { return moderate_; }

  // A sum takes the probe as a sample of `row_length` elements.
  Probe evaluate(const Probe& argument, std::span<const Probe> coefficients = {}, double row_length = kProbeSize) const;

 private:
  // Above the longest spellings seen: 9 nodes for an activation, and 16 for a group norm.
  static constexpr size_t kMostPointwiseNodes = 12, kMostRowNodes = 24;

  bool take(const Node& node);
  bool take_operand(const Node& node, size_t input);
  void note_number(float number);

  const Rewriter& rewriter_;
  const Node& last_;
  Reach reach_;
  BoundedVector<const Node*, kMostRowNodes> nodes_;
  // Read by the nodes, and neither constant nor computed by them. Each node closes one and opens at most two.
  BoundedVector<ValueId, kMostRowNodes + 1> open_;
  BoundedVector<ValueId, kMostCoefficients + 1> coefficients_;
  size_t kinks_ = 0;
  bool moderate_ = true;
};

bool is_sum_or_mean(const Node& node);

// Whether each element is within `tolerance` of the wanted one, relative to that or to `unit`. NaN is not.
bool probes_agree(const Probe& found, const Probe& wanted, double tolerance, double unit);

// `result`, within the bounds of `last`, replaces it.
bool replace_within_bounds(Rewriter& rewriter, const Node& last, ValueId result);

}  // namespace weft
