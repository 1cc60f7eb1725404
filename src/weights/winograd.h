#pragma once

#include "base/window.h"
#include "ukernels/winograd.h"
#include "weights/panels.h"

namespace weft {

// A 3x3 filter as one matrix for each cell of a Winograd tile.
struct PackedWinograd final : PackedWeights {
  PackedWinograd(const Kernels& kernels, const WinogradKernel& transforms, const Filter& filter,
                 const Allocator& allocator);
  size_t bytes() const override {
    return data.size() + (bias.size() + scales.size()) * sizeof(float) + gains.size() * 2;
  }

  const Kernels& kernels;
  const WinogradKernel& transforms;
  PanelLayout layout;  // Its groups are the cells.
  Buffer data;
  std::vector<float> bias, scales;  // For 8 bits, padded to whole panels.
  std::vector<uint16_t> gains;      // For floats, as WinogradInput takes them.
  float bias_energy = 0;            // For floats: the mean square of the bias.
};

// The level to transform with. The products may take shorter vectors, but a transform's must not straddle their panels.
const Kernels& level_for_winograd(const Kernels& kernels, const Filter& filter);

// The transforms that are estimated to be fastest for an ungrouped convolution, or null if a plain GEMM is.
const WinogradKernel* choose_winograd(const Kernels& kernels, const Filter& filter, const Window& window);

// The estimated cycles for `tiles` tiles.
struct WinogradCost {
  WinogradCost(const Kernels& kernels, const WinogradKernel& transforms, const PanelLayout& layout, size_t tiles);
  double total() const;

  double input_transforms, products, output_transforms, weights;
};

}  // namespace weft
