#include "subgraph/graph/lowering.h"

#include <algorithm>

#include "operators/elementwise/elementwise.h"
#include "subgraph/graph/moved_filter.h"

namespace weft {

Lowering::Lowering(Graph& graph, const Schedule& nodes, const Target& target)
    : graph_(graph), target_(target), last_read_epoch_(graph.values.size()) {
  for (const SharedNode& node : nodes) {
    const size_t epoch = node->epoch + graph.writes_overlapping(*node);
    for (const ValueId id : node->inputs) {
      if (id != kNoValue) last_read_epoch_[id] = epoch;
    }
  }
}

std::vector<LoweredStep> Lowering::lower_nodes(Graph& graph, const Schedule& nodes, const Target& target) {
  Lowering lowering(graph, nodes, target);
  lowering.steps_.reserve(nodes.size());
  for (const SharedNode& node : nodes) {
    lowering.present_ = &node;
    // Inference has computed some nodes already.
    if (!node->shape_only && !graph.values[node->outputs[0]].data) lowering.lower_node(*node);
  }
  return std::move(lowering.steps_);
}

std::vector<LoweredStep> Lowering::lower_graph(Graph& graph, const Target& target) {
  Schedule borrowed;
  borrowed.reserve(graph.nodes.size());
  for (const Node& node : graph.nodes) borrowed.emplace_back(SharedNode(), &node);
  return lower_nodes(graph, borrowed, target);
}

void Lowering::add(std::shared_ptr<const Operator> op, std::vector<ValueId> inputs, std::vector<ValueId> outputs) {
  steps_.push_back({std::move(op), std::move(inputs), std::move(outputs), {*present_}, (*present_)->epoch});
}

void Lowering::add(std::shared_ptr<const Operator> op, const NodeView& node) {
  std::vector<ValueId> inputs = node.node.inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (node.node.is_packed(i)) inputs[i] = kNoValue;
  }
  const size_t most = node.node.kind->inputs.max;
  if (most != kAnyCount && inputs.size() < most) inputs.resize(most, kNoValue);
  add(std::move(op), std::move(inputs), node.node.outputs);
}

ValueId Lowering::temporary(const TensorInfo& tensor) { return graph_.add_value(Value{tensor}); }

void Lowering::make_view(ValueId input, size_t offset, ValueId view) {
  const Value& source = value(input);
  graph_.values[view].owner = graph_.home(input);
  graph_.values[view].offset = source.offset + offset;
}

void Lowering::view_or_copy(ValueId input, size_t offset, ValueId output) {
  const ValueId home = graph_.home(input);
  const bool is_whole_temporary = !value(home).is_external() && !value(home).data && !value(home).constant &&
                                  value(home).bytes() == value(output).bytes();
  if (value(output).exclusive && is_whole_temporary) {
    graph_.values[home].owner = output;  // Whatever computes it writes the caller's buffer.
    return;
  }
  const bool read_in_time = output < last_read_epoch_.size() && last_read_epoch_[output] <= (*present_)->epoch;
  if (!value(output).is_external() && value(output).owner == kNoValue && (!value(home).may_overlap() || read_in_time)) {
    make_view(input, offset, output);
    return;
  }
  const ValueId source = temporary({value(output).type, value(output).shape, value(output).quantization});
  make_view(input, offset, source);
  transfer(source, output);
}

void Lowering::lower_as(const weft_node& params, std::vector<ValueId> inputs, std::vector<ValueId> outputs) {
  lower_node(
      {.kind = kind_of(params.op), .inputs = std::move(inputs), .outputs = std::move(outputs), .params = params});
}

void Lowering::transfer(ValueId from, ValueId to) {
  if (value(from).type != value(to).type) {
    lower_as({.op = WEFT_OP_CONVERT}, {from}, {to});
  } else if (value(to).shape.elements() != 0) {
    add(make_copy(value(from), value(to)), {from}, {to});
  }
}

bool Lowering::needs_stand_in(const Node& node, ValueId id) const {
  return (is_half(value(id).type) && !node.kind->takes_halves) ||
         (!value(id).dense() && !node.kind->takes_pixel_strides);
}

ValueId Lowering::stand_in(const Node& node, ValueId id) {
  const Value& real = value(id);
  return temporary(
      {is_half(real.type) && !node.kind->takes_halves ? WEFT_F32 : real.type, real.shape, real.quantization});
}

void Lowering::lower_node(const Node& node) {
  if (std::ranges::all_of(node.outputs, [&](ValueId id) { return value(id).shape.elements() == 0; })) return;
  if (is_sub_byte(value(node.outputs[0]).type)) {
    return add(make_code_move(NodeView(graph_, node)), {node.inputs[0]}, node.outputs);
  }
  if (takes_operands_as_they_are(node)) return node.kind->lower(NodeView(graph_, node), *this);
  lower_with_stand_ins(node);
}

bool Lowering::takes_operands_as_they_are(const Node& node) const {
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.inputs[i] != kNoValue && !node.is_packed(i) && needs_stand_in(node, node.inputs[i])) return false;
  }
  const auto is_plain = [&](ValueId id) { return !needs_stand_in(node, id) && !value(id).is_external(); };
  return std::ranges::all_of(node.outputs, is_plain);
}

void Lowering::lower_with_stand_ins(const Node& node) {
  Node adapted = node;
  std::vector<uint32_t> externals_read;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const ValueId id = node.inputs[i];
    if (id == kNoValue || node.is_packed(i)) continue;
    if (needs_stand_in(node, id)) {
      transfer(id, adapted.inputs[i] = stand_in(node, id));
    } else if (value(id).is_external() && !node.kind->overwrites_inputs) {
      externals_read.push_back(value(id).external);
    }
  }
  std::ranges::sort(externals_read);
  for (ValueId& id : adapted.outputs) {
    if (needs_stand_in(node, id) || std::ranges::binary_search(externals_read, value(id).external)) {
      id = stand_in(node, id);
    }
  }
  node.kind->lower(NodeView(graph_, adapted), *this);
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (adapted.outputs[i] != node.outputs[i]) transfer(adapted.outputs[i], node.outputs[i]);
  }
}

}  // namespace weft
