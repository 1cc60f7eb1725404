// Seeded graphs of every operation and type.
#pragma once

#include "support/test_graph.h"

namespace weft::test {

// Whether a tensor is finite and of ordinary size, so that rounding errors on it are small. Special values are left to
// each operator's own tests.
bool is_tame(const Tensor& tensor);

// A valid graph of any operations, in which each tensor is written once. If `image` is given, the graph grows from it
// as a deep network would, and otherwise from small inputs of any rank and type.
TestGraph random_graph(Random& random, size_t nodes, const Tensor* image = nullptr);

}  // namespace weft::test
