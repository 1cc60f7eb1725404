// A 3x3 convolution by Winograd's algorithm.
#pragma once

#include "operators/convolution/convolution.h"
#include "weights/winograd.h"

namespace weft {

// A 3x3 convolution of stride 1, with 2.25 or 4 times fewer multiplications. It is exact on 8-bit tensors.
std::unique_ptr<Operator> make_winograd(const Kernels& kernels, const Machine& machine,
                                        std::shared_ptr<const PackedWinograd> weights, const Window& window,
                                        const TensorInfo& input, Epilogue epilogue);

}  // namespace weft
