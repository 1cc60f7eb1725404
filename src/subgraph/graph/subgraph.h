// The first step of the pipeline: what the caller defines, before a runtime simplifies and plans it.
#pragma once

#include <span>

#include "subgraph/graph/graph.h"

namespace weft {

// Records a caller's tensors and nodes as a graph in which every value is written once.
class Subgraph {
 public:
  Result<weft_id> define_tensor(const weft_tensor& tensor);
  Status define_node(const weft_node& params, std::span<const weft_id> inputs, std::span<const weft_id> outputs);
  Result<Shape> shape_of(weft_id id) const;
  Status pin_shape(weft_id id, uint32_t axes);
  // The tensor's present value, whose contents are pinned if they are known.
  Result<const Value*> pin_values(weft_id id);

  const Graph& graph() const { return graph_; }

 private:
  struct Tensor {
    weft_role role;
    std::string label;
    Value declared;
    ValueId latest = kNoValue;
  };

  Status check_id(weft_id id) const;
  Result<ValueId> written_value(weft_id id) const;
  Status attach_operands(Node& node, std::span<const weft_id> inputs, std::span<const weft_id> outputs);

  std::vector<Tensor> tensors_;
  Graph graph_;
  size_t epoch_ = 0;
};

}  // namespace weft
