#pragma once

#include "subgraph/graph/fusion.h"
#include "subgraph/graph/node_kind.h"

namespace weft {

// Merges nodes of an inferred graph. A rule looks back from one node and proposes a replacement; whether that is safe
// is decided here alone.
class Rewriter {
 public:
  Rewriter(Graph& graph, const Target& target);

  const Target& target() const { return target_; }
  const Value& value(ValueId id) const { return graph_.values[id]; }
  NodeView view(const Node& node) const { return {graph_, node}; }
  // Null for a value that no node computes at invoke, or if that node's operation is not `op`.
  const Node* producer(ValueId id) const;
  const Node* producer(ValueId id, weft_op op) const;
  // Also null unless the node has no bounds and all its operands are fp32.
  const Node* plain_producer(ValueId id, weft_op op) const;

  // A plain binary node between `other` and a constant number, which is its second input unless the order is free.
  struct WithScalar {
    const Node* node = nullptr;
    ValueId other = kNoValue;
    float number = 0;
  };
  WithScalar with_scalar(ValueId id, weft_op op) const;

  // Lets `part`'s producer write it straight into these channels of `whole`, if both are internal.
  void place_inside(ValueId part, ValueId whole, size_t first_channel);

  // Puts `replacement` in the place of `last`, with its outputs, and removes `earlier` (in which null entries are
  // skipped). Refuses if a value that would vanish is external or has another reader, or if reads of external
  // tensors would move past a write to one.
  bool replace(std::vector<const Node*> earlier, const Node& last, Node replacement);

  using Rule = void (*)(Rewriter&, const Node&);
  // Offers each node, in order, to each rule.
  void apply(std::initializer_list<Rule> rules);

 private:
  void count_reads(const Node& node, int change);

  Graph& graph_;
  const Target& target_;
  std::vector<Node*> producers_;  // By value.
  std::vector<size_t> reads_;
};

// A node that will take the place of `last`, and is named after it.
Node new_node(const weft_node& params, std::vector<ValueId> inputs, const Node& last);

// A copy of what was merged into `node` so far, with the names of `merged` and of what was merged into that added.
std::shared_ptr<Fusion> extend_fusion(const Node& node, const Node& merged);

// Applies all rules.
void rewrite_graph(Graph& graph, const Target& target);

}  // namespace weft
