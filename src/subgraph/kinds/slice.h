// The elements that a slice picks, for the rewrites that look through one.
#pragma once

#include "subgraph/graph/graph.h"

namespace weft {

struct SlicedAxis {
  int64_t first, stride;
  size_t count;
};

// One for each of the input's axes.
Result<std::vector<SlicedAxis>> sliced_axes(const NodeView& node);

}  // namespace weft
