// The operator for sums, products, extremes and their positions, over any set of axes.
#pragma once

#include <memory>

#include "base/tensor.h"
#include "operators/operator.h"
#include "ukernels/kernels.h"

namespace weft {

// Reduces a dense tensor over `axes`, given as bits, to a dense one.
std::unique_ptr<Operator> make_reduce(weft_op op, const TensorInfo& input, unsigned axes, const TensorInfo& output,
                                      Bounds bounds, const Kernels& kernels);

}  // namespace weft
