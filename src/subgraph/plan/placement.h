// The step of planning that gives each operand its place: in the workspace, in a caller's buffer or among the
// constants.
#pragma once

#include "subgraph/graph/lowering.h"

namespace weft {

// Where an operand lies: an offset from one of the pointers that an invoke is given.
struct Address {
  static constexpr size_t kAbsolute = 0, kWorkspace = 1, kFirstExternal = 2;
  size_t base = kAbsolute;
  uintptr_t offset = 0;
  size_t bytes = 0;  // Of an operand in the workspace.

  std::byte* resolve(std::byte* const* bases) const {
    return reinterpret_cast<std::byte*>(reinterpret_cast<uintptr_t>(bases[base]) + offset);
  }
};

struct Placement {
  std::vector<Address> addresses;  // By value.
  size_t workspace_bytes;
};

// Places the values that steps touch. Those in the workspace share it by lifetime, and a step that can run in place
// takes over an input that dies with it.
Result<Placement> place_values(const Graph& graph, const std::vector<LoweredStep>& steps);

}  // namespace weft
