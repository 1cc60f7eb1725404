// Weights as floats, for a node that has no kernel for their codes.
#pragma once

#include <memory>

#include "base/tensor.h"
#include "operators/operator.h"

namespace weft {

// Expands a dense tensor with 4 bits or with several scales to dense floats.
std::unique_ptr<Operator> make_filter_dequantize(const TensorInfo& input);

}  // namespace weft
