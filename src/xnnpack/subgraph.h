// A subgraph is recorded as Weft's tensors and nodes under XNNPACK's ids. It becomes a weft_subgraph only when a
// runtime is created, since only then is it known how each value is used, and whether the declared shapes fit.
#pragma once

#include <utility>
#include <vector>

#include "xnnpack/call.h"

namespace weft::xnn {

using Id = uint32_t;
using Ids = std::vector<Id>;
constexpr Id kNoId = XNN_INVALID_VALUE_ID;

enum class Use {
  kAny,
  kWeighted,  // Its tensor lacks part of its meaning, which only convolutions and matrix products supply.
  kNone,      // Weft has no such type.
};

struct Value {
  xnn_datatype datatype = xnn_datatype_invalid;
  Use use = Use::kAny;
  // The role is WEFT_CONSTANT also when nodes compute it from constants alone. Such a value has no data.
  weft_tensor tensor{};
  bool external = false;
  // Of a channelwise value, even one that is not constant.
  const float* channel_scales = nullptr;
  // Of a 2-bit filter. They need not be whole numbers, so its tensor leaves them out.
  const float* channel_zero_points = nullptr;
  // Of an fp32 value whose bits argmax pooling wrote last: the same bits as integers.
  Id positions = kNoId;

  bool defined() const { return datatype != xnn_datatype_invalid; }
  bool dynamically_quantized() const;
  bool is_float() const { return model::is_float(tensor.type); }
  bool is_quantized() const { return !is_float() && tensor.type != WEFT_I32; }
};

struct Node {
  weft_node params;
  Ids inputs, outputs;
};

}  // namespace weft::xnn

struct xnn_subgraph {
  uint32_t external_ids = 0;
  std::vector<weft::xnn::Value> values;
  std::vector<weft::xnn::Node> nodes;
};

namespace weft::xnn {

// Adds the nodes and helper values for one of XNNPACK's nodes. They are taken back unless it is committed.
class Definition {
 public:
  explicit Definition(xnn_subgraph& subgraph)
      : subgraph_(subgraph), value_count_(subgraph.values.size()), node_count_(subgraph.nodes.size()) {}
  Definition(const Definition&) = delete;
  Definition& operator=(const Definition&) = delete;
  ~Definition();
  void commit();

  // A copy, since adding values moves them.
  Value value(Id id) const;
  void replace_value(Id id, const Value& value) { subgraph_.values[id] = value; }
  Id add_value(const Value& value);
  Id add_constant(weft_type type, const weft_shape& shape, const void* data);
  // An internal value with the type and quantisation of this tensor.
  Id add_internal(const weft_tensor& like);

  // Lets nodes take the values of Use::kWeighted.
  void allow_weighted_values() { weighted_ = true; }
  // Checks all that does not depend on shapes.
  void add_node(const weft_node& params, const Ids& inputs, const Ids& outputs);
  // The same, into a new value.
  Id compute(const weft_node& params, const Ids& inputs, weft_type type);

 private:
  void check_node(const Node& node);

  xnn_subgraph& subgraph_;
  size_t value_count_, node_count_;
  bool weighted_ = false;
};

// Runs the body of an xnn_define_ call.
template <class Body>
xnn_status define(xnn_subgraph_t subgraph, Body body) noexcept {
  return guarded([&] {
    Definition definition(present(subgraph));
    body(definition);
    definition.commit();
  });
}

// Defines a node with one input and one output, whose parameters `describe` returns.
template <class Describe>
xnn_status define_simple(xnn_subgraph_t subgraph, Id input, Id output, Describe describe) noexcept {
  return define(subgraph, [&](Definition& graph) { graph.add_node(describe(), {input}, {output}); });
}

weft_bounds bounds_of(float min, float max);

template <class Operator, size_t Count>
weft_op op_for(const std::pair<Operator, weft_op> (&table)[Count], Operator type) {
  const auto* entry = std::ranges::find(table, type, &std::pair<Operator, weft_op>::first);
  require(entry != table + Count, "the operator is unknown");
  return entry->second;
}

// Axes or dimensions. An unsigned one too large to be valid stays so, instead of turning negative.
template <class T>
weft_list list_of(size_t count, const T* entries) {
  weft_list list{count};
  std::ranges::transform(per_dimension(count, entries), list.values,
                         [](T entry) { return static_cast<int64_t>(std::min<T>(entry, PTRDIFF_MAX)); });
  return list;
}

}  // namespace weft::xnn
