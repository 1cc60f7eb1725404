// The step before a convolution whose float input meets a quantised filter.
#pragma once

#include <memory>

#include "base/tensor.h"
#include "operators/operator.h"
#include "ukernels/kernels.h"

namespace weft {

// The tensor that holds `count` DynamicQuantization entries.
TensorInfo dynamic_ranges(size_t count);

// Finds the 8-bit quantisation of each of `count` equal runs of a float input's pixels: its range, widened to include
// zero, on 255 steps. With `shared`, they all get that of the whole input.
std::unique_ptr<Operator> make_dynamic_range(const Kernels& kernels, const TensorInfo& input, size_t count,
                                             bool shared);

}  // namespace weft
