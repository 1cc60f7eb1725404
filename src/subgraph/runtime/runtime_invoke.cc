// A runtime's ways of invoking: at once, in a stream, or in the background.
#include <algorithm>

#include "base/progress.h"
#include "subgraph/runtime/background.h"
#include "subgraph/runtime/guard.h"
#include "subgraph/runtime/runtime.h"

namespace weft {
namespace {

template <class Action>
class AtScopeExit {
 public:
  explicit AtScopeExit(Action action) : action_(action) {}
  ~AtScopeExit() { action_(); }
  AtScopeExit(const AtScopeExit&) = delete;
  AtScopeExit& operator=(const AtScopeExit&) = delete;

 private:
  Action action_;
};

// The clock is read only for those who ask.
uint64_t time_of_call(const weft_invoke_options& options) {
  return options.deadline_nanoseconds != 0 || options.timing ? now_nanoseconds() : 0;
}

}  // namespace

Status Runtime::require_startable() const {
  WEFT_TRY(require_idle());
  return streaming_ ? invalid_state("the runtime is streaming, and invokes itself") : Status();
}

Status Runtime::require_ready() const {
  WEFT_TRY(require_plan());
  for (size_t i = 0; i < externals().size(); ++i) {
    if (executor_->plan().externals[i].touched && !bases_[Address::kFirstExternal + i]) {
      return invalid_state(externals()[i].label, " has no buffer, so weft_setup_runtime() must come first");
    }
  }
  return {};
}

Status Runtime::execute(const weft_invoke_options& options, uint64_t call_time) {
  WEFT_TRY_LET(workspace, resources_.workspace->begin_turn());
  const AtScopeExit finish([&] {
    resources_.workspace->end_turn();
    if (options.timing) options.timing->call_nanoseconds = now_nanoseconds() - call_time;
  });
  bases_[Address::kWorkspace] = workspace;
  const uint64_t allowed = std::min(options.deadline_nanoseconds, UINT64_MAX - call_time);
  return executor_->run({.bases = bases_.data(),
                         .cancelled = &cancelled_,
                         .deadline = allowed == 0 ? 0 : call_time + allowed,
                         .compute_nanoseconds = options.timing ? &options.timing->compute_nanoseconds : nullptr,
                         .step_nanoseconds = step_nanoseconds_},
                        resources_.scheduler);
}

Status Runtime::invoke_here(const weft_invoke_options& options) {
  const uint64_t call_time = time_of_call(options);
  WEFT_TRY(require_ready());
  invoking_ = true;
  const AtScopeExit finish([&] { invoking_ = false; });
  return execute(options, call_time);
}

Status Runtime::invoke(const weft_invoke_options& options) {
  WEFT_TRY(require_startable());
  cancelled_.store(false, std::memory_order_relaxed);
  return invoke_here(options);
}

Status Runtime::stream(const std::function<bool()>& before, const std::function<bool()>& after,
                       const weft_invoke_options& options) {
  WEFT_TRY(require_startable());
  cancelled_.store(false, std::memory_order_relaxed);
  streaming_ = true;
  const AtScopeExit finish([&] { streaming_ = false; });
  while (!cancelled_.load(std::memory_order_relaxed)) {
    if (!before()) return {};
    WEFT_TRY(invoke_here(options));
    if (!after()) return {};
  }
  return {WEFT_CANCELLED, {"the stream was cancelled"}};
}

Status Runtime::start(const weft_invoke_options& options, const weft_completion& completion) {
  const uint64_t call_time = time_of_call(options);
  WEFT_TRY(require_startable());
  WEFT_TRY(require_ready());
  cancelled_.store(false, std::memory_order_relaxed);
  const auto job = [this, options, call_time] {
    return guarded("the started invoke", [&] { return execute(options, call_time); });
  };
  return Background::start(background_, job, completion);
}

Status Runtime::wait(uint64_t timeout_nanoseconds) {
  if (!background_) return invalid_state("no invoke was started");
  if (background_->is_this_thread()) return invalid_state("an invoke cannot wait for itself");
  if (!background_->wait(timeout_nanoseconds)) return {WEFT_STILL_RUNNING, {"the invoke is still running"}};
  Status result = background_->result();
  std::exchange(background_, nullptr)->dismiss();
  return result;
}

}  // namespace weft
