// Softmax and norms, which treat each line along one axis by itself.
#pragma once

#include <memory>

#include "base/tensor.h"
#include "operators/operator.h"
#include "ukernels/kernels.h"
#include "ukernels/normalize.h"

namespace weft {

// No stop reaches into a line of floats. Kinds spell longer ones out in reductions and elementwise steps.
constexpr size_t kLongestFloatLine = size_t{1} << 20;

// The tensors are dense, and both fp32 or both 8-bit quantised.
std::unique_ptr<Operator> make_softmax(SoftmaxParams params, size_t axis, const TensorInfo& input,
                                       const TensorInfo& output, const Kernels& kernels);

// Likewise, along the last axis. Its inputs are (x, scale, shift), of which the last two are fp32 or null.
std::unique_ptr<Operator> make_norm(NormForm form, float epsilon, const TensorInfo& input, const TensorInfo& output,
                                    const Kernels& kernels);

}  // namespace weft
