#include "base/scheduler.h"

#include <pthreadpool.h>

#include <algorithm>
#include <thread>
#include <vector>

#include "base/progress.h"
#include "base/sanitizer.h"
#include "base/system/system.h"
#include "base/thread_pool.h"

namespace weft {
namespace {

// Unlike a yield, any sleep is sure to let the other threads of a processor run.
constexpr std::chrono::nanoseconds kShortestSleep{1};

// The pool orders what the caller did before the tasks, and the tasks before what the caller does next.
struct PoolJob {
  weft_task task;
  void* argument;
  bool crowded;

  // The workers would otherwise spin for tens of milliseconds. Waking them delays no invoke, as the caller starts
  // alone.
  void run(pthreadpool* pool, size_t count) {
    note_release(&task);
    pthreadpool_parallelize_1d(pool, run_one, this, count, PTHREADPOOL_FLAG_YIELD_WORKERS);
    note_acquire(&argument);
  }

  static void run_one(void* self, size_t index) {
    auto& job = *static_cast<PoolJob*>(self);
    note_acquire(&job.task);
    job.task(job.argument, index);
    // The pool's caller is about to spin until every worker has come by, and some may be queued on its processor.
    if (job.crowded && index == 0) std::this_thread::sleep_for(kShortestSleep);
    note_release(&job.argument);
  }
};

}  // namespace

// All that a host's tasks touch. It lets one task of each index in while a run is open, whichever run launched it, and
// lives until the last of them has come by. It takes no lock, which a late task could hold across a fork.
class Scheduler::Gate {
 public:
  explicit Gate(size_t count) : count_(count), vacant_(count) {}

  void run(const weft_scheduler& host, weft_task task, void* argument, uint64_t spin_nanoseconds) {
    task_ = task;
    argument_ = argument;
    for (std::atomic<bool>& vacant : vacant_) vacant = true;
    references_ += count_ - 1;
    host.launch(host.context, arrive, this, count_);
    admit(0);
    for (std::atomic<bool>& vacant : vacant_) admitted_ += vacant.exchange(false) ? 0 : 1;
    left_.wait_for(admitted_, spin_nanoseconds);
  }

  void release() {
    if (--references_ == 0) delete this;
  }

 private:
  static void arrive(void* self, size_t index) {
    auto* gate = static_cast<Gate*>(self);
    gate->admit(index);
    if (index != 0) gate->release();
  }

  void admit(size_t index) {
    if (index >= count_ || !vacant_[index].exchange(false)) return;
    task_(argument_, index);
    left_.add(1);
    left_.wake();
  }

  Progress left_;
  const size_t count_;
  std::atomic<size_t> references_{1};
  weft_task task_ = nullptr;
  void* argument_ = nullptr;
  std::vector<std::atomic<bool>> vacant_;
  uint64_t admitted_ = 0;  // In all runs that have closed.
};

void Scheduler::GateRelease::operator()(Gate* gate) const { gate->release(); }

Result<Scheduler> Scheduler::from(const weft_runtime_options& options) {
  WEFT_TRY_LET(scheduler, create(options.threadpool, options.scheduler, options.spin_microseconds, WEFT_MAX_THREADS));
  // The count is not cut, since a host may have tied just this thread to one processor.
  scheduler.pool_is_crowded_ = scheduler.pool_ && scheduler.thread_count_ > weft_default_thread_count();
  return std::move(scheduler);
}

Result<Scheduler> Scheduler::from(const weft_operator_call& call, size_t limit) {
  return create(call.threadpool, call.scheduler, call.spin_microseconds, limit);
}

Result<Scheduler> Scheduler::create(pthreadpool* pool, const weft_scheduler& host, uint32_t spin_microseconds,
                                    size_t limit) {
  if (pool && host.launch) return invalid("both a thread pool and a scheduler are given");
  if (!host.launch && host.thread_count != 0) return invalid("the scheduler has threads but no launch function");
  if (host.thread_count > WEFT_MAX_THREADS) {
    return unsupported("the scheduler has ", host.thread_count, " threads; the limit is ", WEFT_MAX_THREADS);
  }
  size_t count = pool ? pthreadpool_get_threads_count(pool) : 1;
  if (host.launch) count = host.thread_count ? host.thread_count : weft_default_thread_count();

  Scheduler scheduler;
  scheduler.thread_count_ = std::min(count, limit);
  if (scheduler.thread_count_ == 1) return scheduler;
  scheduler.spin_nanoseconds_ = spin_nanoseconds_for(spin_microseconds);
  scheduler.pool_ = pool;
  if (pool) scheduler.pool_process_ = os::process_id();
  scheduler.host_ = host;
  scheduler.own_pool_ = ThreadPool::behind(host);
  if (host.launch) scheduler.gate_.reset(new Gate(scheduler.thread_count_));
  return scheduler;
}

void Scheduler::run(weft_task task, void* argument) const {
  if (pool_ && os::process_id() == pool_process_) {
    PoolJob{task, argument, pool_is_crowded_}.run(pool_, thread_count_);
  } else if (gate_) {
    gate_->run(host_, task, argument, spin_nanoseconds_);
  } else {
    task(argument, 0);
  }
}

}  // namespace weft
