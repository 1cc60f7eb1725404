#pragma once

#include <memory>

#include "operators/gemm/epilogue.h"
#include "operators/gemm/weighted_inputs.h"
#include "weights/panels.h"

namespace weft {

// The dimensions before the last two.
inline Shape batch_of(Shape matrices) {
  matrices.rank -= matrices.rank < 2 ? matrices.rank : 2;
  return matrices;
}

// Multiplies matrices [..., rows, depth] by the groups of `layout`, which are arranged as `weight_batch`. The leading
// dimensions broadcast to those of the epilogue's result. Without `weights`, the panels come as kPanelsInput.
std::unique_ptr<Operator> make_matrix_product(const Kernels& kernels, const PanelLayout& layout,
                                              std::shared_ptr<const PackedPanels> weights, const Shape& weight_batch,
                                              const TensorInfo& input, const Epilogue& epilogue);

// The tensor that holds panels packed at run time, and the operator that fills it from (filter, bias or null).
TensorInfo runtime_panels(const PanelLayout& layout);
std::unique_ptr<Operator> make_panel_packing(const PanelLayout& layout, const Filter& filter);

}  // namespace weft
