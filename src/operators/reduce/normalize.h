#pragma once

#include <memory>

#include "base/tensor.h"
#include "operators/operator.h"
#include "ukernels/kernels.h"
#include "ukernels/normalize.h"

namespace weft {

// The tensors are dense, and both fp32 or both 8-bit quantised.
std::unique_ptr<Operator> make_softmax(SoftmaxParams params, size_t axis, const TensorInfo& input,
                                       const TensorInfo& output, const Kernels& kernels);

// Likewise, along the last axis. Its inputs are (x, scale, shift), of which the last two are fp32 or null.
std::unique_ptr<Operator> make_norm(NormForm form, float epsilon, const TensorInfo& input, const TensorInfo& output,
                                    const Kernels& kernels);

}  // namespace weft
