// The end of the pipeline: runs the steps of a plan in order, and shares the tiles of each among the threads.
#pragma once

#include <atomic>

#include "base/scheduler.h"
#include "subgraph/plan/refit.h"

namespace weft {

// What one run of a plan works on, and what it reports. Times are those of now_nanoseconds().
struct Invocation {
  std::byte* const* bases;  // By Address::base.
  const std::atomic<bool>* cancelled = nullptr;
  uint64_t deadline = 0;  // 0 for none.
  uint64_t* compute_nanoseconds = nullptr;
  std::span<uint64_t> step_nanoseconds;  // Empty, or one for each step.
};

// Runs a plan's steps in one parallel region. Workers wait for finished tiles, never for each other to arrive, so any
// one of them can do everything. Each prefers its own share of every step, and then helps with the others'.
// All that changes during a run lies on the caller's stack or in the workspace, so one executor serves many at once.
class Executor {
 public:
  explicit Executor(Plan plan);

  const Plan& plan() const { return plan_; }
  size_t workspace_bytes() const;
  // Only for an executor that is neither shared nor running. `input_shapes` is indexed like Plan::externals.
  void apply(Refit&& refit, std::span<const External> externals, std::span<const Shape> input_shapes) noexcept;

  // The scheduler has at most the plan's threads. Allocates only to describe a failure.
  Status run(const Invocation& invocation, const Scheduler& scheduler) const;

 private:
  class Run;

  // Steps that workers take on together: one with several tiles, or a run of steps with one tile each. Tiles are
  // numbered through all phases.
  struct Phase {
    Range steps, tiles;
  };

  Plan plan_;
  std::vector<Phase> phases_;
  bool parallel_ = false;
};

// Refuses a buffer that is null or not aligned. `label` names the tensor.
Status check_buffer(const void* data, const TensorInfo& tensor, const std::string& label);

// All but what depends on a runtime's own memory. `executor` is null while shapes are unknown.
weft_runtime_info describe(const PreparedGraph& prepared, const Executor* executor, size_t threads);

}  // namespace weft
