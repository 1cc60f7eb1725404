// Builds float graphs in which each piece of arithmetic is spelt in one of the ways that converters use, at random.
#pragma once

#include <string>

#include "support/expect.h"

namespace weft::test {

class Speller {
 public:
  explicit Speller(Random& random) : random(random) {}

  // An input behind a node of its own, since a rewrite never joins an input to an output.
  weft_id input(const Tensor& tensor);
  weft_id input(const Dims& dims) { return input(random.tensor(dims)); }
  weft_id constant(const Dims& dims) { return graph.constant(random.tensor(dims)); }
  weft_id number(double value) { return graph.constant(make_tensor({}, {value})); }
  weft_id node(weft_op op, const std::vector<weft_id>& inputs) { return graph.add({.op = op}, inputs); }
  Dims dims(weft_id id) const { return graph.reference_values()[id].dims; }

  weft_id reshape(weft_id x, const Dims& dims);
  weft_id transpose(weft_id x, const std::vector<int64_t>& order);
  weft_id broadcast(weft_id x, const Dims& dims);
  weft_id slice_channels(weft_id x, int64_t begin, int64_t end, int64_t stride = 1);

  weft_id add(weft_id a, weft_id b);
  weft_id multiply(weft_id a, weft_id b);
  weft_id negate(weft_id x);
  weft_id subtract(weft_id a, weft_id b);
  weft_id scale(weft_id x, double factor);
  weft_id square(weft_id x);
  weft_id over_root(weft_id x, weft_id radicand);
  // Keeps the axes, which are given as bits.
  weft_id mean(weft_id x, unsigned axes);

  // Makes `result` the output, checks it against the reference, and gives the names of the plan's steps, without those
  // of input().
  std::vector<std::string> checked_steps(weft_id result, Tolerance tolerance = {2e-5, 2e-5});

  Random& random;
  TestGraph graph;
};

// How many of the names begin with these words.
size_t count_steps(const std::vector<std::string>& steps, const std::string& words);

}  // namespace weft::test
