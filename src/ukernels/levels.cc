#include "ukernels/levels.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace weft {

extern const Kernels scalar_kernels, sse2_kernels, sse41_kernels, avx_kernels, avx2_kernels, avxvnni_kernels,
    avx512_kernels, avx512vnni_kernels, neonv7_kernels, neon_kernels, neonfp16_kernels, neondot_kernels, i8mm_kernels;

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

Result<const Kernels*> select_kernels(const Cpu& cpu, const char* cap) {
  WEFT_TRY_LET(by_option, highest_allowed(cap, "max_isa"));
  WEFT_TRY_LET(by_variable, highest_allowed(std::getenv("WEFT_ISA"), "WEFT_ISA"));
  const Level* level = std::min(by_option, by_variable);
  while (!level->runs_on(cpu)) --level;
  return &level->kernels;
}

}  // namespace weft
