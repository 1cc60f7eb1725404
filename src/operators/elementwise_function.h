#pragma once

#include <string>

#include "ukernels/elementwise.h"

namespace weft {

// A kernel with its parameters. It serves as an operator of its own or as part of another's epilogue, with the same
// bits either way.
struct ElementwiseFunction {
  ElementwiseKernel kernel;
  ElementwiseParams params;
  std::string name;
  double cycles_per_element;

  void operator()(const ElementwiseBlock& block) const { kernel(block, params); }
};

}  // namespace weft
