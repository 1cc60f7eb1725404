// A Description as a model::Network, which is all that the rest of Weft sees of TFLite. Graphs, operators and
// signatures keep their order and number.
#pragma once

#include "tflite/mapping/links.h"

namespace weft::tflite {

class Network final : public model::Network {
 public:
  // `owner` is kept for as long as this lives, and may hold the bytes that the description points to. The caller fills
  // in `sources` and `metadata`.
  explicit Network(Description description, std::shared_ptr<const void> owner = nullptr);

  void translate(size_t graph, size_t op, model::Site& site) const override;
  model::Value constant(model::TensorIndex tensor, model::Builder& builder) const override;

  const Description& description() const { return description_; }
  const Links& links() const { return links_; }

  // None for kAbsent, a resource and a recurrent operator's state, none of which an operator passes to another.
  model::TensorIndex index_of(size_t graph, int tensor) const;

 private:
  std::vector<model::TensorIndex> indices_of(size_t graph, std::span<const int> list) const;
  void add_graph(size_t index);
  model::Operator convert_operator(size_t graph, size_t index) const;
  void lower_case(size_t graph, size_t index);
  size_t add_case_graph(const model::Operator& outer, std::span<const int32_t> branches, size_t first, size_t last);
  std::vector<model::Port> ports(size_t graph, const std::vector<std::string>& names, bool are_inputs) const;

  std::shared_ptr<const void> owner_;
  Description description_;
  Links links_;
  std::vector<model::TensorIndex> first_tensors_;  // Of each graph.
  // A STABLEHLO_CASE becomes a tree of branches, in graphs after the file's. For each that chooses: the first of the
  // cases that its second branch leads to.
  std::map<size_t, size_t> case_splits_;
  size_t case_operands_ = 0;
};

}  // namespace weft::tflite
