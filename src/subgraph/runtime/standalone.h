// One node outside any subgraph, for weft_check_node() and weft_create_operator(). It takes the same path as a graph.
#pragma once

#include "subgraph/runtime/executor.h"

namespace weft {

// A node with its operands, outside any subgraph. An input that is left out is null.
struct NodeOperands {
  std::span<const weft_tensor*const> inputs, outputs;
};

// Defines the node as a subgraph would, and returns its outputs' shapes.
Result<std::vector<Shape>> check_standalone(const weft_node& node, NodeOperands operands);

// A prepared graph of one node, and its plan if the shapes are known. It never changes.
class StandaloneOperator {
 public:
  static Result<StandaloneOperator> create(const weft_node& node, NodeOperands operands, const Target& target,
                                           size_t threads);
  Result<StandaloneOperator> reshaped(NodeOperands operands) const;

  Result<Shape> output_shape(size_t output) const;
  weft_runtime_info info() const;
  Status run(const weft_operator_call& call) const;

 private:
  StandaloneOperator() = default;
  Status check_counts(size_t inputs, size_t outputs) const;
  Status require_plan() const;
  size_t workspace_bytes() const;

  std::shared_ptr<const PreparedGraph> prepared_;
  size_t input_count_ = 0, output_count_ = 0, threads_ = 1;
  std::shared_ptr<const Executor> executor_;
};

}  // namespace weft
