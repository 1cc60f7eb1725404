#include "subgraph/runtime/executor.h"

#include <algorithm>
#include <cstdio>

#include "base/float_mode.h"
#include "base/progress.h"
#include "subgraph/graph/last_error.h"
#include "subgraph/runtime/fences.h"

namespace weft {
namespace {

// About 0.1 ms. A smaller plan gains only while its cores share a cache, and otherwise loses up to a quarter.
constexpr double kLeastParallelCycles = 300000;
// The longest piece of work for an operator that never looks for the stop signal.
constexpr double kMostUnstoppedCycles = 5e7;
// Added to the finished tiles, it ends every wait.
constexpr uint64_t kAbandoned = uint64_t{1} << 62;

// Weights that wait longer than this may leave the cache again, and fewer than this arrive in no time.
constexpr double kMostPrefetchedCycles = 300000;
constexpr size_t kLeastPrefetchedBytes = 16 << 10;

// A product's first block of weights would otherwise come from memory while its kernel stands still.
void link_weighted_steps(std::span<Step> steps) {
  const Step* next = nullptr;
  double cycles_between = 0;
  for (size_t s = steps.size(); s-- > 0;) {
    Step& step = steps[s];
    if (cycles_between <= kMostPrefetchedCycles && step.work.polls_stop) step.next_weighted = next;
    cycles_between += step.work.cycles;
    if (!step.work.weights || step.work.weight_bytes < kLeastPrefetchedBytes) continue;
    next = &step;
    cycles_between = 0;
  }
}

}  // namespace

class Executor::Run final : public StopSignal {
 public:
  // One past the last tile that was claimed from a thread's shares.
  struct alignas(kAlignment) Claims {
    std::atomic<size_t> next{0};
  };

  Run(const Executor& executor, const Invocation& invocation)
      : plan_(executor.plan_),
        phases_(executor.phases_),
        invocation_(invocation),
        timed_(invocation.compute_nanoseconds || !invocation.step_nanoseconds.empty()) {
    std::ranges::fill(invocation.step_nanoseconds, 0);
  }

  void alone() {
    const KernelFloatMode float_mode;
    note_start();
    const Fences fences(plan_, invocation_.bases[Address::kWorkspace]);
    const ThreadMemory memory = memory_of(0);
    for (const Step& step : plan_.steps) {
      fences.set_open(step, true);
      if (!run_region(step, step.work.whole(), memory, true)) return;
      fences.set_open(step, false);
      note_end(&step - plan_.steps.data());
    }
  }

  void together(const Scheduler& scheduler) {
    threads_ = scheduler.thread_count();
    spin_nanoseconds_ = scheduler.spin_nanoseconds();
    claims_ = reinterpret_cast<Claims*>(invocation_.bases[Address::kWorkspace] + plan_.workspace_bytes());
    std::uninitialized_default_construct_n(claims_, threads_);
    scheduler.run([](void* self, size_t thread) { static_cast<Run*>(self)->work(thread); }, this);
  }

  // Whoever sees the signal may leave work undone, so seeing it is what fails the run.
  bool raised() const noexcept override {
    if (failed_.load(std::memory_order_relaxed)) return true;
    if (invocation_.cancelled && invocation_.cancelled->load(std::memory_order_relaxed)) {
      fail({WEFT_CANCELLED, "the invoke was cancelled"}, nullptr);
    } else if (invocation_.deadline != 0 && now_nanoseconds() >= invocation_.deadline) {
      fail({WEFT_DEADLINE_EXCEEDED, "the deadline passed"}, nullptr);
    } else {
      return false;
    }
    return true;
  }

  Status finish() {
    if (timed_) report_times();
    if (!failed_.load(std::memory_order_relaxed)) return {};
    return failure_.step ? Status(failure_.code, {failure_.step->origin.label(), ": ", failure_.cause})
                         : Status(failure_.code, {failure_.cause});
  }

 private:
  // Those of the first tile in a thread's share.
  std::span<const std::byte> first_weights(const Step& step, size_t thread) const {
    const Work& work = step.work;
    if (step.tiling.column_pieces == 1) return {work.weights, work.weight_bytes};
    const size_t tile = piece_of(step.tiling.count(), 1, thread, threads_).begin % step.tiling.count();
    const Range columns = step.tiling.tile(work, tile).columns;
    const size_t column_bytes = work.weight_bytes / work.columns;
    return {work.weights + columns.begin * column_bytes, columns.size() * column_bytes};
  }

