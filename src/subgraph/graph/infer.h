// Checks and shapes of one node. They run when it is defined, and again for each reshape.
#pragma once

#include "subgraph/graph/graph.h"

namespace weft {

// Validates everything about a node that does not depend on shapes.
Status check_node(const Graph& graph, const Node& node);

// Sets the shapes of a checked node's outputs, which are unknown if an input's is. Small results that follow from
// shapes and constants are computed too, since later shapes may depend on them.
Status infer_node(Graph& graph, const Node& node);

// The same for a node that is being defined. Where it fails only on hints, the outputs' shapes become unknown, and the
// result is false.
Result<bool> infer_on_hints(Graph& graph, const Node& node);

// Refuses inferred shapes that change something pinned.
Status check_pins(const Graph& graph, const std::vector<Pin>& pins);

}  // namespace weft
