#pragma once

#include <string>

namespace weft {

// What rewrites merged into a node, beyond what its public parameters can say.
struct Fusion {
  std::string names;  // Of the merged operations, as "+add+clamp".
};

}  // namespace weft
