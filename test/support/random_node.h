// A valid node of any operation, with seeded parameters and operands.
#pragma once

#include "support/operations.h"
#include "support/test_graph.h"

namespace weft::test {

// A graph of one valid node around `x`, which suits the operation and is tensor 0. The other inputs come with values,
// and those of an index type may have to stay within a range. Random graphs and API sequences are built from these.
TestGraph random_node(weft_op op, const Tensor& x, Random& random);

}  // namespace weft::test
