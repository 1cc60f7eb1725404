// A transposed convolution, as one GEMM for each phase of the stride.
#pragma once

#include "operators/convolution/convolution.h"
#include "weights/phases.h"

namespace weft {

// In `window`, input cell i and tap k add to output cell i * stride + k * dilation - pad_before.
std::unique_ptr<Operator> make_transposed_convolution(const Kernels& kernels, const Machine& machine,
                                                      std::shared_ptr<const PackedPhases> weights, const Window& window,
                                                      const TensorInfo& input, Epilogue epilogue);

}  // namespace weft