  ThreadMemory memory_of(size_t thread) const {
    return plan_.thread_memory(invocation_.bases[Address::kWorkspace], thread);
  }

  void work(size_t thread) {
    const KernelFloatMode float_mode;
    note_start();
    uint64_t finished = 0;
    for (const Phase& phase : phases_) {
      if (finished < phase.tiles.begin) finished = finished_.wait_for(phase.tiles.begin, spin_nanoseconds_);
      // The worker that ends a phase goes straight on. Only one with time to spare looks at another's claims.
      for (size_t i = 0; i < threads_ && finished < phase.tiles.end; ++i) {
        const size_t done = run_share(phase, thread + i < threads_ ? thread + i : thread + i - threads_, thread);
        if (done == 0) continue;
        finished = finished_.add(done);
        if (finished != phase.tiles.end) continue;
        finished_.wake();
        if (phase.tiles.size() > 1) note_end(phase.steps.begin);
      }
    }
  }

  // Runs what is left of `owner`'s tiles, and returns how many that was.
  size_t run_share(const Phase& phase, size_t owner, size_t thread) {
    const Range share = piece_of(phase.tiles.size(), 1, owner, threads_);
    if (share.empty()) return 0;
    std::atomic<size_t>& next = claims_[owner].next;
    size_t done = 0;
    for (size_t seen = next.load(std::memory_order_relaxed);;) {
      const size_t tile = std::max(seen, phase.tiles.begin + share.begin);
      if (tile >= phase.tiles.begin + share.end) return done;
      if (!next.compare_exchange_weak(seen, tile + 1, std::memory_order_relaxed)) continue;
      seen = tile + 1;
      run_tile(phase, tile - phase.tiles.begin, thread, seen == phase.tiles.begin + share.end);
      ++done;
    }
  }

  void run_tile(const Phase& phase, size_t tile, size_t thread, bool is_last) {
    for (size_t s = phase.steps.begin; s < phase.steps.end; ++s) {
      const Step& step = plan_.steps[s];
      if (!run_region(step, step.tiling.tile(step.work, tile), memory_of(thread), is_last)) return;
      if (phase.tiles.size() == 1) note_end(s);
    }
  }

  // These three return whether to go on. `is_last` says that the thread's next work is in another step.
  bool run_region(const Step& step, const Region& region, ThreadMemory memory, bool is_last) {
    const bool stops_soon = step.work.polls_stop || step.work.cycles < kMostUnstoppedCycles;
    return stops_soon ? run_piece(step, region, memory, is_last) : run_in_pieces(step, region, memory);
  }

  [[gnu::noinline]] bool run_in_pieces(const Step& step, const Region& region, ThreadMemory memory) {
    const Work& work = step.work;
    const size_t rows = divide_up(region.rows.size(), work.row_granule),
                 columns = divide_up(region.columns.size(), work.column_granule);
    const double wanted = work.cycles / kMostUnstoppedCycles / static_cast<double>(step.tiling.count());
    const size_t pieces = 1 + static_cast<size_t>(std::min(wanted, 1e9)), row_pieces = std::min(rows, pieces);
    const Tiling tiling{row_pieces, std::min(columns, pieces / row_pieces)};
    const Work part{region.rows.size(), region.columns.size(), work.row_granule, work.column_granule};
    const auto shifted = [](Range range, Range within) {
      return Range{within.begin + range.begin, within.begin + range.end};
    };
    for (size_t i = 0; i < tiling.count(); ++i) {
      const Region piece = tiling.tile(part, i);
      if (!run_piece(step, {shifted(piece.rows, region.rows), shifted(piece.columns, region.columns)}, memory, false)) {
        return false;
      }
    }
    return true;
  }

  [[gnu::always_inline]] bool run_piece(const Step& step, const Region& region, ThreadMemory memory, bool is_last) {
    if (raised()) return false;
    Call call = step.prepare_call(invocation_.bases, memory, this);
    if (is_last && step.next_weighted) call.upcoming = first_weights(*step.next_weighted, memory.thread);
    const Fault fault = step.op->run(region, call);
    if (fault) fail(fault, &step);
    return !fault;
  }

  [[gnu::cold]] void fail(Fault fault, const Step* step) const {
    if (failed_.exchange(true)) return;
    failure_.code = fault.code;
    failure_.step = step;
    // A custom node's cause belongs to this thread, and may not outlast its part in the run.
    std::snprintf(failure_.cause, sizeof failure_.cause, "%s", fault.cause);
    finished_.add(kAbandoned);
    finished_.wake();
    if (timed_) failure_.time = now_nanoseconds();
  }

