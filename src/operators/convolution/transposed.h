#pragma once

#include "operators/convolution/convolution.h"

namespace weft {

// The outputs of a transposed convolution fall into stride x stride phases, each of which is an ordinary convolution
// with some of the taps. So no work is done on inserted zeros.
struct PackedPhases final : PackedWeights {
  // Only the sizes, strides and dilations of `window` count. `filter` is the whole one.
  PackedPhases(const Kernels& kernels, const Filter& filter, size_t groups, const Window& window,
               const Allocator& allocator);
  size_t bytes() const override;

  std::vector<PackedPanels> phases;  // Row-major.
};

// In `window`, input cell i and tap k add to output cell i * stride + k * dilation - pad_before.
std::unique_ptr<Operator> make_transposed_convolution(const Kernels& kernels,
                                                      std::shared_ptr<const PackedPhases> weights, const Window& window,
                                                      const TensorInfo& input, Epilogue epilogue);

}  // namespace weft
