// A runtime's shapes and buffers. Its ways of invoking are in runtime_invoke.cc.
#include "subgraph/runtime/runtime.h"

#include <algorithm>
#include <cstring>

#include "subgraph/runtime/background.h"

namespace weft {
namespace {

void fill_with_real_zeros(const Buffer& buffer, const TensorInfo& tensor) {
  const int32_t code = tensor.quantization.zero_point;
  if (tensor.type == WEFT_QI32) {
    std::fill_n(buffer.as<int32_t>(), buffer.size() / sizeof(int32_t), code);
  } else if (tensor.type == WEFT_QI16) {
    std::fill_n(buffer.as<int16_t>(), buffer.size() / sizeof(int16_t), static_cast<int16_t>(code));
  } else {
    std::memset(buffer.data(), code, buffer.size());
  }
}

}  // namespace

Runtime::Runtime(std::shared_ptr<const PreparedGraph> prepared, Resources resources)
    : prepared_(std::move(prepared)),
      resources_(std::move(resources)),
      state_(externals().size()),
      bases_(Address::kFirstExternal + externals().size()) {
  for (const External& external : externals()) {
    wanted_shapes_.push_back(external.initial == kNoValue ? Shape{} : prepared_->graph.values[external.initial].shape);
  }
}

Runtime::~Runtime() {
  if (background_) {
    cancel();
    background_->dismiss();
  }
  resources_.workspace->forget(this);
}

Status Runtime::plan_as_declared() {
  const bool known = std::ranges::all_of(wanted_shapes_, &Shape::known);
  return known && prepared_->graph.hints_fit ? reshape() : Status();
}

Status Runtime::plan_like(const Runtime& source) {
  if (!source.executor_) return {};
  wanted_shapes_ = source.planned_shapes_;
  return source.executor_->plan().threads == resources_.scheduler.thread_count() ? adopt(source.executor_) : reshape();
}

Result<size_t> Runtime::find_external(weft_id id) const {
  const auto found = std::ranges::lower_bound(externals(), id, {}, &External::id);
  if (found == externals().end() || found->id != id) return invalid("tensor ", id, " is not an input or an output");
  return static_cast<size_t>(found - externals().begin());
}

Status Runtime::require_idle() const {
  if (background_) return invalid_state("an invoke was started, so weft_wait_runtime() must come first");
  return invoking_ ? invalid_state("the runtime is in the middle of an invoke") : Status();
}

Status Runtime::require_plan() const {
  if (planned()) return {};
  return invalid_state("an input's shape is new or unknown, so weft_reshape_runtime() must come first");
}

Status Runtime::reshape_input(weft_id id, const Shape& shape) {
  WEFT_TRY(require_idle());
  WEFT_TRY_LET(index, find_external(id));
  const External& external = externals()[index];
  if (external.initial == kNoValue) return invalid(external.label, " is an output, so its shape is inferred");
  if (const Status status = check_limits(shape); !status.ok()) return status.about(external.label);
  if (executor_) {
    changed_shapes_ += shape != planned_shapes_[index];
    changed_shapes_ -= wanted_shapes_[index] != planned_shapes_[index];
  }
  wanted_shapes_[index] = shape;
  return {};
}

Status Runtime::reshape() {
  WEFT_TRY(require_idle());
  if (planned()) return {};
  WEFT_TRY_LET(refitted, try_refit());
  if (refitted) return {};
  WEFT_TRY_LET(plan, make_plan(*prepared_, wanted_shapes_, resources_.scheduler.thread_count()));
  return adopt(std::make_shared<Executor>(std::move(plan)));
}

Result<bool> Runtime::try_refit() {
  // It is put back only if it still describes the plan.
  std::unique_ptr<Refitter> refitter = std::move(refitter_);
  if (executor_.use_count() != 1) return false;
  if (!refitter) {
    if (!Refitter::may_serve(*prepared_, planned_shapes_, wanted_shapes_)) return false;
    refitter = std::make_unique<Refitter>(*prepared_, planned_shapes_);
  }
  std::optional<Refit> refit = refitter->refit(executor_->plan(), wanted_shapes_);
  if (!refit) return false;
  WEFT_TRY(adopt(executor_));
  executor_->apply(std::move(*refit), externals(), planned_shapes_);
  refitter_ = std::move(refitter);
  return true;
}

Status Runtime::adopt(std::shared_ptr<Executor> executor) {
  const Plan& plan = executor->plan();
  std::vector<Shape> shapes = wanted_shapes_;
  std::vector<uint64_t> times(resources_.profile ? plan.steps.size() : 0);
  std::vector<Buffer> state = state_;
  for (size_t i = 0; i < state.size(); ++i) {
    if (externals()[i].role != WEFT_STATE || (executor_ && shapes[i] == planned_shapes_[i])) continue;
    state[i] = resources_.allocator.allocate(plan.externals[i].tensor.bytes());
    fill_with_real_zeros(state[i], plan.externals[i].tensor);
  }
  WEFT_TRY(resources_.workspace->reserve(this, executor->workspace_bytes()));

  // Nothing fails from here on.
  executor_ = std::move(executor);
  planned_shapes_ = std::move(shapes);
  changed_shapes_ = 0;
  step_nanoseconds_ = std::move(times);
  step_texts_.clear();
  state_ = std::move(state);
  for (size_t i = 0; i < state_.size(); ++i) bases_[Address::kFirstExternal + i] = state_[i].data();
  return {};
}

Result<Shape> Runtime::shape_of(weft_id id) const {
  WEFT_TRY_LET(index, find_external(id));
  if (externals()[index].role == WEFT_INPUT) return wanted_shapes_[index];
  WEFT_TRY(require_plan());
  return executor_->plan().externals[index].tensor.shape;
}

Status Runtime::setup(std::span<const weft_binding> bindings) {
  WEFT_TRY(require_idle());
  WEFT_TRY(require_plan());
  for (const weft_binding& binding : bindings) {
    WEFT_TRY_LET(index, find_external(binding.id));
    const External& external = externals()[index];
    if (external.role == WEFT_STATE) return invalid(external.label, " is state, whose buffer is the runtime's own");
    WEFT_TRY(check_buffer(binding.data, executor_->plan().externals[index].tensor, external.label));
  }
  for (const weft_binding& binding : bindings) {
    bases_[Address::kFirstExternal + *find_external(binding.id)] = static_cast<std::byte*>(binding.data);
  }
  return {};
}

Result<void*> Runtime::state_of(weft_id id) {
  WEFT_TRY(require_idle());
  WEFT_TRY(require_plan());
  Result<size_t> index = find_external(id);
  if (!index.ok() || externals()[*index].role != WEFT_STATE) return invalid("tensor ", id, " is not state");
  return static_cast<void*>(state_[*index].data());
}

Status Runtime::reset_state() {
  WEFT_TRY(require_idle());
  for (size_t i = 0; i < state_.size(); ++i) {
    if (state_[i].data()) fill_with_real_zeros(state_[i], executor_->plan().externals[i].tensor);
  }
  return {};
}

weft_runtime_info Runtime::info() const {
  weft_runtime_info info = describe(*prepared_, executor_.get(), resources_.scheduler.thread_count());
  for (const Buffer& buffer : state_) info.state_bytes += buffer.size();
  info.held_workspace_bytes = resources_.workspace->held_bytes();
  return info;
}

Result<weft_operator_profile> Runtime::profile(size_t index) const {
  WEFT_TRY(require_idle());
  const size_t count = executor_ ? executor_->plan().steps.size() : 0;
  if (index >= count) return invalid("there is no operator ", index, "; the plan has ", count);
  const Step& step = executor_->plan().steps[index];
  step_texts_.resize(count);
  StepText& texts = step_texts_[index];
  if (texts.name.empty()) texts = {step.origin.description(), step.op->kernel_name()};
  return weft_operator_profile{.name = texts.name.c_str(),
                               .kernel = texts.kernel.c_str(),
                               .output_shape = step.output_shape,
                               .multiply_adds = step.work.multiply_adds,
                               .tile_count = step.tiling.count(),
                               .nanoseconds = step_nanoseconds_.empty() ? 0 : step_nanoseconds_[index]};
}

}  // namespace weft
