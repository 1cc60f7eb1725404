// How threads wait for each other.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>

#include "base/memory.h"

namespace weft {

// On a clock that never goes back.
uint64_t now_nanoseconds();

// What a public `spin_microseconds` field stands for.
uint64_t spin_nanoseconds_for(uint32_t spin_microseconds);

// A count that only rises, and that threads wait on: they spin for a bounded time, then sleep.
class Progress {
 public:
  uint64_t count() const { return count_.load(); }
  // Returns the new count. Sleepers do not notice until wake().
  uint64_t add(uint64_t amount) { return count_.fetch_add(amount) + amount; }
  void wake();
  // Returns the count that it saw, which is at least `target`.
  uint64_t wait_for(uint64_t target, uint64_t spin_nanoseconds);

 private:
  alignas(kAlignment) std::atomic<uint64_t> count_{0};
  alignas(kAlignment) std::atomic<size_t> sleepers_{0};
  std::mutex mutex_;
  std::condition_variable risen_;
};

}  // namespace weft
