// A convolution with one input channel and one output channel to a group.
#pragma once

#include "operators/convolution/convolution.h"
#include "weights/depthwise.h"

namespace weft {

std::unique_ptr<Operator> make_depthwise(const Kernels& kernels, std::shared_ptr<const PackedDepthwise> weights,
                                         const Window& window, const TensorInfo& input, Epilogue epilogue);

}  // namespace weft
