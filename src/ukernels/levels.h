#pragma once

#include <span>

#include "base/cpu.h"
#include "base/status.h"
#include "ukernels/kernels.h"

namespace weft {

struct Level {
  const Kernels& kernels;
  bool Cpu::*feature;  // Null if it runs anywhere.

  bool runs_on(const Cpu& cpu) const { return !feature || cpu.*feature; }
};

// The levels in this build, from the portable one up.
std::span<const Level> all_levels();

// The best level that `cpu` runs, at or below both `cap` (if not null) and the variable WEFT_ISA.
Result<const Kernels*> select_kernels(const Cpu& cpu, const char* cap);

}  // namespace weft
