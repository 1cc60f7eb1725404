// The two moments at which a graph is rewritten. rules.h lists the rules, and rewriter.h drives them.
#pragma once

#include "subgraph/graph/node_kind.h"

namespace weft {

// Once, before constants are folded and packed: the rewrites that hold for every shape. They may add nodes that compute
// new weights from the given ones.
void simplify(Graph& graph, const Target& target);

// For each plan, on nodes whose values `graph` holds: the rewrites that depend on shapes. They leave packed weights
// alone.
Schedule fuse(Graph& graph, Schedule nodes, const Target& target);

}  // namespace weft
