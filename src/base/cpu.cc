#include "base/cpu.h"

#include <cpuinfo.h>

#include <algorithm>

#include "base/system/system.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace weft {
namespace {

// The range of caches that blocking is made for. Virtual machines may report any size.
constexpr size_t kLeastL1 = 16 << 10, kMostL1 = 128 << 10, kLeastL2 = 128 << 10, kMostL2 = 1 << 20;

// For the others it would only guess, or write a complaint to standard error.
#if defined(__x86_64__) || defined(__aarch64__) || defined(__arm__)
constexpr bool kCpuinfoKnowsProcessor = true;
#else
constexpr bool kCpuinfoKnowsProcessor = false;
#endif

#if defined(__x86_64__)

Cpu detect_features(bool /*has_cpuinfo*/) {
  X86Registers registers{};
  uint32_t last_subleaf = 0, unused = 0;
  __get_cpuid(0, &unused, &registers.leaf0_ebx, &unused, &unused);
  __get_cpuid(1, &unused, &unused, &registers.leaf1_ecx, &unused);
  __get_cpuid_count(7, 0, &last_subleaf, &registers.leaf7_ebx, &registers.leaf7_ecx, &registers.leaf7_edx);
  if (last_subleaf >= 1) __get_cpuid_count(7, 1, &registers.leaf7_1_eax, &unused, &unused, &unused);
  __get_cpuid(0x8000001A, &registers.leaf8000001a_eax, &unused, &unused, &unused);
  if (registers.leaf1_ecx & bit_OSXSAVE) asm volatile("xgetbv" : "=a"(registers.xcr0), "=d"(unused) : "c"(0));
  Cpu cpu = x86_features(registers);
#ifdef WEFT_EMULATE_LEVELS
  cpu.avx_vnni = cpu.avx512 = cpu.avx512_vnni = cpu.fast_avx512_bf16 = cpu.amx = cpu.avx2;
#endif
  return cpu;
}

// Intel and AMD describe one cache in each subleaf, in the same form but under different leaves.
size_t data_cache_by_processor(uint32_t level) {
  constexpr uint32_t kIntelLeaf = 4, kAmdLeaf = 0x8000001D, kMostCaches = 16;
  constexpr uint32_t kNoCache = 0, kInstructionCache = 2;
  const auto field = [](uint32_t word, int first_bit, int bits) { return word >> first_bit & ((1U << bits) - 1); };
  for (const uint32_t leaf : {kIntelLeaf, kAmdLeaf}) {
    for (uint32_t subleaf = 0; subleaf < kMostCaches; ++subleaf) {
      uint32_t eax = 0, ebx = 0, ecx = 0, unused = 0;
      __get_cpuid_count(leaf, subleaf, &eax, &ebx, &ecx, &unused);
      const uint32_t type = field(eax, 0, 5);
      if (type == kNoCache) break;
      if (type == kInstructionCache || field(eax, 5, 3) != level) continue;
      const size_t line_bytes = field(ebx, 0, 12) + 1;
      const size_t partitions = field(ebx, 12, 10) + 1;
      const size_t ways = field(ebx, 22, 10) + 1;
      const size_t sets = size_t{ecx} + 1;
      return line_bytes * partitions * ways * sets;
    }
  }
  return 0;
}

#else

Cpu detect_features([[maybe_unused]] bool has_cpuinfo) {
  const os::VectorFeatures features = os::vector_features();
  Cpu cpu{.neon = features.neon, .rvv = features.rvv};
#if defined(__aarch64__)
  cpu.neon = true;
  // cpuinfo comes first, since it knows the chips whose kernels promise more than all their cores have.
  cpu.neon_fp16 = has_cpuinfo ? cpuinfo_has_arm_neon_fp16_arith() : features.fp16;
  cpu.neon_dot = has_cpuinfo ? cpuinfo_has_arm_neon_dot() : features.dot;
  cpu.i8mm = cpu.neon_dot && features.i8mm;
  cpu.sme2 = cpu.neon_dot && features.sme2;
#elif defined(__wasm__)
  cpu.simd128 = cpu.relaxed_simd = true;  // A module has only the levels that its loader has found.
#endif
  return cpu;
}

// Only the operating system may ask any other processor.
size_t data_cache_by_processor(uint32_t /*level*/) { return 0; }

#endif

// One core's share in bytes, or 0 if it is unknown. Only cpuinfo can tell how many cores share a cache.
size_t data_cache_bytes(uint32_t level, bool has_cpuinfo) {
  const cpuinfo_cache* cache = nullptr;
  if (has_cpuinfo) cache = level == 1 ? cpuinfo_get_l1d_cache(0) : cpuinfo_get_l2_cache(0);
  if (!cache || cache->size == 0) return data_cache_by_processor(level);
  if (level == 1) return cache->size;
  // Two hardware threads of one core do not halve it in practice; a cluster of cores does.
  return cache->size / std::max(cache->processor_count / 2, 1U);
}

Cpu detect_cpu() {
  // It fails where /proc or /sys is not mounted.
  const bool has_cpuinfo = kCpuinfoKnowsProcessor && cpuinfo_initialize();
  Cpu cpu = detect_features(has_cpuinfo);
  if (const size_t bytes = data_cache_bytes(1, has_cpuinfo)) cpu.l1_bytes = std::clamp(bytes, kLeastL1, kMostL1);
  if (const size_t bytes = data_cache_bytes(2, has_cpuinfo)) cpu.l2_bytes = std::clamp(bytes, kLeastL2, kMostL2);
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
  constexpr uint32_t kAmd = 0x68747541;  // "Auth"
  const bool is_amd = registers.leaf0_ebx == kAmd;
  cpu.fast_avx512_bf16 = cpu.avx512_vnni && has(registers.leaf7_1_eax, 5) && is_amd;
  cpu.amx = cpu.avx512_vnni && has(registers.leaf7_edx, /*BF16*/ 22, /*TILE*/ 24, /*INT8*/ 25) &&
            has(registers.xcr0, /*TILECFG*/ 17, /*TILEDATA*/ 18);
  cpu.splits_avx512 = cpu.avx512 && has(registers.leaf8000001a_eax, /*AMD's FP256*/ 2);
  cpu.reads_best_in_order = is_amd;
  return cpu;
}

bool request_tile_state() {
#ifdef WEFT_EMULATE_LEVELS
  return true;
#else
  return os::request_tile_state();
#endif
}

const Cpu& host_cpu() {
  static const Cpu cpu = detect_cpu();
  return cpu;
}

}  // namespace weft
