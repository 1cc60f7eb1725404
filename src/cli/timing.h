// Times an engine, and words the result.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "cli/engine.h"

namespace weft::cli {

class Stopwatch {
 public:
  double ms() const { return std::chrono::duration<double, std::milli>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

struct OperatorTime {
  std::string name, kernel;
  weft_shape output_shape;
  uint64_t multiply_adds;
  size_t tile_count;
  double median_ms;
};

struct Timing {
  size_t runs;
  double median_ms, min_ms;
  std::vector<OperatorTime> operators;  // Their times are 0 unless the engine profiles.

  uint64_t multiply_adds() const;
};

// Warms up, then invokes for that long, and at least three times. Reading the clock at each operator costs time, so the
// whole is best timed on an engine that does not profile.
Timing time_invokes(Engine& engine, double seconds);

// Such as "Median 9.8 ms, fastest 9.6 ms, over 100 runs: 30.7 GMAC/s".
std::string timing_summary(const Timing& timing);

// Each operator, then the totals by kernel.
std::string profile_tables(const Timing& timing);

// The instruction set, the threads and the memory.
std::string runtime_summary(const weft_runtime_info& info);

}  // namespace weft::cli
