#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>

#include "subgraph/plan.h"

namespace weft {

// Runs a plan's steps in one parallel region. Workers wait for finished tiles, never for each other to arrive, so any
// one of them can do everything. Each prefers its own share of every step, and then helps with the others'.
class Executor {
 public:
  struct Outcome {
    Fault fault;
    const Step* step = nullptr;  // Where it happened.
  };

  Executor(const Plan& plan, bool profile);

  Outcome run(std::byte* const* bases, pthreadpool* pool);
  uint64_t step_nanoseconds(size_t step) const { return nanoseconds_.empty() ? 0 : nanoseconds_[step]; }

 private:
  // Steps that workers take on together: one with several tiles, or a run of steps with one tile each.
  struct Stage {
    Range steps;
    size_t tiles, tiles_before;
  };
  struct alignas(kAlignment) Counter {
    std::atomic<size_t> value{0};
  };

  void work(size_t thread);
  size_t work_on(const Stage& stage, size_t thread);
  void run_tile(const Stage& stage, size_t tile, size_t thread);
  void finish_tiles(const Stage& stage, size_t count);
  void wait_for_tiles(size_t count);
  void record_time(size_t step);

  const Plan& plan_;
  std::vector<Stage> stages_;
  bool parallel_ = false;
  std::byte* const* bases_ = nullptr;

  // Tiles are numbered through all stages. A share's counter is past the last of its tiles that was claimed.
  std::vector<Counter> claimed_;
  Counter finished_, sleepers_;
  std::mutex mutex_;
  std::condition_variable progress_;

  std::atomic<bool> failed_{false};
  Outcome outcome_;
  std::vector<uint64_t> nanoseconds_;
  uint64_t last_time_ = 0;
};

}  // namespace weft
