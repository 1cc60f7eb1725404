#include "model/invoker.h"

#include <thread>

namespace weft::model {

void Invoker::begin_run(uint64_t deadline_nanoseconds) {
  cancelled_.store(false, std::memory_order_relaxed);
  deadline_nanoseconds_ = deadline_nanoseconds;
  if (deadline_nanoseconds != 0) start_ = Clock::now();
}

uint64_t Invoker::nanoseconds_left() const {
  if (deadline_nanoseconds_ == 0) return 0;
  const auto spent = static_cast<uint64_t>(std::chrono::nanoseconds(Clock::now() - start_).count());
  if (spent >= deadline_nanoseconds_) throw Error(WEFT_DEADLINE_EXCEEDED, "the run passed its deadline");
  return deadline_nanoseconds_ - spent;
}

void Invoker::check() const {
  if (cancelled_) throw Error(WEFT_CANCELLED, "the run was cancelled");
  nanoseconds_left();
}

// A plain invoke would forget a cancel that came just before it. A stream's first callback runs after that point.
void Invoker::invoke(weft_runtime* runtime) {
  const auto begin = [](void* context, weft_runtime* starting) {
    auto& invoker = *static_cast<Invoker*>(context);
    invoker.running_ = starting;
    return !invoker.cancelled_;
  };
  const weft_stream once{begin, [](void*, weft_runtime*) { return false; }, this};
  const weft_invoke_options options{.deadline_nanoseconds = nanoseconds_left()};
  const weft_status status = weft_stream_runtime(runtime, &once, &options);
  running_ = nullptr;
  if (cancelled_) check();
  require(status);
}

void Invoker::cancel() noexcept {
  ++cancels_under_way_;
  cancelled_ = true;
  if (weft_runtime* runtime = running_) weft_cancel_runtime(runtime);
  --cancels_under_way_;
}

void Invoker::wait_for_cancels() const noexcept {
  while (cancels_under_way_ != 0) std::this_thread::yield();
}

}  // namespace weft::model
