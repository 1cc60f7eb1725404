// Runs a graph with each operator's work cut at random, which must not change a bit.
#pragma once

#include "support/test_graph.h"

namespace weft::test {

// Runs a graph with each operator's work cut at random and the pieces taken in random order, on a poisoned workspace
// whose scratch ends at a no-access page.
std::vector<Tensor> run_in_random_pieces(const TestGraph& graph, const weft_runtime_options& options, Random& random);

// The most cycles, by the operators' own estimates, in a piece of the graph's work that cannot be cut and that never
// asks for a stop.
double longest_unstoppable_cycles(const TestGraph& graph);

}  // namespace weft::test
