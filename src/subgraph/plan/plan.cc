#include "subgraph/plan/plan.h"

#include <algorithm>

#include "base/float_mode.h"
#include "subgraph/graph/infer.h"
#include "subgraph/plan/chains.h"
#include "subgraph/plan/fp16.h"
#include "subgraph/simplify/simplify.h"

namespace weft {
namespace {

Status infer_graph(Graph& graph, std::span<const Shape> input_shapes) {
  for (size_t i = 0; i < graph.externals.size(); ++i) {
    const External& external = graph.externals[i];
    if (external.initial == kNoValue) continue;
    if (!input_shapes[i].known()) return invalid_state(external.label, " has no shape yet");
    graph.values[external.initial].shape = input_shapes[i];
  }
  for (const Node& node : graph.nodes) WEFT_TRY(infer_node(graph, node));
  WEFT_TRY(check_pins(graph, graph.pins));
  for (const Value& value : graph.values) {
    if (!value.is_external()) continue;
    const External& external = graph.externals[value.external];
    const Value& latest = graph.values[external.latest];
    if (value.bytes() != latest.bytes()) {
      return invalid(external.label, " has shape ", value.shape, " but is overwritten with shape ", latest.shape);
    }
  }
  return {};
}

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
      if (address.base >= Address::kFirstExternal && graph.values[id].bytes() != 0) {
        plan.externals[address.base - Address::kFirstExternal].touched = true;
      }
    }
  }
  plan.pointer_bytes = std::max(plan.pointer_bytes, round_up(step.operands.size() * sizeof(void*), kAlignment));
  plan.scratch_bytes = std::max(plan.scratch_bytes, round_up(step.op->scratch_bytes(), kAlignment));
  plan.steps.push_back(std::move(step));
}

}  // namespace

Call Plan::prepare_call(const Step& step, std::byte* const* bases, size_t thread) const {
  std::byte* own = bases[Address::kWorkspace] + tensor_bytes + thread * (pointer_bytes + scratch_bytes);
  auto** pointers = reinterpret_cast<void**>(own);
  for (size_t i = 0; i < step.operands.size(); ++i) pointers[i] = step.operands[i].resolve(bases);
  return {pointers, pointers + step.input_count, own + pointer_bytes};
}

Result<Plan> plan_operators(Graph graph, const Target& target, size_t threads) {
  compute_in_fp16(graph, target);
  std::vector<LoweredStep> steps = Lowering::lower_graph(graph, target);
  if (target.allows(WEFT_OPTIMIZE_CHAINS)) steps = form_chains(graph, std::move(steps), target.machine, threads);
  WEFT_TRY_LET(placement, place_values(graph, steps));

  Plan plan{.threads = threads, .tensor_bytes = placement.workspace_bytes};
  for (const External& external : graph.externals) {
    plan.externals.push_back({external.latest == kNoValue ? TensorInfo{} : TensorInfo(graph.values[external.latest])});
  }
  for (const Value& value : graph.values) {
    if (value.storage.data()) plan.constants.push_back(value.storage);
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

Result<Plan> make_plan(const PreparedGraph& prepared, std::span<const Shape> input_shapes, size_t threads) {
  const FloatMode float_mode(FloatMode::kDefault);
  Graph graph = prepared.graph;
  WEFT_TRY(infer_graph(graph, input_shapes));
  WEFT_TRY(repack_for_shapes(prepared, graph));
  Target target = prepared.target;
  target.allocator = target.allocator.counting();
  if (target.allows(WEFT_OPTIMIZE_REWRITES)) fuse(graph, target);
  Result<Plan> plan = plan_operators(std::move(graph), target, threads);
  if (plan.ok()) plan->table_bytes = target.allocator.held_bytes();
  return plan;
}

}  // namespace weft
