#include "subgraph/graph/graph.h"

#include <algorithm>

namespace weft {

std::string Node::label() const {
  return text("node ", index, " (", weft_op_name(params.op), name.empty() ? "" : " \"" + name + "\"", ")");
}

Schedule share_nodes(std::vector<Node> nodes) {
  Schedule shared;
  shared.reserve(nodes.size());
  for (Node& node : nodes) shared.push_back(std::make_shared<const Node>(std::move(node)));
  return shared;
}

std::vector<Node> copy_nodes(const Schedule& nodes) {
  std::vector<Node> copies;
  copies.reserve(nodes.size());
  for (const SharedNode& node : nodes) copies.push_back(*node);
  return copies;
}

ValueId Graph::add_value(Value value) {
  values.push_back(std::move(value));
  return static_cast<ValueId>(values.size() - 1);
}

bool Graph::reads_overlapping(const Node& node) const {
  return std::ranges::any_of(node.inputs, [&](ValueId id) { return id != kNoValue && values[id].may_overlap(); });
}

bool Graph::writes_overlapping(const Node& node) const {
  return std::ranges::any_of(node.outputs, [&](ValueId id) { return values[id].may_overlap(); });
}

bool Graph::writes_external(const Node& node) const {
  return std::ranges::any_of(node.outputs, [&](ValueId id) { return values[id].is_external(); });
}

void Graph::drop_removed_nodes() {
  std::erase_if(nodes, [](const Node& node) { return node.removed; });
}

bool NodeView::is_all_f32() const {
  const auto is_f32 = [&](ValueId id) { return id == kNoValue || graph_.values[id].type == WEFT_F32; };
  return std::ranges::all_of(node.inputs, is_f32) && std::ranges::all_of(node.outputs, is_f32);
}

Result<std::vector<int64_t>> NodeView::known_integers(size_t i, const char* what) const {
  const Value& value = input(i);
  if (!is_index(value.type)) return invalid("the ", what, " input is ", value.type, ", but must be i32 or i64");
  const size_t count = value.shape.elements();
  if (count == 0) return std::vector<int64_t>{};
  if (!value.data) return unsupported("the ", what, " input must be constant or computed from shapes");
  const auto* narrow = static_cast<const int32_t*>(value.data);
  const auto* wide = static_cast<const int64_t*>(value.data);
  return value.type == WEFT_I32 ? std::vector<int64_t>(narrow, narrow + count) : std::vector(wide, wide + count);
}

Result<weft_list> NodeView::known_list(size_t i, const char* what, const weft_list& field) const {
  if (!has_input(i)) return field;
  const size_t count = input(i).shape.elements();
  if (count > kMaxRank) return unsupported("the ", what, " input has ", count, " values; the limit is ", kMaxRank);
  WEFT_TRY_LET(integers, known_integers(i, what));
  weft_list list{count, {}};
  std::ranges::copy(integers, list.values);
  return list;
}

}  // namespace weft
