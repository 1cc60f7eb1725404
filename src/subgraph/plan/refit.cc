#include "subgraph/plan/refit.h"

#include <algorithm>
#include <cstring>

#include "base/float_mode.h"
#include "subgraph/graph/infer.h"
#include "subgraph/kinds/reduce.h"

namespace weft {
namespace {

// A step this short is not worth sharing between threads, so the tiles of the plan stay right.
constexpr double kMostRefitCycles = 1e6;

bool is_only_reduced(const PreparedGraph& prepared, ValueId input) {
  return std::ranges::all_of(prepared.nodes, [&](const SharedNode& node) {
    const bool reads_elements = !node->shape_only && node->params.op != WEFT_OP_SHAPE;
    return !reads_elements || node->kind == &kReduceKind || std::ranges::count(node->inputs, input) == 0;
  });
}

// What inference had made of a value. It holds no reference to the value's storage, which can thus be used again.
class Snapshot {
 public:
  explicit Snapshot(const Value& value) : shape_(value.shape), has_data_(value.data != nullptr) {
    if (has_data_ && value.bytes() <= sizeof bytes_) std::memcpy(bytes_, value.data, value.bytes());
  }

  bool has_data() const { return has_data_; }
  bool matches(const Value& value) const {
    if (shape_ != value.shape || has_data_ != (value.data != nullptr)) return false;
    return !has_data_ || (value.bytes() <= sizeof bytes_ && std::memcmp(bytes_, value.data, value.bytes()) == 0);
  }

 private:
  Shape shape_;
  bool has_data_;
  std::byte bytes_[WEFT_MAX_KNOWN_ELEMENTS * sizeof(int64_t)];
};

}  // namespace

bool Refitter::may_serve(const PreparedGraph& prepared, std::span<const Shape> before, std::span<const Shape> after) {
  for (size_t i = 0; i < before.size(); ++i) {
    const External& external = prepared.graph.externals[i];
    if (before[i] != after[i] && (external.role != WEFT_INPUT || !is_only_reduced(prepared, external.initial))) {
      return false;
    }
  }
  return true;
}

Refitter::Refitter(const PreparedGraph& prepared, std::span<const Shape> input_shapes)
    : prepared_(prepared), inferred_(std::move(*infer_values(prepared, input_shapes))) {}

std::optional<Refit> Refitter::refit(const Plan& plan, std::span<const Shape> input_shapes) {
  const FloatMode float_mode(FloatMode::kDefault);
  changed_.assign(inferred_.values.size(), false);
  for (size_t i = 0; i < input_shapes.size(); ++i) {
    const ValueId id = prepared_.graph.externals[i].initial;
    if (id == kNoValue || inferred_.values[id].shape == input_shapes[i]) continue;
    if (prepared_.graph.externals[i].role != WEFT_INPUT) return std::nullopt;
    inferred_.values[id].shape = input_shapes[i];
    changed_[id] = true;
  }
  Refit refit;
  const auto has_changed = [&](ValueId id) { return id != kNoValue && changed_[id]; };
  for (const SharedNode& node : prepared_.nodes) {
    if (std::ranges::any_of(node->inputs, has_changed) && !follow(node, plan, refit)) return std::nullopt;
  }
  return check_pins(inferred_, prepared_.graph.pins).ok() ? std::optional(std::move(refit)) : std::nullopt;
}

bool Refitter::follow(const SharedNode& node, const Plan& plan, Refit& refit) {
  if (node->outputs.size() != 1) return false;
  const Value& output = inferred_.values[node->outputs[0]];
  const Snapshot before(output);
  if (!infer_node(inferred_, *node).ok()) return false;
  changed_[node->outputs[0]] = !before.matches(output);
  if (node->shape_only || (before.has_data() && output.data)) return true;
  const bool reduces_input = node->kind == &kReduceKind && inferred_.values[node->inputs[0]].is_external();
  return reduces_input && !changed_[node->outputs[0]] && lower_again(node, plan, refit);
}

// The node must be one step, which no rewrite or chain has touched, and must stay one step on the same tensors.
bool Refitter::lower_again(const SharedNode& reduction, const Plan& plan, Refit& refit) {
  const auto is_its_step = [&](const Step& step) { return step.origin.node == reduction; };
  const auto step = std::ranges::find_if(plan.steps, is_its_step);
  if (std::ranges::count_if(plan.steps, is_its_step) != 1 || step->origin.next || step->tiling.count() != 1) {
    return false;
  }
  const Value &input = inferred_.values[reduction->inputs[0]], &output = inferred_.values[reduction->outputs[0]];
  if (input.shape.elements() == 0 || !plan.externals[input.external].touched) return false;

  Graph alone;
  Node& copy = alone.nodes.emplace_back(*reduction);
  copy.inputs = {alone.add_value(input)};
  copy.outputs = {alone.add_value(output)};
  std::vector<LoweredStep> steps = Lowering::lower_graph(alone, prepared_.target);
  if (steps.size() != 1 || steps[0].op->scratch_bytes() > plan.scratch_bytes) return false;
  if (steps[0].op->work().cycles > kMostRefitCycles) return false;
  refit.steps.push_back({static_cast<size_t>(step - plan.steps.begin()), std::move(steps[0].op)});
  return true;
}

}  // namespace weft
