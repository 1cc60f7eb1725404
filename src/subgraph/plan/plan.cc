#include "subgraph/plan/plan.h"

#include <algorithm>

#include "base/float_mode.h"
#include "subgraph/graph/infer.h"
#include "subgraph/plan/chains.h"
#include "subgraph/plan/fp16.h"
#include "subgraph/simplify/simplify.h"

namespace weft {
namespace {

void add_step(Plan& plan, const Graph& graph, const Placement& placement, LoweredStep& lowered) {
  const Work work = lowered.op->work();
  Step step{.op = lowered.op,
            .work = work,
            .tiling = choose_tiling(work, plan.threads),
            .input_count = lowered.inputs.size(),
            .origin = std::move(lowered.origin),
            .output_shape = graph.values[lowered.outputs[0]].shape};
  step.operands.reserve(lowered.inputs.size() + lowered.outputs.size());
  for (const auto* operands : {&lowered.inputs, &lowered.outputs}) {
    for (const ValueId id : *operands) {
      const Address address = step.operands.emplace_back(id == kNoValue ? Address{} : placement.addresses[id]);
      if (id != kNoValue && graph.values[graph.home(id)].storage.data()) {
        plan.constants.push_back(graph.values[graph.home(id)].storage);
      }
      if (address.base >= Address::kFirstExternal && graph.values[id].bytes() != 0) {
        plan.externals[address.base - Address::kFirstExternal].touched = true;
      }
    }
  }
  plan.pointer_bytes = std::max(plan.pointer_bytes, round_up(step.operands.size() * sizeof(void*), kAlignment));
  plan.scratch_bytes = std::max(plan.scratch_bytes, round_up(step.op->scratch_bytes(), kAlignment));
  plan.steps.push_back(std::move(step));
}

Result<Plan> plan_operators(Graph& graph, const Schedule& nodes, std::span<const External> externals,
                            const Target& target, size_t threads) {
  std::vector<LoweredStep> steps = Lowering::lower_nodes(graph, nodes, target);
  if (target.allows(WEFT_OPTIMIZE_CHAINS)) steps = form_chains(graph, std::move(steps), target.machine, threads);
  WEFT_TRY_LET(placement, place_values(graph, steps));

  Plan plan{.threads = threads, .tensor_bytes = placement.workspace_bytes};
  plan.externals.reserve(externals.size());
  for (const External& external : externals) {
    plan.externals.push_back({external.latest == kNoValue ? TensorInfo{} : TensorInfo(graph.values[external.latest])});
  }
  plan.steps.reserve(steps.size());
  for (LoweredStep& step : steps) add_step(plan, graph, placement, step);
  // Half of the address space leaves room for the little that an executor adds.
  constexpr size_t kMostBytes = SIZE_MAX / 2;
  if (std::max(plan.tensor_bytes, plan.scratch_bytes) > kMostBytes ||
      plan.pointer_bytes + plan.scratch_bytes > (kMostBytes - plan.tensor_bytes) / threads) {
    return unsupported("the workspace would be larger than half of the address space");
  }
  return plan;
}

}  // namespace

Result<Graph> infer_values(const PreparedGraph& prepared, std::span<const Shape> input_shapes) {
  const FloatMode float_mode(FloatMode::kDefault);
  const std::vector<External>& externals = prepared.graph.externals;
  Graph graph{prepared.graph.values};
  for (size_t i = 0; i < externals.size(); ++i) {
    if (externals[i].initial == kNoValue) continue;
    if (!input_shapes[i].known()) return invalid_state(externals[i].label, " has no shape yet");
    graph.values[externals[i].initial].shape = input_shapes[i];
  }
  for (const SharedNode& node : prepared.nodes) WEFT_TRY(infer_node(graph, *node));
  WEFT_TRY(check_pins(graph, prepared.graph.pins));
  for (const Value& value : graph.values) {
    if (!value.is_external()) continue;
    const External& external = externals[value.external];
    const Value& latest = graph.values[external.latest];
    if (value.bytes() != latest.bytes()) {
      return invalid(external.label, " has shape ", value.shape, " but is overwritten with shape ", latest.shape);
    }
  }
  return graph;
}

Result<Plan> make_plan(const PreparedGraph& prepared, std::span<const Shape> input_shapes, size_t threads) {
  const FloatMode float_mode(FloatMode::kDefault);
  WEFT_TRY_LET(graph, infer_values(prepared, input_shapes));
  Schedule nodes = prepared.nodes;
  WEFT_TRY(repack_for_shapes(prepared, graph, nodes));
  Target target = prepared.target;
  target.allocator = target.allocator.counting();
  if (target.allows(WEFT_OPTIMIZE_REWRITES)) nodes = fuse(graph, std::move(nodes), target);
  compute_in_fp16(graph, nodes, target);
  Result<Plan> plan = plan_operators(graph, nodes, prepared.graph.externals, target, threads);
  if (plan.ok()) plan->table_bytes = target.allocator.held_bytes();
  return plan;
}

}  // namespace weft
