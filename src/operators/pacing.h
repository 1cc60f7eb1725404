// For operators whose work has long stretches that no region can cut, such as one line of a softmax. They look for a
// stop as they go, so that a deadline or a cancel reaches them within milliseconds.
#pragma once

#include <algorithm>

#include "operators/operator.h"

namespace weft {

// A count of simple steps that takes well under a millisecond, and far longer than asking for a stop does.
constexpr size_t kLongRun = size_t{1} << 16;

class Pacer {
 public:
  explicit Pacer(const Call& call) : call_(call) {}

  // Counts steps that were taken, and tells whether to give up. Once it has said so, it always does.
  bool stops_after(size_t steps) {
    steps_ += steps;
    if (steps_ < kLongRun || stopped_) return stopped_;
    steps_ = 0;
    stopped_ = call_.stopped();
    return stopped_;
  }
  bool stopped() const { return stopped_; }

  // Calls `body(Range)` on the runs that cover [0, count), until a stop.
  template <class Body>
  void for_each_run(size_t count, Body body) {
    for (size_t first = 0; first < count && !stopped_; first += kLongRun) {
      const Range run{first, std::min(count, first + kLongRun)};
      body(run);
      stops_after(run.size());
    }
  }

  // Likewise, with each index in turn.
  template <class Body>
  void for_each(size_t count, Body body) {
    for_each_run(count, [&](Range run) {
      for (size_t i = run.begin; i < run.end; ++i) body(i);
    });
  }

 private:
  const Call& call_;
  size_t steps_ = 0;
  bool stopped_ = false;
};

}  // namespace weft
