// What a weft_runtime is. It plans again when shapes change, and hands each invoke to its executor.
#pragma once

#include <functional>

#include "subgraph/runtime/executor.h"
#include "subgraph/runtime/workspace.h"

namespace weft {

class Background;

// A prepared graph, a plan for the present shapes, and the memory and threads that the plan runs on.
class Runtime {
 public:
  struct Resources {
    Scheduler scheduler;
    Allocator allocator;  // For state.
    std::shared_ptr<Workspace> workspace;
    bool profile;
  };

  Runtime(std::shared_ptr<const PreparedGraph> prepared, Resources resources);
  ~Runtime();
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;

  const std::shared_ptr<const PreparedGraph>& prepared() const { return prepared_; }
  // One of these follows construction: plan for the declared shapes if they are known, or for another runtime's.
  Status plan_as_declared();
  Status plan_like(const Runtime& source);

  Status reshape_input(weft_id id, const Shape& shape);
  Status reshape();
  Result<Shape> shape_of(weft_id id) const;
  Status setup(std::span<const weft_binding> bindings);
  Result<void*> state_of(weft_id id);
  Status reset_state();

  Status invoke(const weft_invoke_options& options);
  // Calls `before` and `after` around each invoke, for as long as they return true.
  Status stream(const std::function<bool()>& before, const std::function<bool()>& after,
                const weft_invoke_options& options);
  Status start(const weft_invoke_options& options, const weft_completion& completion);
  Status wait(uint64_t timeout_nanoseconds);
  void cancel() { cancelled_.store(true, std::memory_order_relaxed); }

  weft_runtime_info info() const;
  Result<weft_operator_profile> profile(size_t index) const;

 private:
  const std::vector<External>& externals() const { return prepared_->graph.externals; }
  Result<size_t> find_external(weft_id id) const;
  bool planned() const { return executor_ && changed_shapes_ == 0; }
  Status require_idle() const;
  Status require_plan() const;
  Status require_ready() const;
  Status require_startable() const;
  Status adopt(std::shared_ptr<Executor> executor);
  Result<bool> try_refit();
  Status invoke_here(const weft_invoke_options& options);
  Status execute(const weft_invoke_options& options, uint64_t call_time);

  const std::shared_ptr<const PreparedGraph> prepared_;
  const Resources resources_;

  std::vector<Shape> wanted_shapes_, planned_shapes_;  // By external; those of inputs and state count.
  size_t changed_shapes_ = 0;                          // How many of those differ, once there is a plan.
  std::shared_ptr<Executor> executor_;                 // Clones share it.
  std::unique_ptr<Refitter> refitter_;                 // For its plan, once a reshape has had a use for one.
  std::vector<Buffer> state_;                          // By external.
  std::vector<std::byte*> bases_;                      // By Address::base.
  std::vector<uint64_t> step_nanoseconds_;
  struct StepText {
    std::string name, kernel;
  };
  mutable std::vector<StepText> step_texts_;  // What profiles have pointed to.

  // Callbacks may call back into the runtime, so it must know what it is in the middle of.
  bool invoking_ = false, streaming_ = false;
  std::shared_ptr<Background> background_;
  std::atomic<bool> cancelled_{false};
};

}  // namespace weft
