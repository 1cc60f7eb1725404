// The operator that walks an elementwise function (function.h) over whole tensors.
#pragma once

#include <memory>
#include <vector>

#include "base/tensor.h"
#include "operators/elementwise/function.h"
#include "operators/operator.h"

namespace weft {

// Applies a function to inputs that broadcast to the output. Any of them may have a pixel stride.
std::unique_ptr<Operator> make_elementwise(ElementwiseFunction function, const std::vector<TensorInfo>& inputs,
                                           const TensorInfo& output);

// Copies a tensor to one of the same type and shape, whatever their pixel strides.
std::unique_ptr<Operator> make_copy(const TensorInfo& input, const TensorInfo& output);

}  // namespace weft
