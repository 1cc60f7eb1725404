// Fully connected layers and batched matrix products, on the GEMM driver.
#pragma once

#include <memory>

#include "operators/gemm/epilogue.h"
#include "operators/gemm/weighted_inputs.h"
#include "weights/choice.h"

namespace weft {

// The dimensions before the last two.
inline Shape batch_of(Shape matrices) {
  matrices.rank -= matrices.rank < 2 ? matrices.rank : 2;
  return matrices;
}

// Multiplies matrices [..., rows, depth] by the groups of `weights`, which are arranged as `weight_batch`. The leading
// dimensions broadcast to those of the epilogue's result.
std::unique_ptr<Operator> make_matrix_product(const Kernels& kernels, const Machine& machine,
                                              std::shared_ptr<const PackedPanels> weights, const Shape& weight_batch,
                                              const TensorInfo& input, const Epilogue& epilogue);

}  // namespace weft
