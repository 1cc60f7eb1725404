#include <cmath>
#include <ostream>

#include "cli/commands.h"
#include "cli/seeded_network.h"
#include "cli/text.h"
#include "cli/timing.h"

namespace weft::cli {
namespace {

// Rounding alone gives about 1e-6 in fp32.
constexpr double kMostRelativeError = 1e-4, kMostRelativeErrorInFp16 = 1e-2, kMostRelativeErrorInBf16 = 5e-2;

double most_relative_error(const EngineOptions& options) {
  if (options.precision == WEFT_PRECISION_BF16) return kMostRelativeErrorInBf16;
  return options.fp16_arithmetic ? kMostRelativeErrorInFp16 : kMostRelativeError;
}

double relative_error(const Array& got, const Array& wanted) {
  double distance = 0, size = 0;
  for (size_t i = 0; i < wanted.size(); ++i) {
    distance = std::hypot(distance, got.get(i) - wanted.get(i));
    size = std::hypot(size, wanted.get(i));
  }
  return distance / size;
}

}  // namespace

void demo_command(const Arguments& arguments, std::ostream& out) {
  const Network network = seeded_mobilenet_v2();
  SubgraphEngine portable(network, {.threads = 1, .isa = "scalar", .disabled_optimizations = WEFT_OPTIMIZE_ALL});
  portable.invoke();

  EngineOptions profiling = arguments.engine;
  profiling.profile = true;
  SubgraphEngine profiler(network, profiling);
  out << profile_tables(time_invokes(profiler, arguments.seconds)) << "\n";

  SubgraphEngine engine(network, arguments.engine);
  const Timing timing = time_invokes(engine, arguments.seconds);
  const double error = relative_error(engine.outputs()[0], portable.outputs()[0]);
  if (!(error <= most_relative_error(arguments.engine))) {
    throw Error(format("the result differs from that of the portable kernels by %.1e of its size", error));
  }
  out << "MobileNetV2, 224x224, fp32, with seeded weights: it is untrained, so only its speed means something\n"
      << runtime_summary(engine.plan().totals)
      << format("Agrees with the portable kernels, unoptimised, to a relative error of %.1e\n", error)
      << timing_summary(timing);
}

}  // namespace weft::cli
