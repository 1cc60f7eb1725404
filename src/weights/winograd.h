// The layout of a 3x3 filter for Winograd's algorithm, and the estimate that picks a tile size or a plain GEMM. This is
// the one choice of layout that depends on the input's shape.
#pragma once

#include <functional>
#include <optional>

#include "base/window.h"
#include "ukernels/winograd.h"
#include "weights/choice.h"

namespace weft {

// The data is one matrix for each cell of a tile, and then for floats the gains that WinogradInput takes. The headers
// are the bias, padded to whole panels, and then for 8 bits as many scales, or for floats the bias's mean square.
struct WinogradLayout {
  size_t tile;
  PanelLayout cells;  // Its groups are the cells.

  bool is_fp16() const { return cells.is_fp16(); }
  size_t padded_columns() const { return cells.group_panels() * cells.width; }

  size_t bytes() const;
  size_t headers_bytes() const {
    return (padded_columns() + (cells.is_integer() ? padded_columns() : 1)) * sizeof(float);
  }
  Digest digest() const { return digest_of("winograd", tile, cells.digest()); }
  void pack_cells(const Filter& filter, std::byte* packed) const;
  void pack_headers(const Filter& filter, std::byte* packed) const;
};

using PackedWinograd = Packed<WinogradLayout>;

// The level to transform with. The products may take shorter vectors, but a transform's must not straddle their panels.
const Kernels& level_for_winograd(const Kernels& kernels, const WinogradLayout& layout);

// Whether the algorithm can serve an ungrouped convolution. Only the window's sizes, strides and dilations count.
bool suits_winograd(const Filter& filter, const Window& window);

// No input can drive a sum of this quantised filter further from zero.
int64_t largest_sum(const Filter& filter);

// The layout that is estimated to be fastest, or nothing if a plain GEMM is. `find_largest_sum` stands for the function
// above, and is called only where it decides.
std::optional<WinogradLayout> choose_winograd(const Kernels& kernels, const Machine& machine, const Filter& filter,
                                              const Window& window, const std::function<int64_t()>& find_largest_sum);

// The estimated cycles for `tiles` tiles.
struct WinogradCost {
  WinogradCost(const Kernels& kernels, const Machine& machine, const WinogradLayout& layout, size_t tiles);
  double total() const;

  double input_transforms, products, output_transforms, weights;
};

}  // namespace weft
