// What the processor can do, and the size of its caches.
#pragma once

#include <cstddef>
#include <cstdint>

namespace weft {

// The defaults are safe on any processor, and stand where detection fails.
struct Cpu {
  // A feature is set only if the operating system saves its registers, and the features that it builds on are set.
  bool sse2 = false, sse41 = false, avx = false;
  bool avx2 = false;  // With FMA and F16C.
  bool avx_vnni = false;
  bool avx512 = false;  // F, BW, DQ and VL.
  bool avx512_vnni = false;
  bool fast_avx512_bf16 = false;  // AMD's run as often as multiply-adds. Intel's run half as often, and gain nothing.
  bool amx = false;               // TILE, INT8 and BF16.
  bool splits_avx512 = false;     // Its units are 256 bits wide, so that wider vectors multiply no faster.
  bool reads_best_in_order = false;  // It draws one stream from memory faster than several pages at once.
  bool neon = false, neon_fp16 = false, neon_dot = false, i8mm = false, sme2 = false;
  bool rvv = false, simd128 = false, relaxed_simd = false;
  size_t l1_bytes = size_t{32} << 10;
  size_t l2_bytes = size_t{256} << 10;  // One core's share.
};

// The answers of CPUID, named by leaf and register, and of XGETBV. What cannot be asked is zero.
struct X86Registers {
  uint32_t leaf1_ecx, leaf7_ebx, leaf7_ecx, leaf7_1_eax, xcr0, leaf8000001a_eax, leaf7_edx, leaf0_ebx;
};
Cpu x86_features(const X86Registers& registers);

// Asks the operating system to let this process use AMX's tiles.
bool request_tile_state();

// Detected once.
const Cpu& host_cpu();

}  // namespace weft
