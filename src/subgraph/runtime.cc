#include "subgraph/runtime.h"

#include <pthreadpool.h>

#include <algorithm>

#include "ukernels/levels.h"

namespace weft {

Runtime::Runtime(std::shared_ptr<const Model> model, const weft_runtime_options& options)
    : model_(std::move(model)),
      pool_(options.threadpool),
      threads_(pool_ ? pthreadpool_get_threads_count(pool_) : 1),
      profile_(options.profile),
      bases_(Address::kFirstExternal + externals().size()) {
  for (const External& external : externals()) {
    wanted_shapes_.push_back(external.initial == kNoValue ? Shape{} : model_->graph.values[external.initial].shape);
  }
}

Result<Runtime> Runtime::create(const Graph& graph, const weft_runtime_options& options) {
  WEFT_TRY_LET(kernels, select_kernels(host_cpu(), options.max_isa));
  WEFT_TRY_LET(model, build_model(graph, {kernels, {}, options.disabled_optimizations}));
  Runtime runtime(std::make_shared<const Model>(std::move(model)), options);
  if (std::ranges::all_of(runtime.wanted_shapes_, &Shape::known)) WEFT_TRY(runtime.reshape());
  return runtime;
}

Result<size_t> Runtime::find_external(weft_id id) const {
  const auto found = std::ranges::lower_bound(externals(), id, {}, &External::id);
  if (found == externals().end() || found->id != id) return invalid("tensor ", id, " is not an input or an output");
  return static_cast<size_t>(found - externals().begin());
}

Status Runtime::require_plan() const {
  if (planned()) return {};
  return invalid_state("an input's shape is new or unknown, so weft_reshape_runtime() must come first");
}

Status Runtime::reshape_input(weft_id id, const Shape& shape) {
  WEFT_TRY_LET(index, find_external(id));
  const External& external = externals()[index];
  if (external.initial == kNoValue) return invalid(external.label, " is an output, so its shape is inferred");
  if (const Status status = check_limits(shape); !status.ok()) return status.about(external.label);
  wanted_shapes_[index] = shape;
  return {};
}

Status Runtime::reshape() {
  if (planned()) return {};
  WEFT_TRY_LET(made, make_plan(*model_, wanted_shapes_, threads_));
  auto plan = std::make_shared<const Plan>(std::move(made));
  auto executor = std::make_unique<Executor>(*plan, profile_);
  std::vector<Shape> shapes = wanted_shapes_;
  if (!workspace_.data() || workspace_.size() < plan->workspace_bytes()) {
    workspace_ = model_->target.allocator.allocate(plan->workspace_bytes());
  }
  executor_ = std::move(executor);
  plan_ = std::move(plan);
  planned_shapes_ = std::move(shapes);
  std::ranges::fill(bases_, nullptr);
  bases_[Address::kWorkspace] = workspace_.data();
  return {};
}

Result<Shape> Runtime::shape_of(weft_id id) const {
  WEFT_TRY_LET(index, find_external(id));
  if (externals()[index].role == WEFT_INPUT) return wanted_shapes_[index];
  WEFT_TRY(require_plan());
  return plan_->externals[index].tensor.shape;
}

Status Runtime::setup(std::span<const weft_binding> bindings) {
  WEFT_TRY(require_plan());
  for (const weft_binding& binding : bindings) {
    WEFT_TRY_LET(index, find_external(binding.id));
    const TensorInfo& tensor = plan_->externals[index].tensor;
    if (!binding.data && tensor.bytes() != 0) return invalid("the buffer for ", externals()[index].label, " is null");
    if (reinterpret_cast<uintptr_t>(binding.data) % element_size(tensor.type) != 0) {
      return invalid("the buffer for ", externals()[index].label, " is not aligned for ", tensor.type);
    }
  }
  for (const weft_binding& binding : bindings) {
    bases_[Address::kFirstExternal + *find_external(binding.id)] = static_cast<std::byte*>(binding.data);
  }
  return {};
}

Status Runtime::invoke() {
  WEFT_TRY(require_plan());
  for (size_t i = 0; i < externals().size(); ++i) {
    if (plan_->externals[i].touched && !bases_[Address::kFirstExternal + i]) {
      return invalid_state(externals()[i].label, " has no buffer, so weft_setup_runtime() must come first");
    }
  }
  const Executor::Outcome outcome = executor_->run(bases_.data(), pool_);
  if (!outcome.fault) return {};
  return {outcome.fault.code, {outcome.step->label, ": ", outcome.fault.cause}};
}

weft_runtime_info Runtime::info() const {
  return {.isa = model_->target.kernels->isa,
          .thread_count = threads_,
          .operator_count = plan_ ? plan_->steps.size() : 0,
          .workspace_bytes = plan_ ? plan_->workspace_bytes() : 0,
          .weight_bytes = model_->weight_bytes};
}

Result<weft_operator_profile> Runtime::profile(size_t index) const {
  const size_t count = info().operator_count;
  if (index >= count) return invalid("there is no operator ", index, "; the plan has ", count);
  const Step& step = plan_->steps[index];
  return weft_operator_profile{.name = step.name.c_str(),
                               .kernel = step.kernel.c_str(),
                               .output_shape = step.output_shape,
                               .multiply_adds = step.work.multiply_adds,
                               .tile_count = step.tiling.count(),
                               .nanoseconds = executor_->step_nanoseconds(index)};
}

}  // namespace weft
