#include "subgraph/runtime/standalone.h"

#include <algorithm>

#include "base/float_mode.h"
#include "subgraph/graph/infer.h"
#include "subgraph/graph/subgraph.h"
#include "subgraph/runtime/workspace.h"

namespace weft {
namespace {

const weft_tensor* operand_at(NodeOperands operands, size_t position) {
  const size_t inputs = operands.inputs.size();
  return position < inputs ? operands.inputs[position] : operands.outputs[position - inputs];
}

// The graph of one node. An external's id is its position among the inputs and then the outputs.
Result<Graph> define_alone(const weft_node& node, NodeOperands operands, bool needs_data) {
  const size_t input_count = operands.inputs.size();
  Subgraph subgraph;
  std::vector<weft_id> ids;
  for (size_t position = 0; position < input_count + operands.outputs.size(); ++position) {
    const bool is_input = position < input_count;
    const weft_tensor* given = operand_at(operands, position);
    if (!given && !is_input) return invalid("output ", position - input_count, " is null");
    weft_tensor tensor = given ? *given : weft_tensor{};
    if (given && tensor.role != WEFT_CONSTANT) {
      tensor.role = is_input ? WEFT_INPUT : WEFT_OUTPUT;
      tensor.pixel_stride = 0;
    } else if (given && !needs_data && !tensor.data) {
      tensor.loader.load = [](void*, void*, size_t) { return WEFT_INVALID_STATE; };
    }
    WEFT_TRY_LET(id, subgraph.define_tensor(tensor));
    ids.push_back(given ? id : WEFT_NO_ID);
  }
  WEFT_TRY(subgraph.define_node(node, std::span(ids).first(input_count), std::span(ids).subspan(input_count)));
  return subgraph.graph();
}

// Gives the externals of an inferred graph their strides.
Status apply_pixel_strides(Graph& graph, NodeOperands operands) {
  for (const External& external : graph.externals) {
    Value& value = graph.values[external.latest];
    const size_t stride = operand_at(operands, external.id)->pixel_stride;
    if (stride == 0 || !value.shape.known()) continue;
    if (stride < value.shape.channels()) {
      return invalid(external.label, ": the pixel stride ", stride, " is below the last dimension of ", value.shape);
    }
    if (const Status status = check_limits({value.shape.pixels(), stride}); !status.ok()) {
      return status.about(external.label + " with its pixel stride");
    }
    value.pixel_stride = stride == value.shape.channels() ? 0 : stride;
  }
  return {};
}

}  // namespace

Result<std::vector<Shape>> check_standalone(const weft_node& node, NodeOperands operands) {
  WEFT_TRY_LET(graph, define_alone(node, operands, false));
  WEFT_TRY(apply_pixel_strides(graph, operands));
  std::vector<Shape> shapes;
  for (const ValueId id : graph.nodes[0].outputs) shapes.push_back(graph.values[id].shape);
  return shapes;
}

Result<StandaloneOperator> StandaloneOperator::create(const weft_node& node, NodeOperands operands,
                                                      const Target& target, size_t threads) {
  WEFT_TRY_LET(graph, define_alone(node, operands, true));
  WEFT_TRY_LET(prepared, prepare_graph(std::move(graph), target));
  StandaloneOperator unshaped;
  unshaped.prepared_ = std::make_shared<const PreparedGraph>(std::move(prepared));
  unshaped.input_count_ = operands.inputs.size();
  unshaped.output_count_ = operands.outputs.size();
  unshaped.threads_ = threads;
  return unshaped.reshaped(operands);
}

Result<StandaloneOperator> StandaloneOperator::reshaped(NodeOperands operands) const {
  WEFT_TRY(check_counts(operands.inputs.size(), operands.outputs.size()));
  const FloatMode float_mode(FloatMode::kDefault);
  PreparedGraph prepared = *prepared_;
  std::vector<Shape> shapes;
  for (const External& external : prepared.graph.externals) {
    const weft_tensor* tensor = operand_at(operands, external.id);
    if (!tensor) return invalid("the description of ", external.label, " is null");
    const Shape& shape = shapes.emplace_back(external.role == WEFT_INPUT ? tensor->shape : Shape{});
    if (const Status status = check_limits(shape); shape.known() && !status.ok()) return status.about(external.label);
    prepared.graph.values[external.latest].shape = shape;
  }
  StandaloneOperator result = *this;
  result.executor_ = nullptr;
  if (!std::ranges::all_of(shapes, &Shape::known)) return result;

  WEFT_TRY(infer_node(prepared.graph, *prepared.nodes[0]));
  WEFT_TRY(apply_pixel_strides(prepared.graph, operands));
  WEFT_TRY_LET(plan, make_plan(prepared, shapes, threads_));
  result.executor_ = std::make_shared<const Executor>(std::move(plan));
  return result;
}

Status StandaloneOperator::check_counts(size_t inputs, size_t outputs) const {
  if (inputs == input_count_ && outputs == output_count_) return {};
  return invalid(inputs, " inputs and ", outputs, " outputs are given, but the operator has ", input_count_, " and ",
                 output_count_);
}

Status StandaloneOperator::require_plan() const {
  return executor_ ? Status()
                   : invalid_state("an input's shape is unknown, so weft_reshape_operator() must come first");
}

Result<Shape> StandaloneOperator::output_shape(size_t output) const {
  if (output >= output_count_) return invalid("there is no output ", output, "; the operator has ", output_count_);
  WEFT_TRY(require_plan());
  const auto& externals = executor_->plan().externals;
  return externals[externals.size() - output_count_ + output].tensor.shape;
}

// The plan's base pointers follow the executor's part.
size_t StandaloneOperator::workspace_bytes() const {
  const size_t bases = Address::kFirstExternal + prepared_->graph.externals.size();
  return executor_->workspace_bytes() + round_up(bases * sizeof(std::byte*), kAlignment);
}

weft_runtime_info StandaloneOperator::info() const {
  weft_runtime_info info = describe(*prepared_, executor_.get(), threads_);
  if (executor_) info.workspace_bytes = workspace_bytes();
  return info;
}

Status StandaloneOperator::run(const weft_operator_call& call) const {
  WEFT_TRY(require_plan());
  WEFT_TRY(check_counts(call.input_count, call.output_count));
  auto* workspace = static_cast<std::byte*>(call.workspace);
  WEFT_TRY(check_workspace_block({workspace, call.workspace_bytes}, workspace_bytes()));
  WEFT_TRY_LET(scheduler, Scheduler::from(call, threads_));

  auto** bases = reinterpret_cast<std::byte**>(workspace + executor_->workspace_bytes());
  bases[Address::kAbsolute] = nullptr;
  bases[Address::kWorkspace] = workspace;
  const std::vector<External>& externals = prepared_->graph.externals;
  for (size_t i = 0; i < externals.size(); ++i) {
    const size_t position = externals[i].id;
    void* data =
        position < input_count_ ? const_cast<void*>(call.inputs[position]) : call.outputs[position - input_count_];
    WEFT_TRY(check_buffer(data, executor_->plan().externals[i].tensor, externals[i].label));
    bases[Address::kFirstExternal + i] = static_cast<std::byte*>(data);
  }
  return executor_->run({.bases = bases}, scheduler);
}

}  // namespace weft
