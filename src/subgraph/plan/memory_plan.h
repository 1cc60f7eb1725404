// Packs blocks with lifetimes into one workspace. It knows nothing of tensors; placement.h gives it their sizes.
#pragma once

#include <cstddef>
#include <vector>

#include "base/arithmetic.h"

namespace weft {

struct Allocation {
  size_t bytes;
  Range steps;  // When it is alive. Not empty.
  size_t offset = 0;
};

// Gives each allocation an aligned offset, so that none that are alive together overlap. Returns the size of all.
size_t pack_allocations(std::vector<Allocation>& allocations);

}  // namespace weft
