// The levels in this build, and the choice among them that is made when a runtime is created.
#pragma once

#include <span>

#include "base/cpu.h"
#include "base/status.h"
#include "ukernels/kernels.h"

namespace weft {

struct Level {
  // A matrix unit's kernels have not run on hardware, so no program gets them without asking.
  enum Use { kByDefault, kOnRequest };

  const Kernels& kernels;
  bool Cpu::*feature;  // Null if it runs anywhere.
  Use use = kByDefault;
  bool (*ask_system)() = nullptr;  // If the operating system must first grant its registers, and may refuse.

  bool runs_on(const Cpu& cpu) const { return (!feature || cpu.*feature) && (!ask_system || ask_system()); }
};

// The levels in this build, from the portable one up.
std::span<const Level> all_levels();

// The last of `levels` that runs. The first must run anywhere.
const Level& best_level(std::span<const Level> levels, const Cpu& cpu, bool is_requested);

// The best level that `cpu` runs, at or below both `cap` (if not null) and the variable WEFT_ISA. A level is requested
// by either of those, or by `wants_bf16` if it has such products.
Result<const Kernels*> select_kernels(const Cpu& cpu, const char* cap, bool wants_bf16 = false);

}  // namespace weft
