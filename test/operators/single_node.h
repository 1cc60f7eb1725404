// Graphs of one node, and small tensors for them.
#pragma once

#include <limits>

#include "support/expect.h"
#include "support/parameters.h"

namespace weft::test {

constexpr double kInf = std::numeric_limits<double>::infinity(), kNan = std::numeric_limits<double>::quiet_NaN();

// A graph of one node whose operands are all external.
inline TestGraph single_node(const weft_node& node, const std::vector<Tensor>& inputs, const Tensor& encoding = {}) {
  TestGraph graph;
  std::vector<weft_id> ids;
  ids.reserve(inputs.size());
  for (const Tensor& input : inputs) ids.push_back(graph.input(input));
  graph.output(graph.add(node, ids, encoding));
  return graph;
}

inline Tensor vector_of(const std::vector<double>& values, const Tensor& encoding = {}) {
  return make_tensor({values.size()}, values, encoding);
}

inline weft_op op_between(weft_op first, weft_op last, Random& random) {
  return static_cast<weft_op>(random.between(first, last));
}

}  // namespace weft::test
