#include "subgraph/executor.h"

#include <pthreadpool.h>

#include <algorithm>
#include <chrono>

#include "base/float_mode.h"

namespace weft {
namespace {

// Waking a pool costs more than a plan of this size could gain.
constexpr double kLeastParallelCycles = 40000;
constexpr uint64_t kSpinNanoseconds = 200000;

uint64_t now_nanoseconds() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void relax_processor() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace

Executor::Executor(const Plan& plan, bool profile)
    : plan_(plan), claimed_(plan.threads), nanoseconds_(profile ? plan.steps.size() : 0) {
  size_t tiles_before = 0;
  double shared_cycles = 0;
  for (size_t s = 0; s < plan.steps.size(); ++s) {
    const size_t tiles = plan.steps[s].tiling.count();
    if (tiles > 1) shared_cycles += plan.steps[s].work.cycles;
    if (tiles == 1 && !stages_.empty() && stages_.back().tiles == 1) {
      ++stages_.back().steps.end;
    } else {
      stages_.push_back({{s, s + 1}, tiles, tiles_before});
      tiles_before += tiles;
    }
  }
  parallel_ = shared_cycles >= kLeastParallelCycles;
}

Executor::Outcome Executor::run(std::byte* const* bases, pthreadpool* pool) {
  bases_ = bases;
  outcome_ = {};
  failed_.store(false, std::memory_order_relaxed);
  finished_.value.store(0, std::memory_order_relaxed);
  for (Counter& counter : claimed_) counter.value.store(0, std::memory_order_relaxed);
  if (!nanoseconds_.empty()) last_time_ = now_nanoseconds();
  if (parallel_) {
    const auto task = [](void* self, size_t thread) { static_cast<Executor*>(self)->work(thread); };
    pthreadpool_parallelize_1d(pool, task, this, plan_.threads, 0);
  } else {
    work(0);
  }
  return outcome_;
}

void Executor::work(size_t thread) {
  const KernelFloatMode float_mode;
  for (const Stage& stage : stages_) {
    wait_for_tiles(stage.tiles_before);
    if (const size_t done = work_on(stage, thread)) finish_tiles(stage, done);
  }
}

size_t Executor::work_on(const Stage& stage, size_t thread) {
  size_t done = 0;
  for (size_t i = 0; i < plan_.threads; ++i) {
    const size_t owner = (thread + i) % plan_.threads;
    const Range share = piece_of(stage.tiles, 1, owner, plan_.threads);
    std::atomic<size_t>& claimed = claimed_[owner].value;
    size_t seen = claimed.load(std::memory_order_relaxed);
    while (true) {
      const size_t next = std::max(seen, stage.tiles_before + share.begin);
      if (next >= stage.tiles_before + share.end) break;
      if (!claimed.compare_exchange_weak(seen, next + 1, std::memory_order_relaxed)) continue;
      run_tile(stage, next - stage.tiles_before, thread);
      seen = next + 1;
      ++done;
    }
  }
  return done;
}

void Executor::run_tile(const Stage& stage, size_t tile, size_t thread) {
  for (size_t s = stage.steps.begin; s < stage.steps.end && !failed_.load(std::memory_order_relaxed); ++s) {
    const Step& step = plan_.steps[s];
    const Fault fault = step.op->run(step.tiling.tile(step.work, tile), plan_.prepare_call(step, bases_, thread));
    if (fault && !failed_.exchange(true)) outcome_ = {fault, &step};
    if (stage.tiles == 1) record_time(s);
  }
}

void Executor::finish_tiles(const Stage& stage, size_t count) {
  // The worker that completes a stage must note the time before it lets the others go on.
  const size_t end = stage.tiles_before + stage.tiles;
  size_t seen = finished_.value.load();
  do {
    if (seen + count == end && stage.tiles > 1) record_time(stage.steps.begin);
  } while (!finished_.value.compare_exchange_strong(seen, seen + count));
  if (seen + count == end && sleepers_.value.load() != 0) {
    const std::lock_guard lock(mutex_);
    progress_.notify_all();
  }
}

void Executor::wait_for_tiles(size_t count) {
  const auto reached = [&] { return finished_.value.load() >= count; };
  uint64_t give_up = 0;
  do {
    for (int i = 0; i < 64; ++i) {
      if (reached()) return;
      relax_processor();
    }
    if (give_up == 0) give_up = now_nanoseconds() + kSpinNanoseconds;
  } while (now_nanoseconds() < give_up);
  std::unique_lock lock(mutex_);
  ++sleepers_.value;
  progress_.wait(lock, reached);
  --sleepers_.value;
}

void Executor::record_time(size_t step) {
  if (nanoseconds_.empty()) return;
  const uint64_t now = now_nanoseconds();
  nanoseconds_[step] = now - std::exchange(last_time_, now);
}

}  // namespace weft
