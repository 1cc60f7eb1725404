// The one driver of all rewrites. It offers each node in turn to a list of rules. A rule looks back from that node,
// builds what should take its place, and proposes that; whether this is safe is decided here alone.
//
// A rule never removes the nodes that it has looked through. They go when nothing reads them any more, so a result
// stays right even if the inside of a pattern has other readers.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "subgraph/graph/fusion.h"
#include "subgraph/graph/node_kind.h"

namespace weft {

class Rewriter {
 public:
  using Rule = std::function<void(Rewriter&, const Node&)>;

  // `graph` holds the values of `nodes`. For one plan: shapes are final, and weights are packed.
  Rewriter(Graph& graph, Schedule nodes, const Target& target);
  // For every shape, before packing: shapes are only hints, and weights may change. `fixed_ranks` is by value.
  Rewriter(Graph& graph, Schedule nodes, const Target& target, const std::vector<bool>& fixed_ranks);

  // Offers each node, in order, to each rule until one replaces it. What a rule adds is offered in its turn.
  void apply(std::initializer_list<Rule> rules);
  // For every shape, the result keeps the nodes that nothing reads, since their shapes may still be needed.
  Schedule finish();

  // ---- Looking -------------------------------------------------------------------------------------------------

  const Target& target() const { return target_; }
  bool shapes_are_final() const { return shapes_are_final_; }
  const Schedule& nodes() const { return order_; }
  size_t value_count() const { return graph_.values.size(); }
  const Value& value(ValueId id) const { return graph_.values[id]; }
  const Shape& shape(ValueId id) const { return value(id).shape; }
  NodeView view(const Node& node) const { return {graph_, node}; }

  // False once it has been replaced, or nothing reads it.
  bool is_live(const Node& node) const {
    const Facts& facts = facts_[node.outputs[0]];
    return facts.producer == &node && !facts.is_removed;
  }
  // Whether its rank is known, and the same for every shape in scope.
  bool has_fixed_rank(ValueId id) const;
  // How often its elements are read. An external tensor has the caller as one more reader.
  size_t readers(ValueId id) const { return facts_[id].reads + value(id).is_external(); }
  // Rises with the order in which values are computed.
  size_t position(ValueId id) const { return facts_[id].position; }

  // The node that computes a value at invoke, if a rule may look through it. One that writes an external tensor is
  // hidden, and so is one that reads an external tensor which may have been overwritten since.
  const Node* producer(ValueId id) const;
  const Node* producer(ValueId id, weft_op op) const;
  // Also null unless the node has no bounds and all its operands are fp32.
  const Node* plain_producer(ValueId id, weft_op op) const;
  // Null too if anything else reads the value.
  const Node* sole_producer(ValueId id) const { return id != kNoValue && readers(id) == 1 ? producer(id) : nullptr; }
  // The node that computes a constant at create.
  const Node* constant_producer(ValueId id) const;

  // The elements of a constant, computed now if that is cheap, and otherwise null.
  const void* contents(ValueId id);
  // The value of an fp32 constant of one element that leaves the shape of `other` as it is when the two broadcast.
  std::optional<float> number(ValueId id, ValueId other) const;

  // ---- Building ------------------------------------------------------------------------------------------------
  // New nodes go before the one on offer, and vanish unless the rule replaces it. If one is not valid, its outputs are
  // scalars and the replacement is refused, so a rule need not check each step.

  // With one output, of this type and quantisation or else of the first input's.
  ValueId add(const weft_node& params, std::vector<ValueId> inputs);
  ValueId add(const weft_node& params, std::vector<ValueId> inputs, const TensorInfo& encoding);
  // The node gets new outputs, of this encoding or else of those that it has.
  const Node& add(Node node, const TensorInfo& encoding);
  const Node& add(Node node);
  // Copies the elements.
  ValueId add_constant(const TensorInfo& tensor, const void* elements);
  // These add nothing where nothing would change. A reshape is for constants and final shapes.
  ValueId reshaped(ValueId id, const Shape& shape);
  ValueId transposed(ValueId id, const Permutation& order);

  // Lets these values stand for the outputs of the node on offer. Refuses if they differ in shape or encoding.
  bool replace(std::span<const ValueId> results);
  bool replace(ValueId result) { return replace({&result, 1}); }
  // Puts a node that the rule vouches for, unchecked, in the place of the one on offer and with its outputs. Refuses if
  // one step would both read and write external tensors that may overlap.
  bool merge(Node replacement);

  // Lets `part`'s producer write it straight into these channels of `whole`, if both are internal.
  void place_inside(ValueId part, ValueId whole, size_t first_channel);

 private:
  struct Facts {
    const Node* producer = nullptr;
    ValueId stand_in = kNoValue;  // What later nodes read instead.
    uint32_t reads = 0;           // Not counting those of its shape alone.
    uint32_t position = 0;
    bool fixed_rank = false;
    bool is_removed = false;  // Its producer is, if this is the first output.
  };

  void enlist(Schedule nodes);
  void offer(SharedNode node, std::initializer_list<Rule> rules, size_t depth);
  void follow_stand_ins(SharedNode& node);
  ValueId add_value(Value value);
  ValueId resolve(ValueId id) const;
  Node new_node(const weft_node& params, std::vector<ValueId> inputs) const;
  Node& append(Node node);
  void count_reads(const Node& node);
  void release_inputs(const Node& node);
  void remove_if_unread(const Node& node);
  bool is_unread(const Node& node) const;
  void hand_over(ValueId result, ValueId output);
  bool compute(ValueId id, size_t depth);

  Graph& graph_;
  const Target& target_;
  bool shapes_are_final_;
  std::vector<Facts> facts_;  // By value.
  Schedule order_;
  Schedule retired_;                 // Rules may still point to them.
  std::vector<ValueId> computed_;    // By contents(), for the time being.
  std::vector<const Node*> unread_;  // Those whose inputs are still to be released.
  uint32_t visits_ = 0;

  // The state of the rule that is running.
  const Node* offered_ = nullptr;
  std::vector<std::shared_ptr<Node>> pending_;
  bool failed_ = false, replaced_ = false;
};

// A copy of what was merged into `node` so far, with the names of `merged` and of what was merged into that added.
std::shared_ptr<Fusion> extend_fusion(const Node& node, const Node& merged);

}  // namespace weft
