#include "subgraph/evaluate.h"

#include "base/float_mode.h"
#include "subgraph/plan.h"

namespace weft {

Status evaluate_node(Graph& graph, const Node& node, const Target& target) {
  Graph alone;
  Node& copy = alone.nodes.emplace_back(node);
  for (ValueId& id : copy.inputs) {
    if (id == kNoValue) continue;
    id = alone.add_value(graph.values[id]);
    alone.values[id].external = kNotExternal;
  }
  std::vector<Buffer> results;
  for (ValueId& id : copy.outputs) {
    id = alone.add_value(graph.values[id]);
    alone.values[id].data = nullptr;
    alone.values[id].external = static_cast<uint32_t>(results.size());
    results.push_back(target.allocator.allocate(alone.values[id].bytes()));
  }
  alone.externals.resize(results.size());

  WEFT_TRY_LET(plan, plan_operators(std::move(alone), target, 1));
  const Buffer workspace = target.allocator.allocate(plan.workspace_bytes());
  std::vector<std::byte*> bases{nullptr, workspace.data()};
  for (const Buffer& result : results) bases.push_back(result.data());
  const KernelFloatMode float_mode;
  for (const Step& step : plan.steps) {
    const Call call = plan.prepare_call(step, bases.data(), 0);
    if (const Fault fault = step.op->run(step.work.whole(), call)) return {fault.code, {fault.cause}};
  }

  for (size_t i = 0; i < results.size(); ++i) {
    Value& output = graph.values[node.outputs[i]];
    output.storage = results[i];
    output.data = results[i].data();
  }
  return {};
}

}  // namespace weft
