// Seeded layers with weights, for tests of whole graphs.
#pragma once

#include "support/test_graph.h"

namespace weft::test {

// Adds a convolution or a fully connected node with random weights, scaled so that its output has about the spread of
// its input. `filter_type` is the filter's; the output has the input's type.
weft_id add_weighted(TestGraph& graph, Random& random, const weft_node& node, weft_id input, const Dims& filter_dims,
                     weft_type filter_type);

// A SAME convolution with the usual filter type for its input. With `outputs` of 0 it is depthwise.
weft_id add_convolution(TestGraph& graph, Random& random, weft_id input, size_t inputs, size_t outputs, size_t size,
                        uint32_t stride = 1, weft_bounds bounds = {});

// The type of an input and the type of a filter that may meet it.
struct WeightedTypes {
  weft_type input, filter;
};
WeightedTypes random_weighted_types(Random& random);

}  // namespace weft::test
