#include "ukernels/levels.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace weft {

extern const Kernels scalar_kernels, sse2_kernels, avx2_kernels, neon_kernels, neondot_kernels;

namespace {

constexpr Level kLevels[] = {
    {scalar_kernels, nullptr},
#ifdef WEFT_HAS_sse2
    {sse2_kernels, &Cpu::sse2},
#endif
#ifdef WEFT_HAS_avx2
    {avx2_kernels, &Cpu::avx2},
#endif
#ifdef WEFT_HAS_neon
    {neon_kernels, &Cpu::neon},
#endif
#ifdef WEFT_HAS_neondot
    {neondot_kernels, &Cpu::neon_dot},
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
