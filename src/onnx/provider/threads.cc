#include "onnx/provider/threads.h"

#include <condition_variable>
#include <mutex>

#include "onnx/provider/calls.h"

namespace weft::onnx {
namespace {

// Far longer than a busy system takes to wake a thread. A session that has fewer threads than processors waits this
// long once.
constexpr std::chrono::milliseconds kPatience{25};

// No call tells the size of the pool. So each task holds on to its thread until no other arrives, and those that are
// held at once are counted.
struct RollCall {
  static void answer(void* self, size_t /*index*/) {
    auto& roll = *static_cast<RollCall*>(self);
    std::unique_lock lock(roll.mutex);
    if (roll.closed) return;
    const bool first = ++roll.present == 1;
    roll.changed.notify_all();
    if (!first) return roll.changed.wait(lock, [&] { return roll.closed; });
    for (size_t seen = 0; seen != roll.present && roll.present != roll.expected;) {
      seen = roll.present;
      roll.changed.wait_for(lock, kPatience, [&] { return roll.present != seen; });
    }
    roll.closed = true;
    roll.changed.notify_all();
  }

  size_t expected;
  size_t present = 0;
  bool closed = false;
  std::mutex mutex;
  std::condition_variable changed;
};

// As the count of batches: every task may go to another thread.
constexpr size_t kNoBatches = 0;

void launch_on_host(void* context, weft_task task, void* argument, size_t count) {
  const host::KernelContext* kernel_context = *static_cast<const host::KernelContext**>(context);
  // Should this fail, the calling thread does all the work.
  host::Status* status = ort().KernelContext_ParallelFor(kernel_context, task, count, kNoBatches, argument);
  if (status) ort().ReleaseStatus(status);
}

}  // namespace

size_t count_host_threads(const host::KernelContext& context) {
  RollCall roll{.expected = weft_default_thread_count()};
  require_ort(ort().KernelContext_ParallelFor(&context, RollCall::answer, roll.expected, kNoBatches, &roll));
  return roll.present;
}

weft_scheduler host_scheduler(const host::KernelContext** context, size_t thread_count) {
  return {launch_on_host, context, thread_count};
}

}  // namespace weft::onnx
