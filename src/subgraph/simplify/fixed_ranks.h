// Which values have the same rank whatever shapes the inputs are given. A rewrite for every shape may count axes only
// on those.
#pragma once

#include <functional>

#include "subgraph/graph/graph.h"

namespace weft {

using ValueTest = std::function<bool(ValueId)>;

bool outputs_have_fixed_ranks(const Node& node, const ValueTest& has_fixed_rank, const ValueTest& has_fixed_shape);

// By value.
std::vector<bool> find_fixed_ranks(const Graph& graph);

// Drops pins of a rank alone that earlier pins and the nodes imply. They would keep nodes alive for their shapes.
void drop_implied_pins(Graph& graph);

}  // namespace weft
