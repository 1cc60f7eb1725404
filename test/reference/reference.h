// The naive form of every operation, which the library's results are compared with.
#pragma once

#include <initializer_list>

#include "reference/tensor.h"

namespace weft::test {

// One node to compute. The outputs come with their types and quantisation; a reference gives them shapes and values.
struct Evaluation {
  const weft_node& node;
  std::vector<const Tensor*> inputs;  // Null where one is left out.
  std::vector<Tensor*> outputs;
  // The level has no dot product of bytes, which decides how floats meet 8-bit weights.
  bool multiplies_shorts = false;

  bool has_input(size_t i) const { return i < inputs.size() && inputs[i]; }
  const Tensor& input(size_t i) const { return *inputs.at(i); }
  Tensor& output(size_t i = 0) const { return *outputs.at(i); }
  // Applies the node's bounds. NaN stays.
  double bound(double real) const;
};

// A static object of this type supplies the reference for some operations.
struct ReferenceFor {
  ReferenceFor(std::initializer_list<weft_op> ops, void (*function)(const Evaluation&));
};

void evaluate(const Evaluation& evaluation);

size_t positive_axis(int64_t axis, size_t rank);
Dims broadcast_dims(Dims a, Dims b);

// One axis of a sliding window over `input` cells.
struct Slide {
  Slide(const weft_window& window, size_t axis, size_t size, size_t input);
  // Where a tap falls, or -1 if that is in the padding.
  int64_t source(size_t cell, size_t tap) const;

  int64_t input, stride, dilation, pad_before;
  size_t output;
};

}  // namespace weft::test
