// Computing a node outside any plan, for shape inference and for the folding of constants.
#pragma once

#include "subgraph/graph/node_kind.h"

namespace weft {

// Runs one inferred node now, on inputs whose contents are known, and keeps the results in its output values. A
// failure names the node.
Status evaluate_node(Graph& graph, const Node& node, const Target& target);

}  // namespace weft
