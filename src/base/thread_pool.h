// Weft's own workers, behind a weft_scheduler. pthreadpool would not do: its workers spin for tens of milliseconds, its
// caller spins until each of them has come by, and it hangs when a thread cannot start.
#pragma once

#include <memory>
#include <vector>

#include "weft.h"

namespace weft {

class ThreadPool : public std::enable_shared_from_this<ThreadPool> {
 public:
  // Starts up to `thread_count - 1` workers, and stops at the first that the system refuses.
  ThreadPool(size_t thread_count, uint64_t spin_nanoseconds);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  weft_scheduler scheduler();
  // The pool that gave this scheduler, or null for a host's.
  static std::shared_ptr<ThreadPool> behind(const weft_scheduler& scheduler);

 private:
  class Worker;

  static void launch(void* self, weft_task task, void* argument, size_t count);
  // None exist in a forked child.
  size_t live_workers() const;

  const int64_t process_;
  std::vector<std::unique_ptr<Worker>> workers_;
};

}  // namespace weft
