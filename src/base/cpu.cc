#include "base/cpu.h"

#include <cpuinfo.h>

#include <algorithm>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__linux__)
#include <sys/auxv.h>
#endif

namespace weft {
namespace {

// What cpuinfo does not know is asked of the processor or the kernel. Without cpuinfo, only the baseline is trusted.
Cpu detect_features([[maybe_unused]] bool has_cpuinfo) {
  Cpu cpu;
#if defined(__x86_64__)
  X86Registers registers{};
  uint32_t last_subleaf = 0, unused = 0;
  __get_cpuid(1, &unused, &unused, &registers.leaf1_ecx, &unused);
  __get_cpuid_count(7, 0, &last_subleaf, &registers.leaf7_ebx, &registers.leaf7_ecx, &unused);
  if (last_subleaf >= 1) __get_cpuid_count(7, 1, &registers.leaf7_1_eax, &unused, &unused, &unused);
  __get_cpuid(0x8000001A, &registers.leaf8000001a_eax, &unused, &unused, &unused);
  if (registers.leaf1_ecx & bit_OSXSAVE) asm volatile("xgetbv" : "=a"(registers.xcr0), "=d"(unused) : "c"(0));
  if (!has_cpuinfo || !cpuinfo_has_x86_sse4_1()) registers = {};
  if (!cpuinfo_has_x86_avx()) registers.xcr0 = 0;
  if (!cpuinfo_has_x86_avx2()) registers.leaf7_ebx = 0;
  cpu = x86_features(registers);
#ifdef WEFT_EMULATE_LEVELS
  cpu.avx_vnni = cpu.avx512 = cpu.avx512_vnni = cpu.avx2;
#endif
#elif defined(__aarch64__)
  cpu.neon = true;
  cpu.neon_fp16 = has_cpuinfo && cpuinfo_has_arm_neon_fp16_arith();
  cpu.neon_dot = has_cpuinfo && cpuinfo_has_arm_neon_dot();
#if defined(__linux__)
  constexpr uint32_t kI8mm = 1 << 13;  // Older C libraries do not name it.
  cpu.i8mm = cpu.neon_dot && (getauxval(AT_HWCAP2) & kI8mm) != 0;
#endif
#elif defined(__arm__) && defined(__linux__)
  constexpr uint32_t kNeon = 1 << 12;
  cpu.neon = (getauxval(AT_HWCAP) & kNeon) != 0;
#endif
  return cpu;
}

Cpu detect_cpu() {
  const bool has_cpuinfo = cpuinfo_initialize();
  Cpu cpu = detect_features(has_cpuinfo);
  if (!has_cpuinfo) return cpu;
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

Cpu x86_features(const X86Registers& registers) {
  const auto has = [](uint32_t word, auto... bits) { return ((word >> bits & 1) && ...); };
  Cpu cpu;
  cpu.sse2 = true;
  cpu.sse41 = has(registers.leaf1_ecx, /*SSE3*/ 0, /*SSSE3*/ 9, /*SSE4.1*/ 19);
  cpu.avx = cpu.sse41 && has(registers.leaf1_ecx, /*SSE4.2*/ 20, /*POPCNT*/ 23, /*AVX*/ 28) &&
            has(registers.xcr0, /*XMM*/ 1, /*YMM*/ 2);
  cpu.avx2 = cpu.avx && has(registers.leaf1_ecx, /*FMA*/ 12, /*F16C*/ 29) && has(registers.leaf7_ebx, /*AVX2*/ 5);
  cpu.avx_vnni = cpu.avx2 && has(registers.leaf7_1_eax, 4);
  cpu.avx512 = cpu.avx2 && has(registers.leaf7_ebx, /*F*/ 16, /*DQ*/ 17, /*BW*/ 30, /*VL*/ 31) &&
               has(registers.xcr0, /*masks*/ 5, /*ZMM*/ 6, 7);
  cpu.avx512_vnni = cpu.avx512 && has(registers.leaf7_ecx, 11);
  cpu.splits_avx512 = cpu.avx512 && has(registers.leaf8000001a_eax, /*AMD's FP256*/ 2);
  return cpu;
}

const Cpu& host_cpu() {
  static const Cpu cpu = detect_cpu();
  return cpu;
}

}  // namespace weft
