#include "base/cpu.h"

#include <cpuinfo.h>

#include <algorithm>

namespace weft {
namespace {

Cpu detect_cpu() {
  Cpu cpu;
#if defined(__x86_64__)
  cpu.sse2 = true;
#elif defined(__aarch64__)
  cpu.neon = true;
#endif
  if (!cpuinfo_initialize()) return cpu;
  cpu.avx2 = cpuinfo_has_x86_avx2() && cpuinfo_has_x86_fma3() && cpuinfo_has_x86_f16c();
  cpu.neon_dot = cpu.neon && cpuinfo_has_arm_neon_dot();
  if (const cpuinfo_cache* l1 = cpuinfo_get_l1d_cache(0); l1 && l1->size) {
    cpu.l1_bytes = std::clamp<size_t>(l1->size, 16 << 10, 128 << 10);
  }
  if (const cpuinfo_cache* l2 = cpuinfo_get_l2_cache(0); l2 && l2->size) {
    // Two hardware threads of one core do not halve it in practice; a cluster of cores does.
    cpu.l2_bytes = std::clamp<size_t>(l2->size / std::max(l2->processor_count / 2, 1U), 128 << 10, 1 << 20);
  }
  return cpu;
}

}  // namespace

const Cpu& host_cpu() {
  static const Cpu cpu = detect_cpu();
  return cpu;
}

}  // namespace weft
