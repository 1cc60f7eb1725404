#pragma once

#include "support/test_graph.h"

namespace weft::test {

// Runs a graph with each operator's work cut at random and the pieces taken in random order, on a poisoned workspace
// whose scratch ends at a no-access page.
std::vector<Tensor> run_in_random_pieces(const TestGraph& graph, const weft_runtime_options& options, Random& random);

}  // namespace weft::test
