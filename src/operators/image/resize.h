// Operators that resize an NHWC image. Their tables of sample positions are made once for each plan.
#pragma once

#include <memory>

#include "base/memory.h"
#include "base/tensor.h"
#include "operators/operator.h"
#include "ukernels/kernels.h"

namespace weft {

// Of fp32 or 8-bit codes.
std::unique_ptr<Operator> make_bilinear_resize(weft_sampling sampling, Bounds bounds, const TensorInfo& input,
                                               const TensorInfo& output, const Kernels& kernels,
                                               const Allocator& allocator);

// Of any type.
std::unique_ptr<Operator> make_nearest_resize(weft_sampling sampling, const TensorInfo& input, const TensorInfo& output,
                                              const Kernels& kernels, const Allocator& allocator);

}  // namespace weft
