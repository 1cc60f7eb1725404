// A convolution of any window and groups, as a GEMM.
#pragma once

#include <memory>

#include "base/window.h"
#include "operators/gemm/epilogue.h"
#include "operators/gemm/weighted_inputs.h"
#include "weights/choice.h"

namespace weft {

std::unique_ptr<Operator> make_convolution(const Kernels& kernels, const Machine& machine,
                                           std::shared_ptr<const PackedPanels> weights, const Window& window,
                                           const TensorInfo& input, Epilogue epilogue);

}  // namespace weft
