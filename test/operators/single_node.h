// Graphs of one node, and small tensors for them.
#pragma once

#include <limits>

#include "operators/layout_cases.h"
#include "support/operations.h"
#include "support/parameters.h"

namespace weft::test {

constexpr double kInf = std::numeric_limits<double>::infinity(), kNan = std::numeric_limits<double>::quiet_NaN();

// A node_graph with one output, which is of floats by default.
inline TestGraph single_node(const weft_node& node, const std::vector<Tensor>& inputs, const Tensor& encoding = {}) {
  return node_graph(node, inputs, {encoding});
}

inline Tensor vector_of(const std::vector<double>& values, const Tensor& encoding = {}) {
  return make_tensor({values.size()}, values, encoding);
}

inline weft_op op_between(weft_op first, weft_op last, Random& random) {
  return static_cast<weft_op>(random.between(first, last));
}

}  // namespace weft::test
