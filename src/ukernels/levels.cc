#include "ukernels/levels.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "ukernels/matrix.h"

namespace weft {

extern const Kernels scalar_kernels, sse2_kernels, sse41_kernels, avx_kernels, avx2_kernels, avxvnni_kernels,
    avx512_kernels, avx512vnni_kernels, avx512bf16_kernels, amx_kernels, neonv7_kernels, neon_kernels, neonfp16_kernels,
    neondot_kernels, i8mm_kernels, sme2_kernels, rvv_kernels, simd128_kernels, relaxed_kernels;

namespace {

constexpr Level kLevels[] = {
    {scalar_kernels, nullptr},
#ifdef WEFT_HAS_sse2
    {sse2_kernels, &Cpu::sse2},
#endif
#ifdef WEFT_HAS_sse41
    {sse41_kernels, &Cpu::sse41},
#endif
#ifdef WEFT_HAS_avx
    {avx_kernels, &Cpu::avx},
#endif
#ifdef WEFT_HAS_avx2
    {avx2_kernels, &Cpu::avx2},
#endif
#ifdef WEFT_HAS_avxvnni
    {avxvnni_kernels, &Cpu::avx_vnni},
#endif
#ifdef WEFT_HAS_avx512
    {avx512_kernels, &Cpu::avx512},
#endif
#ifdef WEFT_HAS_avx512vnni
    {avx512vnni_kernels, &Cpu::avx512_vnni},
#endif
#ifdef WEFT_HAS_avx512bf16
    {avx512bf16_kernels, &Cpu::fast_avx512_bf16, Level::kOnRequest},
#endif
#ifdef WEFT_HAS_amx
    {amx_kernels, &Cpu::amx, Level::kOnRequest, request_tile_state},
#endif
#ifdef WEFT_HAS_neonv7
    {neonv7_kernels, &Cpu::neon},
#endif
#ifdef WEFT_HAS_neon
    {neon_kernels, &Cpu::neon},
#endif
#ifdef WEFT_HAS_neonfp16
    {neonfp16_kernels, &Cpu::neon_fp16},
#endif
#ifdef WEFT_HAS_neondot
    {neondot_kernels, &Cpu::neon_dot},
#endif
#ifdef WEFT_HAS_i8mm
    {i8mm_kernels, &Cpu::i8mm},
#endif
#ifdef WEFT_HAS_sme2
    {sme2_kernels, &Cpu::sme2, Level::kOnRequest},
#endif
#ifdef WEFT_HAS_rvv
    {rvv_kernels, &Cpu::rvv},
#endif
#ifdef WEFT_HAS_simd128
    {simd128_kernels, &Cpu::simd128},
#endif
#ifdef WEFT_HAS_relaxed
    {relaxed_kernels, &Cpu::relaxed_simd},
#endif
};

Result<const Level*> highest_allowed(const char* cap, const char* source) {
  if (!cap || !*cap) return std::end(kLevels) - 1;
  std::string names;
  for (const Level& level : kLevels) {
    if (std::strcmp(level.kernels.isa, cap) == 0) return &level;
    names += text(names.empty() ? "" : ", ", level.kernels.isa);
  }
  return invalid(source, " is \"", cap, "\", but this build has only ", names);
}

}  // namespace

std::span<const Level> all_levels() { return kLevels; }

const Level& best_level(std::span<const Level> levels, const Cpu& cpu, bool is_requested) {
  const Level* level = &levels.back();
  while ((level->use == Level::kOnRequest && !is_requested) || !level->runs_on(cpu)) --level;
  return *level;
}

Result<const Kernels*> select_kernels(const Cpu& cpu, const char* cap, bool wants_bf16) {
  const char* variable = std::getenv("WEFT_ISA");
  WEFT_TRY_LET(by_option, highest_allowed(cap, "max_isa"));
  WEFT_TRY_LET(by_variable, highest_allowed(variable, "WEFT_ISA"));
  const bool is_named = (cap && *cap) || (variable && *variable);
  const std::span allowed(kLevels, std::min(by_option, by_variable) + 1);
  const Level& best = best_level(allowed, cpu, is_named);
  if (!wants_bf16) return &best.kernels;
  const Level& requested = best_level(allowed, cpu, true);
  return requested.kernels.matrix.bf16.gemm.run ? &requested.kernels : &best.kernels;
}

}  // namespace weft
