// Looking through the nodes that only move elements, and building them again. All of this is for final shapes.
#pragma once

#include "subgraph/graph/moved_filter.h"
#include "subgraph/graph/strided_view.h"
#include "subgraph/simplify/rewriter.h"

namespace weft {

inline bool is_reshape(const Node& node) { return only_reshapes(node.params.op); }

// The earliest value that holds the same elements in the same order. With `sole`, nothing else reads any on the way.
ValueId before_reshapes(const Rewriter& rewriter, ValueId id, bool sole = false);

// The view of a node's output, given that of its input. Not valid unless the node is a reshape, transpose, broadcast,
// slice or split.
StridedView view_after(const Rewriter& rewriter, const Node& node, ValueId output, const StridedView& input);

// A value as another times a number.
struct Scaled {
  ValueId value;
  float factor;
};

// Nothing unless the node is a plain product with a number, or a quotient by one.
std::optional<Scaled> scaling_of(const Rewriter& rewriter, const Node& node);

// A value as a view of an earlier one.
struct Trace {
  ValueId source;
  StridedView view;
  float factor = 1;
  size_t transposes = 0;
  bool sole = true;  // Nothing else reads the values between the two.
};

// What a trace may pass through. Each includes those before it.
enum class Movement { kPermutations, kAny, kScaled };

// The traces of a value to its sources are offered to `accept`, the earliest first, until it takes one. The
// last is the value itself. An empty value has none.
bool find_trace(const Rewriter& rewriter, ValueId id, Movement movement,
                const std::function<bool(const Trace&)>& accept);

// Adds the nodes that give `shape` from a view that holds each element of `source` once, with at most kMaxRank runs.
ValueId add_permutation(Rewriter& rewriter, ValueId source, const StridedView& view, const Shape& shape);

}  // namespace weft
