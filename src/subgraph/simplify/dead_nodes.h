// Finds what a graph's outputs need: the elements of some values, and of others only the shape.
#pragma once

#include "subgraph/graph/graph.h"

namespace weft {

// Drops the nodes that nothing needs, and marks as `shape_only` those that only a shape node or a pin does.
void drop_dead_nodes(Graph& graph);

// Numbers the values anew, without those that nothing names. Every reshape copies the rest.
void drop_unused_values(Graph& graph);

}  // namespace weft
