#include "base/thread_pool.h"

#include <algorithm>
#include <bitset>
#include <system_error>
#include <thread>

#include "base/progress.h"
#include "base/system/system.h"

namespace weft {

// A thread with a mailbox for one task. It empties the mailbox before it runs the task, so the next can be posted.
class ThreadPool::Worker {
 public:
  Worker(size_t index, uint64_t spin_nanoseconds)
      : thread_([this, index, spin_nanoseconds] { serve(index, spin_nanoseconds); }) {}
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  ~Worker() {
    ring();
    thread_.join();
  }

  // Fails if the mailbox is full.
  bool post(weft_task task, void* argument) {
    if (full_.exchange(true)) return false;
    task_ = task;
    argument_ = argument;
    ring();
    return true;
  }

 private:
  void ring() {
    rings_.add(1);
    rings_.wake();
  }

  void serve(size_t index, uint64_t spin_nanoseconds) {
    for (uint64_t next_ring = 1;; ++next_ring) {
      rings_.wait_for(next_ring, spin_nanoseconds);
      // Only the destructor rings without a task.
      if (!full_) return;
      const weft_task task = task_;
      void* argument = argument_;
      full_ = false;
      task(argument, index);
    }
  }

  Progress rings_;
  std::atomic<bool> full_{false};
  weft_task task_ = nullptr;
  void* argument_ = nullptr;
  std::thread thread_;  // Last, so that it starts when the rest is ready.
};

ThreadPool::ThreadPool(size_t thread_count, uint64_t spin_nanoseconds) : process_(os::process_id()) {
  workers_.reserve(thread_count);
  try {
    for (size_t index = 1; index < thread_count; ++index) {
      workers_.push_back(std::make_unique<Worker>(index, spin_nanoseconds));
    }
  } catch (const std::system_error&) {
    // Any number of threads gives the same results.
  }
}

ThreadPool::~ThreadPool() {
  if (live_workers() != 0) return;
  // A forked child would wait for ever for its parent's threads, so it abandons them.
  for (std::unique_ptr<Worker>& worker : workers_) static_cast<void>(worker.release());
}

size_t ThreadPool::live_workers() const { return os::process_id() == process_ ? workers_.size() : 0; }

weft_scheduler ThreadPool::scheduler() { return {launch, this, 1 + live_workers()}; }

std::shared_ptr<ThreadPool> ThreadPool::behind(const weft_scheduler& scheduler) {
  if (scheduler.launch != launch) return nullptr;
  return static_cast<ThreadPool*>(scheduler.context)->shared_from_this();
}

void ThreadPool::launch(void* self, weft_task task, void* argument, size_t count) {
  const auto& pool = *static_cast<const ThreadPool*>(self);
  const size_t workers = pool.live_workers();
  // An index always goes to the same worker, whose cache then holds its share of the data.
  std::bitset<WEFT_MAX_THREADS> posted;
  for (size_t index = 1; index < count && index <= workers; ++index) {
    posted[index] = pool.workers_[index - 1]->post(task, argument);
  }
  // These come second, since the first of them lasts for the whole invoke.
  for (size_t index = 1; index < count; ++index) {
    if (index > workers || !posted[index]) task(argument, index);
  }
}

}  // namespace weft

size_t weft_default_thread_count() noexcept {
  try {
    return std::clamp<size_t>(weft::os::usable_processors(), 1, WEFT_MAX_THREADS);
  } catch (const std::bad_alloc&) {
    return 1;
  }
}
