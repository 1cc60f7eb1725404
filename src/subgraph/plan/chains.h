// The step of planning between lowering and placement that joins operators into chains (operators/chain.h).
#pragma once

#include "subgraph/graph/lowering.h"

namespace weft {

// Replaces runs of steps by chains, where keeping their tensors in the cache is estimated to pay.
std::vector<LoweredStep> form_chains(const Graph& graph, std::vector<LoweredStep> steps, const Machine& machine,
                                     size_t threads);

}  // namespace weft