  void note_start() {
    uint64_t unset = 0;
    if (timed_) start_time_.compare_exchange_strong(unset, now_nanoseconds(), std::memory_order_relaxed);
  }

  void note_end(size_t step) {
    if (!timed_) return;
    if (!invocation_.step_nanoseconds.empty()) invocation_.step_nanoseconds[step] = now_nanoseconds();
    if (step + 1 == plan_.steps.size()) end_time_ = now_nanoseconds();
  }

  // Turns the times at which steps ended into durations. Threads may have noted them out of order.
  void report_times() const {
    const uint64_t start = start_time_.load(std::memory_order_relaxed);
    uint64_t previous = start;
    for (uint64_t& time : invocation_.step_nanoseconds) {
      const uint64_t end = std::max(time, previous);
      time = end - std::exchange(previous, end);
    }
    if (invocation_.compute_nanoseconds) {
      *invocation_.compute_nanoseconds = std::max({previous, end_time_, failure_.time}) - start;
    }
  }

  mutable Progress finished_;

  const Plan& plan_;
  const std::span<const Phase> phases_;
  const Invocation invocation_;
  const bool timed_;
  mutable std::atomic<bool> failed_{false};
  size_t threads_ = 1;
  uint64_t spin_nanoseconds_ = 0;
  Claims* claims_ = nullptr;

  std::atomic<uint64_t> start_time_{0};
  uint64_t end_time_ = 0;
  mutable struct {
    weft_status code = WEFT_OK;
    const Step* step = nullptr;
    uint64_t time = 0;
    char cause[kMaxErrorBytes];
  } failure_;
};

Executor::Executor(Plan plan) : plan_(std::move(plan)) {
  double shared_cycles = 0;
  for (const Step& step : plan_.steps) shared_cycles += step.tiling.count() > 1 ? step.work.cycles : 0;
  parallel_ = shared_cycles >= kLeastParallelCycles;
  link_weighted_steps(plan_.steps);
  for (size_t s = 0; s < plan_.steps.size(); ++s) {
    if (!parallel_) plan_.steps[s].tiling = {};
    const size_t tiles = plan_.steps[s].tiling.count(), before = phases_.empty() ? 0 : phases_.back().tiles.end;
    if (tiles == 1 && !phases_.empty() && phases_.back().tiles.size() == 1) {
      ++phases_.back().steps.end;
    } else {
      phases_.push_back({{s, s + 1}, {before, before + tiles}});
    }
  }
}

size_t Executor::workspace_bytes() const {
  return plan_.workspace_bytes() + (parallel_ ? plan_.threads * sizeof(Run::Claims) : 0);
}

void Executor::apply(Refit&& refit, std::span<const External> externals, std::span<const Shape> input_shapes) noexcept {
  for (auto& [index, op] : refit.steps) {
    plan_.steps[index].work = op->work();
    plan_.steps[index].op = std::move(op);
  }
  for (size_t i = 0; i < externals.size(); ++i) {
    if (externals[i].role == WEFT_INPUT) plan_.externals[i].tensor.shape = input_shapes[i];
  }
}

Status Executor::run(const Invocation& invocation, const Scheduler& scheduler) const {
  Run run(*this, invocation);
  if (parallel_ && scheduler.thread_count() > 1) {
    run.together(scheduler);
  } else {
    run.alone();
  }
  return run.finish();
}

Status check_buffer(const void* data, const TensorInfo& tensor, const std::string& label) {
  if (!data && tensor.bytes() != 0) return invalid("the buffer for ", label, " is null");
  if (reinterpret_cast<uintptr_t>(data) % element_size(tensor.type) != 0) {
    return invalid("the buffer for ", label, " is not aligned for ", tensor.type);
  }
  return {};
}

weft_runtime_info describe(const PreparedGraph& prepared, const Executor* executor, size_t threads) {
  return {.isa = prepared.target.kernels->isa,
          .thread_count = threads,
          .operator_count = executor ? executor->plan().steps.size() : 0,
          .workspace_bytes = executor ? executor->workspace_bytes() : 0,
          .weight_bytes = prepared.weight_bytes(),
          .table_bytes = executor ? executor->plan().table_bytes : 0};
}

}  // namespace weft
