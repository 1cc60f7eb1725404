#include "subgraph/graph/infer.h"

#include <algorithm>
#include <cstring>

#include "subgraph/graph/evaluate.h"
#include "subgraph/graph/moved_filter.h"
#include "subgraph/graph/shape_arithmetic.h"
#include "ukernels/levels.h"

namespace weft {
namespace {

Status check_count(size_t given, NodeKind::Count wanted, const char* what) {
  if (given < wanted.min) return invalid("it has ", given, " ", what, ", but needs at least ", wanted.min);
  if (given > wanted.max) return invalid("it has ", given, " ", what, ", but takes at most ", wanted.max);
  return {};
}

bool takes_filter_encoding(const NodeView& node, size_t input) {
  if (input != 0) return input == 1 && node.node.kind->pack;
  const weft_op op = node.params.op;
  return op == WEFT_OP_CONVERT || op == WEFT_OP_GATHER || op == WEFT_OP_GATHER_ND || moves_filter(node);
}

Status check_operands(const NodeView& node, const NodeKind& kind) {
  WEFT_TRY(check_count(node.input_count(), kind.inputs, "inputs"));
  WEFT_TRY(check_count(node.output_count(), kind.outputs, "outputs"));
  for (size_t i = 0; i < node.input_count(); ++i) {
    if (!node.has_input(i)) {
      if (i < kind.inputs.min || kind.inputs.max == kAnyCount) return invalid("input ", i, " cannot be left out");
    } else if (has_filter_encoding(node.input(i)) && !takes_filter_encoding(node, i)) {
      return unsupported("input ", i,
                         " has under 8 bits, several scales or a scale that is not positive, which only a ",
                         "filter or a table may have");
    }
  }
  for (size_t i = 0; i < node.output_count() && !moves_filter(node); ++i) {
    if (is_sub_byte(node.output(i).type)) return unsupported("output ", i, " has under 8 bits, as only a constant may");
    if (has_filter_encoding(node.output(i))) return invalid("the scale of output ", i, " is not positive");
  }
  return {};
}

Status check_common_parameters(const weft_node& params, const NodeKind& kind) {
  if (std::max({params.axes.count, params.dims.count, params.slice.count}) > kMaxRank) {
    return invalid("a list has more than ", kMaxRank, " entries");
  }
  if (!params.bounds.enabled) return {};
  if (!kind.takes_bounds) return invalid("it takes no bounds");
  if (params.bounds.min <= params.bounds.max) return {};
  return invalid("the bounds [", params.bounds.min, ", ", params.bounds.max, "] are not in order");
}

bool computed_early(const Graph& graph, const Node& node) {
  const auto small = [&](ValueId id) { return graph.values[id].shape.elements() <= WEFT_MAX_KNOWN_ELEMENTS; };
  const auto known = [&](ValueId id) { return id == kNoValue || (graph.values[id].data && small(id)); };
  if (graph.writes_external(node) || node.params.op == WEFT_OP_CUSTOM) return false;
  if (node.params.op == WEFT_OP_SHAPE) return true;
  return !node.kind->pack && std::ranges::all_of(node.inputs, known) && std::ranges::all_of(node.outputs, small);
}

Status infer_outputs(Graph& graph, const Node& node) {
  const bool known =
      std::ranges::all_of(node.inputs, [&](ValueId id) { return id == kNoValue || graph.values[id].shape.known(); });
  // Nearly all nodes have one output, and need no allocation.
  Shape only = Shape::unknown();
  std::vector<Shape> several(node.outputs.size() > 1 ? node.outputs.size() : 0, only);
  const std::span<Shape> shapes = several.empty() ? std::span(&only, 1) : std::span(several);
  if (known) WEFT_TRY(node.kind->infer(NodeView(graph, node), shapes));
  for (size_t i = 0; i < shapes.size(); ++i) {
    if (known) WEFT_TRY(check_limits(shapes[i]));
    Value& output = graph.values[node.outputs[i]];
    output.shape = shapes[i];
    output.data = nullptr;
  }
  if (const NodeView view(graph, node); known && moves_filter(view)) {
    WEFT_TRY_LET(quantization, moved_quantization(view));
    graph.values[node.outputs[0]].quantization = std::move(quantization);
  }
  return {};
}

}  // namespace

Status check_node(const Graph& graph, const Node& node) {
  const NodeView view(graph, node);
  Status status = check_operands(view, *node.kind);
  if (status.ok()) status = check_common_parameters(node.params, *node.kind);
  if (status.ok()) status = moves_filter(view) ? check_moved_filter(view) : node.kind->check(view);
  return status.ok() ? status : status.about(node.label());
}

Status infer_node(Graph& graph, const Node& node) {
  if (const Status status = infer_outputs(graph, node); !status.ok()) return status.about(node.label());
  if (!graph.values[node.outputs[0]].shape.known() || !computed_early(graph, node)) return {};
  if (compute_shape_arithmetic(graph, node)) return {};
  // The portable kernels, so that shapes are the same on every processor.
  return evaluate_node(graph, node, Target{&all_levels()[0].kernels});
}

Result<bool> infer_on_hints(Graph& graph, const Node& node) {
  const auto is_hinted = [&](ValueId id) { return id != kNoValue && graph.values[id].hinted; };
  const bool hinted = std::ranges::any_of(node.inputs, is_hinted);
  const Status status = infer_node(graph, node);
  if (!status.ok() && !hinted) return status;
  for (const ValueId id : node.outputs) {
    graph.values[id].hinted = hinted;
    if (!status.ok()) graph.values[id].shape = Shape::unknown();
  }
  return status.ok();
}

Status check_pins(const Graph& graph, const std::vector<Pin>& pins) {
  for (const Pin& pin : pins) {
    const Value& value = graph.values[pin.value];
    bool same_shape = value.shape.rank == pin.shape.rank;
    for (size_t axis = 0; same_shape && axis < pin.shape.rank; ++axis) {
      same_shape = !(pin.axes >> axis & 1) || value.shape[axis] == pin.shape[axis];
    }
    if (!same_shape) {
      return unsupported(pin.label, " would have shape ", value.shape, ", but the nodes were built for ", pin.shape);
    }
    if (pin.contents.empty()) continue;
    if (!value.data || std::memcmp(value.data, pin.contents.data(), pin.contents.size()) != 0) {
      return unsupported(pin.label, " would have other values than the nodes were built for");
    }
  }
  return {};
}

}  // namespace weft
