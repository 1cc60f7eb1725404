// Turns nodes into operators for the present shapes.
#pragma once

#include "subgraph/graph/node_kind.h"
#include "subgraph/graph/origin.h"

namespace weft {

// An operator with the values that it works on.
struct LoweredStep {
  std::shared_ptr<const Operator> op;
  std::vector<ValueId> inputs, outputs;
  Origin origin;
  size_t epoch;
};

// Turns inferred nodes into operators. A kind's `lower` is handed one of these.
class Lowering {
 public:
  // `nodes` stand for those of the graph, which holds their values and gains temporaries.
  static std::vector<LoweredStep> lower_nodes(Graph& graph, const Schedule& nodes, const Target& target);
  // With the graph's own nodes, which must outlast the steps.
  static std::vector<LoweredStep> lower_graph(Graph& graph, const Target& target);

  const Target& target() const { return target_; }
  const Kernels& kernels() const { return *target_.kernels; }
  const Machine& machine() const { return target_.machine; }
  const Graph& graph() const { return graph_; }
  const Value& value(ValueId id) const { return graph_.values[id]; }

  // Several steps may write one value; they run in the order that they are added.
  void add(std::shared_ptr<const Operator> op, std::vector<ValueId> inputs, std::vector<ValueId> outputs);
  // With the node's own operands. Inputs that were packed are null when the operator runs.
  void add(std::shared_ptr<const Operator> op, const NodeView& node);

  // A new value in the workspace, for passing data between the steps of one node.
  ValueId temporary(const TensorInfo& tensor);

  // Makes `output` the bytes of dense `input` from `offset` on: for free if it can, and otherwise by copying.
  void view_or_copy(ValueId input, size_t offset, ValueId output);

  // Lowers another operation as a part of the present node. Its outputs' shapes are set, and it would pass `check`.
  void lower_as(const weft_node& params, std::vector<ValueId> inputs, std::vector<ValueId> outputs);

 private:
  Lowering(Graph& graph, const Schedule& nodes, const Target& target);
  void lower_node(const Node& node);
  bool takes_operands_as_they_are(const Node& node) const;
  void lower_with_stand_ins(const Node& node);
  bool needs_stand_in(const Node& node, ValueId id) const;
  ValueId stand_in(const Node& node, ValueId id);
  void transfer(ValueId from, ValueId to);
  void make_view(ValueId input, size_t offset, ValueId view);

  Graph& graph_;
  const Target& target_;
  const SharedNode* present_ = nullptr;
  // For each value, the last epoch in which it is read, counting a node that ends an epoch as the next epoch's.
  std::vector<size_t> last_read_epoch_;
  std::vector<LoweredStep> steps_;
};

}  // namespace weft
