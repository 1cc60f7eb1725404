// This program stands in for cpuinfo, so that detection can go wrong. Each case forks, since it happens only once.
#include "base/cpu.h"

#include <cpuinfo.h>
#include <unistd.h>

#include <algorithm>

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

bool computes_rightly() {
  Random random(1);
  TestGraph graph;
  const weft_id x = graph.input(random.tensor({1, 9, 9, 8}));
  graph.output(graph.add({.op = WEFT_OP_CONVOLUTION_2D}, {x, graph.constant(random.tensor({8, 3, 3, 8}))}));
  return outputs_match(run(graph), graph.reference_outputs(), {1e-4, 1e-4});
}

// The compiler's and the C library's own detection are the reference.
bool knows_the_processor() {
  const Cpu& cpu = host_cpu();
#if defined(__x86_64__)
  const auto agrees = [](size_t bytes, int name, int64_t least, int64_t most) {
    const int64_t wanted = sysconf(name);
    return wanted <= 0 || static_cast<int64_t>(bytes) == std::clamp(wanted, least, most);
  };
  const bool caches = agrees(cpu.l1_bytes, _SC_LEVEL1_DCACHE_SIZE, 16 << 10, 128 << 10) &&
                      agrees(cpu.l2_bytes, _SC_LEVEL2_CACHE_SIZE, 128 << 10, 1 << 20);
  return cpu.avx2 == (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) && caches;
#else
  return cpu.l1_bytes == Cpu{}.l1_bytes && cpu.l2_bytes == Cpu{}.l2_bytes;
#endif
}

TEST(CpuDetection, NeedsNoCpuinfo) {
  EXPECT_EXIT(_exit(!computes_rightly() || !knows_the_processor()), testing::ExitedWithCode(0), "");
}

TEST(CpuDetection, CpuinfoMayFindNoCachesOrFeatures) {
  const auto detect = [] {
    cpuinfo_starts = true;
    return computes_rightly() && knows_the_processor();
  };
  EXPECT_EXIT(_exit(!detect()), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace weft::test
