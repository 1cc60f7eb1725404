// The axes of a reduction, for the rewrites that recognise norms.
#pragma once

#include "subgraph/graph/graph.h"

namespace weft {

// As bits.
Result<unsigned> reduced_axes(const NodeView& node);

}  // namespace weft
