// This program stands in for cpuinfo, so that detection can go wrong. Each case forks, since it happens only once.
#include "base/cpu.h"

#include <cpuinfo.h>

#include "support/expect.h"

namespace {

bool cpuinfo_starts = false;

}  // namespace

// Without the real initialisation, cpuinfo knows of no instruction set either.
bool cpuinfo_initialize() { return cpuinfo_starts; }
const cpuinfo_cache* cpuinfo_get_l1d_cache(uint32_t /*index*/) { return nullptr; }
const cpuinfo_cache* cpuinfo_get_l2_cache(uint32_t /*index*/) {
  static const cpuinfo_cache empty{};
  return &empty;
}

namespace weft::test {
namespace {

bool works_on_safe_defaults() {
  Random random(1);
  TestGraph graph;
  const weft_id x = graph.input(random.tensor({1, 9, 9, 8}));
  graph.output(graph.add({.op = WEFT_OP_CONVOLUTION_2D}, {x, graph.constant(random.tensor({8, 3, 3, 8}))}));
  const bool right = outputs_match(run(graph), graph.reference_outputs(), {1e-4, 1e-4});
  const Cpu& cpu = host_cpu();
  return right && !cpu.avx2 && !cpu.neon_dot && cpu.l1_bytes == Cpu{}.l1_bytes && cpu.l2_bytes == Cpu{}.l2_bytes;
}

TEST(CpuDetection, MayFail) { EXPECT_EXIT(_exit(!works_on_safe_defaults()), testing::ExitedWithCode(0), ""); }

TEST(CpuDetection, MayFindNoCachesOrFeatures) {
  EXPECT_EXIT(_exit((cpuinfo_starts = true, !works_on_safe_defaults())), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace weft::test
