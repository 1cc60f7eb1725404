#include "cli/timing.h"

#include <algorithm>
#include <map>

#include "cli/text.h"

namespace weft::cli {
namespace {

// Bounds the memory that a long run of a tiny model takes.
constexpr size_t kMostProfiledRuns = 1000;

double median(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

std::string rate_text(uint64_t multiply_adds, double ms) {
  return multiply_adds && ms > 0 ? format("%.1f", static_cast<double>(multiply_adds) / ms / 1e6) : "";
}

}  // namespace

uint64_t Timing::multiply_adds() const {
  uint64_t sum = 0;
  for (const OperatorTime& step : operators) sum += step.multiply_adds;
  return sum;
}

Timing time_invokes(Engine& engine, double seconds) {
  const Stopwatch warm_up;
  do {
    engine.invoke();
  } while (warm_up.ms() < std::min(100 * seconds, 200.0));

  Timing timing{};
  bool profiled = false;
  for (const weft_operator_profile& step : engine.plan().operators) {
    timing.operators.push_back({step.name, step.kernel, step.output_shape, step.multiply_adds, step.tile_count});
    profiled |= step.nanoseconds != 0;
  }
  std::vector<double> times;
  std::vector<std::vector<double>> operator_times(timing.operators.size());
  for (const Stopwatch all; times.size() < 3 || all.ms() < 1000 * seconds;) {
    const Stopwatch one;
    engine.invoke();
    times.push_back(one.ms());
    if (!profiled || times.size() > kMostProfiledRuns) continue;
    const std::span operators = engine.plan().operators;
    // A model with state may take another branch, whose steps are not those listed.
    if (operators.size() != operator_times.size()) continue;
    for (size_t i = 0; i < operators.size(); ++i) {
      operator_times[i].push_back(static_cast<double>(operators[i].nanoseconds) / 1e6);
    }
  }

  timing.runs = times.size();
  timing.median_ms = median(times);
  timing.min_ms = std::ranges::min(times);
  for (size_t i = 0; i < operator_times.size(); ++i) {
    if (!operator_times[i].empty()) timing.operators[i].median_ms = median(operator_times[i]);
  }
  return timing;
}

std::string timing_summary(const Timing& timing) {
  const std::string rate = rate_text(timing.multiply_adds(), timing.median_ms);
  return format("Median %.3f ms, fastest %.3f ms, over %zu runs", timing.median_ms, timing.min_ms, timing.runs) +
         (rate.empty() ? "\n" : ": " + rate + " GMAC/s\n");
}

std::string profile_tables(const Timing& timing) {
  double total_ms = 0;
  for (const OperatorTime& step : timing.operators) total_ms += step.median_ms;
  const auto share = [&](double ms) { return format("%.1f", total_ms > 0 ? 100 * ms / total_ms : 0); };

  struct KernelTotal {
    size_t count;
    double ms;
    uint64_t multiply_adds;
  };
  std::map<std::string, KernelTotal> kernels;
  std::vector<std::vector<std::string>> rows{{"#", "ms", "%", "GMAC/s", "tiles", "output", "kernel", "operator"}};
  for (const OperatorTime& step : timing.operators) {
    rows.push_back({format("%zu", rows.size() - 1), format("%.4f", step.median_ms), share(step.median_ms),
                    rate_text(step.multiply_adds, step.median_ms), format("%zu", step.tile_count),
                    shape_text(step.output_shape), step.kernel, step.name});
    KernelTotal& total = kernels[step.kernel];
    total = {total.count + 1, total.ms + step.median_ms, total.multiply_adds + step.multiply_adds};
  }
  std::vector<std::vector<std::string>> totals{{"count", "ms", "%", "GMAC/s", "kernel"}};
  for (const auto& [kernel, total] : kernels) {
    totals.push_back({format("%zu", total.count), format("%.4f", total.ms), share(total.ms),
                      rate_text(total.multiply_adds, total.ms), kernel});
  }
  return table("rrrrrlll", rows) + "\n" + table("rrrrl", totals);
}

std::string runtime_summary(const weft_runtime_info& info) {
  return format("%zu operators on %s kernels and %zu thread%s; weights %.2f MB, workspace %.2f MB\n",
                info.operator_count, info.isa, info.thread_count, info.thread_count == 1 ? "" : "s",
                static_cast<double>(info.weight_bytes) / 1e6, static_cast<double>(info.workspace_bytes) / 1e6);
}

}  // namespace weft::cli
