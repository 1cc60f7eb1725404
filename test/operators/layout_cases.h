// What the tests of pooling, resizing and data movement share.
#pragma once

#include "support/expect.h"
#include "support/parameters.h"

namespace weft::test {

// One node from these inputs to outputs of these types and quantisations; by default one, like the first input.
TestGraph node_graph(const weft_node& node, const std::vector<Tensor>& inputs, std::vector<Tensor> outputs = {});

// Gives the graph's first node a further, constant input.
TestGraph with_known_input(TestGraph graph, const std::vector<double>& values, weft_type type = WEFT_I32);

// Of any type that a tensor may have, with elements that mostly differ.
Tensor movable_tensor(Random& random, const Dims& dims);

// Mostly short, with one that may be long, and now and then one that is 0.
Dims ragged_dims(Random& random, size_t rank);

// For a graph of one node: expect_matches_reference, and then its operator alone must give the same bits with gaps
// between pixels, leaving those untouched. If it answers `reads`, it is handed no other pixels than it asks for.
void expect_node_matches(const TestGraph& graph, Random& random, Tolerance tolerance = kExact);

// Whether the operator of a graph of one node can join a chain.
bool answers_reads(const TestGraph& graph);

}  // namespace weft::test
