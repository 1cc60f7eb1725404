// Operators that pool windows of an NHWC image, and the one that undoes an argmax pooling.
#pragma once

#include <memory>

#include "base/tensor.h"
#include "base/window.h"
#include "operators/operator.h"
#include "ukernels/kernels.h"

namespace weft {

// Max, average or argmax pooling of fp32 or 8-bit codes. `positions` describes argmax pooling's second output.
std::unique_ptr<Operator> make_pooling(weft_op op, const Window& window, Bounds bounds, const TensorInfo& input,
                                       const TensorInfo& output, const TensorInfo& positions, const Kernels& kernels);

// (values, positions), dense, of fp32 or 8-bit codes. Only the window's size and leading padding matter.
std::unique_ptr<Operator> make_unpooling(const weft_window& window, const TensorInfo& values, const TensorInfo& output,
                                         const Kernels& kernels);

}  // namespace weft
