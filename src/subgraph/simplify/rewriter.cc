#include "subgraph/simplify/rewriter.h"

#include <algorithm>

#include "subgraph/simplify/rules.h"

namespace weft {

Rewriter::Rewriter(Graph& graph, const Target& target)
    : graph_(graph), target_(target), producers_(graph.values.size()), reads_(graph.values.size()) {
  for (Node& node : graph.nodes) {
    count_reads(node, 1);
    for (const ValueId id : node.outputs) producers_[id] = &node;
  }
}

void Rewriter::count_reads(const Node& node, int change) {
  for (const ValueId id : node.inputs) {
    if (id != kNoValue) reads_[id] += change;
  }
}

const Node* Rewriter::producer(ValueId id) const { return id == kNoValue || value(id).data ? nullptr : producers_[id]; }

const Node* Rewriter::producer(ValueId id, weft_op op) const {
  const Node* node = producer(id);
  return node && node->params.op == op ? node : nullptr;
}

const Node* Rewriter::plain_producer(ValueId id, weft_op op) const {
  const Node* node = producer(id, op);
  const auto is_f32 = [&](ValueId operand) { return operand == kNoValue || value(operand).type == WEFT_F32; };
  return node && !node->params.bounds.enabled && is_f32(id) && std::ranges::all_of(node->inputs, is_f32) ? node
                                                                                                         : nullptr;
}

Rewriter::WithScalar Rewriter::with_scalar(ValueId id, weft_op op) const {
  const Node* node = plain_producer(id, op);
  for (size_t side = op == WEFT_OP_ADD || op == WEFT_OP_MULTIPLY ? 0 : 1; node && side < 2; ++side) {
    const Value& number = value(node->inputs[side]);
    const ValueId other = node->inputs[1 - side];
    if (number.data && number.shape.elements() == 1 && value(other).shape == value(id).shape) {
      return {node, other, *static_cast<const float*>(number.data)};
    }
  }
  return {};
}

void Rewriter::place_inside(ValueId part, ValueId whole, size_t first_channel) {
  Value& placed = graph_.values[part];
  if (placed.is_external() || value(whole).is_external() || placed.owner != kNoValue) return;
  placed.owner = whole;
  placed.offset = first_channel * element_size(placed.type);
  placed.pixel_stride = value(whole).shape.channels();
}

bool Rewriter::replace(std::vector<const Node*> earlier, const Node& last, Node replacement) {
  std::ranges::sort(earlier);
  earlier.erase(std::unique(earlier.begin(), earlier.end()), earlier.end());
  std::erase(earlier, nullptr);
  replacement.outputs = last.outputs;
  replacement.epoch = last.epoch;
  if (graph_.reads_external(replacement) && graph_.writes_external(replacement)) return false;
  for (const Node* node : earlier) {
    if (graph_.writes_external(*node) || (graph_.reads_external(*node) && node->epoch != last.epoch)) return false;
    for (const ValueId id : node->outputs) {
      size_t reads_within = std::ranges::count(last.inputs, id);
      for (const Node* reader : earlier) reads_within += std::ranges::count(reader->inputs, id);
      if (reads_within != reads_[id] || std::ranges::count(replacement.inputs, id)) return false;
    }
  }
  for (const Node* node : earlier) {
    count_reads(*node, -1);
    producers_[node->outputs[0]]->removed = true;
  }
  count_reads(last, -1);
  count_reads(replacement, 1);
  Node& place = *producers_[last.outputs[0]];
  place = std::move(replacement);
  return true;
}

void Rewriter::apply(std::initializer_list<Rule> rules) {
  for (const Node& node : graph_.nodes) {
    for (const Rule rule : rules) {
      if (!node.removed && producer(node.outputs[0])) rule(*this, node);
    }
  }
}

Node new_node(const weft_node& params, std::vector<ValueId> inputs, const Node& last) {
  return {.kind = kind_of(params.op),
          .inputs = std::move(inputs),
          .name = last.name,
          .index = last.index,
          .params = params};
}

std::shared_ptr<Fusion> extend_fusion(const Node& node, const Node& merged) {
  auto fusion = std::make_shared<Fusion>(node.fusion ? *node.fusion : Fusion{});
  // Any number of clamps can merge into one node, and a name that kept growing would make that quadratic.
  constexpr size_t kLongestNames = 200;
  if (fusion->names.size() < kLongestNames) {
    fusion->names += text("+", weft_op_name(merged.params.op), merged.fusion ? merged.fusion->names : "");
  }
  return fusion;
}

void rewrite_graph(Graph& graph, const Target& target) {
  Rewriter rewriter(graph, target);
  rewriter.apply({fold_pad, fuse_silu, fuse_norm, fuse_attention, fold_input_transposes, fold_output_transpose});
  // Later, so that the patterns above find nodes without bounds and epilogues.
  rewriter.apply({fold_clamp});
  rewriter.apply({fuse_epilogue});
  rewriter.apply({concatenate_in_place});
  graph.drop_removed_nodes();
}

}  // namespace weft
