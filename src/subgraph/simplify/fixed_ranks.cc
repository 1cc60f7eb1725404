#include "subgraph/simplify/fixed_ranks.h"

#include <algorithm>

#include "subgraph/kinds/elementwise.h"

namespace weft {
namespace {

bool holds_for_inputs(const Node& node, size_t first, const ValueTest& test) {
  return std::all_of(node.inputs.begin() + static_cast<ptrdiff_t>(first), node.inputs.end(),
                     [&](ValueId id) { return id == kNoValue || test(id); });
}

// Enough to follow the short vectors in which converters compute shapes.
bool outputs_have_fixed_shapes(const Graph& graph, const Node& node, const ValueTest& has_fixed_shape) {
  if (!holds_for_inputs(node, 0, has_fixed_shape)) return false;
  switch (node.params.op) {
    case WEFT_OP_CONCATENATE:
    case WEFT_OP_STACK:
    case WEFT_OP_GATHER:
    case WEFT_OP_SQUEEZE:
    case WEFT_OP_EXPAND_DIMS:
    case WEFT_OP_UNSTACK:
    case WEFT_OP_REDUCE_PRODUCT: return true;
    case WEFT_OP_RESHAPE:
    case WEFT_OP_SLICE:
    case WEFT_OP_SPLIT: return holds_for_inputs(node, 1, [&](ValueId id) { return graph.values[id].constant; });
    default: return is_elementwise(node);
  }
}

struct FixedRanks {
  std::vector<bool> by_nodes;  // Without a pin on the value itself.
  std::vector<bool> in_all;
};

FixedRanks analyse_ranks(const Graph& graph) {
  const size_t count = graph.values.size();
  FixedRanks ranks{std::vector<bool>(count), std::vector<bool>(count)};
  std::vector<bool> fixed_shapes(count);
  for (const Pin& pin : graph.pins) ranks.in_all[pin.value] = true;
  const ValueTest has_fixed_rank = [&](ValueId id) -> bool { return ranks.in_all[id]; };
  const ValueTest has_fixed_shape = [&](ValueId id) -> bool { return fixed_shapes[id]; };
  for (ValueId id = 0; id < count; ++id) {
    if (graph.values[id].constant) fixed_shapes[id] = ranks.in_all[id] = ranks.by_nodes[id] = true;
  }
  for (const Node& node : graph.nodes) {
    const bool shape = node.params.op == WEFT_OP_SHAPE ? has_fixed_rank(node.inputs[0])
                                                       : outputs_have_fixed_shapes(graph, node, has_fixed_shape);
    const bool rank = shape || outputs_have_fixed_ranks(node, has_fixed_rank, has_fixed_shape);
    for (const ValueId id : node.outputs) {
      if (shape) fixed_shapes[id] = true;
      if (rank) ranks.in_all[id] = ranks.by_nodes[id] = true;
    }
  }
  return ranks;
}

}  // namespace

bool outputs_have_fixed_ranks(const Node& node, const ValueTest& has_fixed_rank, const ValueTest& has_fixed_shape) {
  switch (node.params.op) {
    case WEFT_OP_CONVOLUTION_2D:
    case WEFT_OP_DEPTHWISE_CONVOLUTION_2D:
    case WEFT_OP_TRANSPOSED_CONVOLUTION_2D:
    case WEFT_OP_MAX_POOLING_2D:
    case WEFT_OP_AVERAGE_POOLING_2D:
    case WEFT_OP_RESIZE_BILINEAR_2D:
    case WEFT_OP_RESIZE_NEAREST_2D:
    case WEFT_OP_DEPTH_TO_SPACE:
    case WEFT_OP_SPACE_TO_DEPTH:
    case WEFT_OP_TRANSPOSE:
    case WEFT_OP_SHAPE: return true;
    case WEFT_OP_CUSTOM: return false;
    case WEFT_OP_SQUEEZE: return node.params.axes.count != 0 && has_fixed_rank(node.inputs[0]);
    case WEFT_OP_BROADCAST: return holds_for_inputs(node, 1, has_fixed_shape);
    case WEFT_OP_RESHAPE:
      return holds_for_inputs(node, 1, has_fixed_shape) &&
             (node.params.axes.count == 0 || has_fixed_rank(node.inputs[0]));
    default: return holds_for_inputs(node, 0, has_fixed_rank);
  }
}

std::vector<bool> find_fixed_ranks(const Graph& graph) { return analyse_ranks(graph).in_all; }

void drop_implied_pins(Graph& graph) {
  if (graph.pins.empty()) return;
  const std::vector<bool> implied = analyse_ranks(graph).by_nodes;
  std::erase_if(graph.pins,
                [&](const Pin& pin) { return pin.axes == 0 && pin.contents.empty() && implied[pin.value]; });
}

}  // namespace weft
