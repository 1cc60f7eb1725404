#include "base/progress.h"

#include <chrono>
#include <thread>

namespace weft {
namespace {

// Reading the clock takes as long as a few polls, and most waits end before it is first read.
constexpr int kPollsPerClockRead = 64;
// A longer wait may be for a thread that has lost its processor to the waiting one, so that offers it back.
constexpr uint64_t kSelfishSpinNanoseconds = 20000;
// Long enough for the usual imbalance between tiles, and for a host's work between back-to-back invokes.
constexpr uint64_t kDefaultSpinMicroseconds = 200;

void relax_processor() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace

uint64_t now_nanoseconds() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

uint64_t spin_nanoseconds_for(uint32_t spin_microseconds) {
  if (spin_microseconds == WEFT_NO_SPIN) return 0;
  return 1000 * (spin_microseconds != 0 ? spin_microseconds : kDefaultSpinMicroseconds);
}

void Progress::wake() {
  // A sleeper registers before it checks the count, and the count rose before this check, so one sees the other.
  if (sleepers_.load() == 0) return;
  const std::lock_guard lock(mutex_);
  risen_.notify_all();
}

uint64_t Progress::wait_for(uint64_t target, uint64_t spin_nanoseconds) {
  uint64_t seen = 0;
  const auto reached = [&] { return (seen = count()) >= target; };
  if (reached()) return seen;
  for (uint64_t start = 0; spin_nanoseconds != 0;) {
    for (int i = 0; i < kPollsPerClockRead; ++i) {
      relax_processor();
      if (reached()) return seen;
    }
    const uint64_t now = now_nanoseconds();
    if (start == 0) start = now;
    if (now - start >= spin_nanoseconds) break;
    if (now - start >= kSelfishSpinNanoseconds) std::this_thread::yield();
  }
  std::unique_lock lock(mutex_);
  ++sleepers_;
  risen_.wait(lock, reached);
  --sleepers_;
  return seen;
}

}  // namespace weft
