// Invokes a model's runtimes one after another, under one deadline and one way to cancel them all.
#pragma once

#include <atomic>
#include <chrono>

#include "model/error.h"

namespace weft::model {

class Invoker {
 public:
  // Forgets any earlier cancel. A deadline of 0 means none.
  void begin_run(uint64_t deadline_nanoseconds);

  // Both throw if the run is cancelled or late.
  void check() const;
  void invoke(weft_runtime* runtime);

  // For any thread or signal handler.
  void cancel() noexcept;

  // Comes before a runtime that has been invoked is deleted.
  void wait_for_cancels() const noexcept;

 private:
  using Clock = std::chrono::steady_clock;

  uint64_t nanoseconds_left() const;

  std::atomic<bool> cancelled_ = false;
  std::atomic<weft_runtime*> running_ = nullptr;
  std::atomic<int> cancels_under_way_ = 0;
  Clock::time_point start_;
  uint64_t deadline_nanoseconds_ = 0;
};

}  // namespace weft::model
