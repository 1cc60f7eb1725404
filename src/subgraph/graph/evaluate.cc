#include "subgraph/graph/evaluate.h"

#include "base/float_mode.h"
#include "subgraph/graph/lowering.h"

namespace weft {
namespace {

// Runs the steps of one node in turn, on this thread. Each value that they write gets a block of its own.
class Evaluation {
 public:
  Evaluation(Graph& graph, const Allocator& allocator) : graph_(graph), allocator_(allocator) {}

  Fault run(const LoweredStep& step) {
    std::vector<void*> operands;
    for (const ValueId id : step.inputs) operands.push_back(id == kNoValue ? nullptr : address(id));
    for (const ValueId id : step.outputs) operands.push_back(address(id));
    const Buffer scratch = allocator_.allocate(step.op->scratch_bytes());
    const Call call{operands.data(), operands.data() + step.inputs.size(), scratch.data()};
    const KernelFloatMode float_mode;
    return step.op->run(step.op->work().whole(), call);
  }

  std::byte* address(ValueId id) {
    Value& home = graph_.values[graph_.home(id)];
    if (!home.data) {
      home.storage = allocator_.allocate(home.bytes());
      home.data = home.storage.data();
    }
    return static_cast<std::byte*>(const_cast<void*>(home.data)) + graph_.values[id].offset;
  }

 private:
  Graph& graph_;
  const Allocator& allocator_;
};

}  // namespace

Status evaluate_node(Graph& graph, const Node& node, const Target& target) {
  Graph alone;
  Node& copy = alone.nodes.emplace_back(node);
  copy.shape_only = false;
  for (ValueId& id : copy.inputs) {
    if (id == kNoValue) continue;
    id = alone.add_value(graph.values[id]);
    alone.values[id].external = kNotExternal;
  }
  // As externals, the results cannot become views of inputs that are freed before them.
  for (ValueId& id : copy.outputs) {
    id = alone.add_value(graph.values[id]);
    alone.values[id].data = nullptr;
    alone.values[id].external = id;
  }

  Evaluation evaluation(alone, target.allocator);
  for (const LoweredStep& step : Lowering::lower_graph(alone, target)) {
    if (const Fault fault = evaluation.run(step)) return {fault.code, {step.origin.label(), ": ", fault.cause}};
  }
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    Value& output = graph.values[node.outputs[i]];
    output.data = evaluation.address(copy.outputs[i]);
    output.storage = alone.values[copy.outputs[i]].storage;
  }
  return {};
}

}  // namespace weft
