// Converters compute each new shape in nodes: take a shape, pick dimensions, and join them with constants. Half of an
// exported transformer's nodes can be such, and every reshape computes them all, so these few are done without
// operators.
#pragma once

#include "subgraph/graph/graph.h"

namespace weft {

// Computes an inferred node whose inputs have `data`, if it is one of those and its result is a short list of
// integers. Returns whether it did.
bool compute_shape_arithmetic(Graph& graph, const Node& node);

}  // namespace weft
