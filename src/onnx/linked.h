// An ONNX model whose names have been resolved: the Network that network.cc fills in, with the node and the rule behind
// each operator.
#pragma once

#include <deque>

#include "onnx/rules/rules.h"

namespace weft::onnx {

class LinkedModel final : public model::Network {
 public:
  explicit LinkedModel(Model model) : source(std::move(model)) {}

  void translate(size_t graph, size_t op, Site& site) const override;
  Value constant(TensorIndex tensor, Builder& builder) const override;

  struct Meaning {
    const Node* node = nullptr;
    void (*translate)(const Operation&) = nullptr;
    weft_op op{};
    int64_t version = 0;
  };
  struct Origin {
    const Tensor* constant = nullptr;
    DataType type = DataType::kUndefined;  // If the file says.
    const Node* writer = nullptr;          // A standard node, if one with a rule writes it.
    std::vector<TensorIndex> inputs;       // The writer's.
    size_t output = 0;                     // Which of the writer's outputs it is.
  };

  // For patterns. Both give null for anything else, kNoTensor included.
  const Origin* written_by(TensorIndex tensor, std::string_view op_type, size_t least_inputs) const {
    if (tensor == kNoTensor) return nullptr;
    const Origin& origin = origins[tensor];
    const bool matches = origin.writer && origin.writer->op_type == op_type && origin.inputs.size() >= least_inputs;
    return matches ? &origin : nullptr;
  }
  const Tensor* constant_at(TensorIndex tensor) const {
    return tensor == kNoTensor ? nullptr : origins[tensor].constant;
  }

  const Model source;
  std::vector<std::vector<Meaning>> meanings;  // By graph and operator.
  std::vector<Origin> origins;                 // By tensor.
  // What linking has made. The pointers above lead here or into `source`.
  std::deque<Node> made_nodes;
  std::deque<Graph> made_graphs;
};

}  // namespace weft::onnx
