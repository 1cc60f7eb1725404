// One way to run a parallel region, whoever owns the threads.
#pragma once

#include <memory>

#include "base/status.h"

namespace weft {

class ThreadPool;

// The threads of an invoke: the caller alone, a pthreadpool, or a weft_scheduler.
class Scheduler {
 public:
  // The calling thread.
  Scheduler() = default;

  static Result<Scheduler> from(const weft_runtime_options& options);
  // For one run, with at most `limit` threads. It does not ask the system how many can run, which would take too long.
  static Result<Scheduler> from(const weft_operator_call& call, size_t limit);

  size_t thread_count() const { return thread_count_; }
  uint64_t spin_nanoseconds() const { return spin_nanoseconds_; }

  // Calls task(argument, 0), and at most once each the other indices below thread_count(). They may run together or in
  // turn, and none is running once this returns. Allocates nothing.
  void run(weft_task task, void* argument) const;

 private:
  class Gate;
  struct GateRelease {
    void operator()(Gate* gate) const;
  };

  static Result<Scheduler> create(pthreadpool* pool, const weft_scheduler& host, uint32_t spin_microseconds,
                                  size_t limit);

  size_t thread_count_ = 1;
  uint64_t spin_nanoseconds_ = 0;
  pthreadpool* pool_ = nullptr;
  bool pool_is_crowded_ = false;  // It has more threads than can run at once.
  int64_t pool_process_ = 0;      // A forked child has none of its threads.
  weft_scheduler host_{};
  std::shared_ptr<ThreadPool> own_pool_;  // Keeps the context of `host_` alive, if that is Weft's.
  std::unique_ptr<Gate, GateRelease> gate_;
};

}  // namespace weft
