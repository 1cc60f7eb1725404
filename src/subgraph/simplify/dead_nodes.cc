#include "subgraph/simplify/dead_nodes.h"

#include <algorithm>

namespace weft {
namespace {

enum class Need : uint8_t { kNothing, kShape, kElements };

bool is_small(const Value& constant) { return constant.shape.elements() <= WEFT_MAX_KNOWN_ELEMENTS; }

// A split may take its sizes from a longer list than a `shape_only` node keeps.
bool infers_from_large_constant(const Graph& graph, const Node& node) {
  if (node.params.op != WEFT_OP_SPLIT || node.inputs.size() < 2 || node.inputs[1] == kNoValue) return false;
  return !is_small(graph.values[node.inputs[1]]);
}

// Inference reads small constants, and computes from them and from shapes whatever else it reads. The shapes of
// constants never change, so those need no node.
Need need_for_inference(const Value& input) {
  if (!input.constant) return Need::kShape;
  return is_small(input) ? Need::kElements : Need::kNothing;
}

}  // namespace

void drop_dead_nodes(Graph& graph) {
  std::vector<Need> needs(graph.values.size());
  for (const Pin& pin : graph.pins) needs[pin.value] = need_for_inference(graph.values[pin.value]);
  for (size_t n = graph.nodes.size(); n-- > 0;) {
    Node& node = graph.nodes[n];
    Need need = graph.writes_external(node) ? Need::kElements : Need::kNothing;
    for (const ValueId id : node.outputs) need = std::max(need, needs[id]);
    node.removed = need == Need::kNothing;
    node.shape_only = need == Need::kShape && !infers_from_large_constant(graph, node);
    const bool reads_elements = !node.shape_only && node.params.op != WEFT_OP_SHAPE;
    for (const ValueId id : node.inputs) {
      if (id == kNoValue || node.removed) continue;
      needs[id] = std::max(needs[id], reads_elements ? Need::kElements : need_for_inference(graph.values[id]));
    }
  }
  graph.drop_removed_nodes();
}

void drop_unused_values(Graph& graph) {
  StableVector<Value> used;
  std::vector<ValueId> new_ids(graph.values.size(), kNoValue);
  const auto renumber = [&](ValueId& id) {
    if (id == kNoValue) return;
    if (new_ids[id] == kNoValue) {
      new_ids[id] = static_cast<ValueId>(used.size());
      used.push_back(std::move(graph.values[id]));
    }
    id = new_ids[id];
  };
  for (Node& node : graph.nodes) {
    std::ranges::for_each(node.inputs, renumber);
    std::ranges::for_each(node.outputs, renumber);
  }
  for (External& external : graph.externals) {
    renumber(external.initial);
    renumber(external.latest);
  }
  for (Pin& pin : graph.pins) renumber(pin.value);
  graph.values = std::move(used);
}

}  // namespace weft
