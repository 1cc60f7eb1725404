// What rewrites and plans need to know of reductions.
#pragma once

#include "subgraph/graph/graph.h"

namespace weft {

extern const NodeKind kReduceKind;

// As bits.
Result<unsigned> reduced_axes(const NodeView& node);

}  // namespace weft
