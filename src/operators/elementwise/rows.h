// Short rows joined into long ones, on the way from an elementwise operator to its kernel.
#pragma once

#include "operators/elementwise/function.h"

namespace weft {

// In bytes. An input that the function does not have has none.
struct ElementSizes {
  size_t inputs[kMaxElementwiseInputs], output;
};

// Runs a function on a block. Short rows waste lanes and start many loops, so they are joined where the output allows.
void run_joining_rows(const ElementwiseFunction& function, const ElementwiseBlock& block, const ElementSizes& sizes);

}  // namespace weft
