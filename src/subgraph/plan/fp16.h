// Arithmetic in fp16, for a target that allows it. docs/fp16.md has the rules.
#pragma once

#include "subgraph/graph/node_kind.h"

namespace weft {

// The last change to a graph before it is lowered. Nodes whose weights were packed as fp16, and the elementwise nodes
// between them, get fp16 operands. Conversions are added where those meet the rest of the graph.
void compute_in_fp16(Graph& graph, Schedule& nodes, const Target& target);

}  // namespace weft
