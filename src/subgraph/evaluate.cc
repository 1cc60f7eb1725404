#include "subgraph/evaluate.h"

#include "subgraph/executor.h"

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
  const Executor executor(std::move(plan));
  const Buffer workspace = target.allocator.allocate(executor.workspace_bytes());
  std::vector<std::byte*> bases{nullptr, workspace.data()};
  for (const Buffer& result : results) bases.push_back(result.data());
  WEFT_TRY(executor.run({.bases = bases.data()}, Scheduler()));

  for (size_t i = 0; i < results.size(); ++i) {
    Value& output = graph.values[node.outputs[i]];
    output.storage = results[i];
    output.data = results[i].data();
  }
  return {};
}

}  // namespace weft
