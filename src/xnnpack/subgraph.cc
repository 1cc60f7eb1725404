#include "xnnpack/subgraph.h"

#include <cmath>

namespace weft::xnn {

bool Value::dynamically_quantized() const {
  return datatype == xnn_datatype_qdint8 || datatype == xnn_datatype_qduint8 || datatype == xnn_datatype_qpint8;
}

Definition::~Definition() {
  while (subgraph_.values.size() > value_count_) subgraph_.values.pop_back();
  while (subgraph_.nodes.size() > node_count_) subgraph_.nodes.pop_back();
}

void Definition::commit() {
  value_count_ = subgraph_.values.size();
  node_count_ = subgraph_.nodes.size();
}

Value Definition::value(Id id) const {
  require(id < subgraph_.values.size() && subgraph_.values[id].defined(), "a node names an id that has no value");
  return subgraph_.values[id];
}

Id Definition::add_value(const Value& value) {
  require(subgraph_.values.size() < kNoId, "no value id is left", xnn_status_out_of_memory);
  subgraph_.values.push_back(value);
  return static_cast<Id>(subgraph_.values.size() - 1);
}

// Nothing asks for the datatype of a helper value, except whether it has one.
Id Definition::add_constant(weft_type type, const weft_shape& shape, const void* data) {
  return add_value(
      {.datatype = xnn_datatype_fp32, .tensor = {.type = type, .shape = shape, .role = WEFT_CONSTANT, .data = data}});
}

Id Definition::add_internal(const weft_tensor& like) {
  return add_value({.datatype = xnn_datatype_fp32, .tensor = {.type = like.type, .quantization = like.quantization}});
}

void Definition::add_node(const weft_node& params, const Ids& inputs, const Ids& outputs) {
  subgraph_.nodes.push_back({params, inputs, outputs});
  check_node(subgraph_.nodes.back());
}

Id Definition::compute(const weft_node& params, const Ids& inputs, weft_type type) {
  const Id output = add_internal({type});
  add_node(params, inputs, {output});
  return output;
}

void Definition::check_node(const Node& node) {
  std::vector<weft_tensor> tensors;
  bool usable = true, constant = node.params.op != WEFT_OP_CUSTOM;
  for (const Ids* ids : {&node.inputs, &node.outputs}) {
    for (const Id id : *ids) {
      const Value operand = value(id);
      require(operand.use != Use::kWeighted || weighted_, "only convolutions and matrix products take this datatype");
      usable &= operand.use != Use::kNone;
      weft_tensor& tensor = tensors.emplace_back(operand.tensor);
      if (ids == &node.outputs) {
        require(!tensor.data, "a node's output is a constant");
        tensor.role = WEFT_INTERNAL;
      }
      if (tensor.role != WEFT_CONSTANT) tensor.shape.rank = WEFT_UNKNOWN_RANK;
      constant &= ids == &node.inputs ? tensor.role == WEFT_CONSTANT : !operand.external;
    }
  }
  // XNNPACK reports a missing kernel when the runtime is created, and so does this layer.
  if (!usable) return;

  std::vector<const weft_tensor*> operands(tensors.size());
  std::ranges::transform(tensors, operands.begin(), [](const weft_tensor& tensor) { return &tensor; });
  std::vector<weft_shape> shapes(node.outputs.size());
  pass(weft_check_node(&node.params, node.inputs.size(), operands.data(), node.outputs.size(),
                       operands.data() + node.inputs.size(), shapes.data()));
  for (size_t i = 0; i < shapes.size(); ++i) {
    subgraph_.values[node.outputs[i]].positions = kNoId;
    weft_tensor& output = subgraph_.values[node.outputs[i]].tensor;
    output.role = constant ? WEFT_CONSTANT : WEFT_INTERNAL;
    if (constant) output.shape = shapes[i];
  }
}

weft_bounds bounds_of(float min, float max) { return {min != -INFINITY || max != INFINITY, min, max}; }

}  // namespace weft::xnn

using namespace weft::xnn;

xnn_status xnn_create_subgraph(uint32_t external_value_ids, uint32_t, xnn_subgraph_t* subgraph_out) {
  return guarded([&] {
    host_allocator();
    xnn_subgraph_t& result = present(subgraph_out);
    result = new xnn_subgraph{external_value_ids, std::vector<Value>(external_value_ids)};
  });
}

xnn_status xnn_delete_subgraph(xnn_subgraph_t subgraph) {
  delete subgraph;
  return xnn_status_success;
}
