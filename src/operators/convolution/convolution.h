#pragma once

#include <memory>

#include "base/window.h"
#include "operators/gemm/epilogue.h"
#include "operators/gemm/weighted_inputs.h"
#include "weights/panels.h"

namespace weft {

// A convolution of any window and groups, as a GEMM.
std::unique_ptr<Operator> make_convolution(const Kernels& kernels, std::shared_ptr<const PackedPanels> weights,
                                           const Window& window, const TensorInfo& input, Epilogue epilogue);

}  // namespace weft
