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

  // From the public fields of the same names, and with at most `limit` threads.
  template <class Options>
  static Result<Scheduler> from(const Options& options, size_t limit = WEFT_MAX_THREADS) {
    return create(options.threadpool, options.scheduler, options.spin_microseconds, options.yield_threadpool, limit);
  }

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
                                  bool yield_pool, size_t limit);

  size_t thread_count_ = 1;
  uint64_t spin_nanoseconds_ = 0;
  pthreadpool* pool_ = nullptr;
  uint32_t pool_flags_ = 0;
  weft_scheduler host_{};
  std::shared_ptr<ThreadPool> own_pool_;  // Keeps the context of `host_` alive, if that is Weft's.
  std::unique_ptr<Gate, GateRelease> gate_;
};

}  // namespace weft
