// Fully connected layers and batched matrix products, on the GEMM driver.
#pragma once

#include <memory>

#include "operators/gemm/epilogue.h"
#include "operators/gemm/weighted_inputs.h"
#include "operators/walk.h"
#include "weights/choice.h"

namespace weft {

// The dimensions before the last two.
inline Shape batch_of(const Shape& matrices) { return leading_axes(matrices, 2); }

// The position within `shape` that a position within the larger `broadcast` shape stands for.
inline size_t position_before_broadcast(size_t position, const Shape& broadcast, const Shape& shape) {
  if (position == 0 || shape == broadcast) return position;
  size_t result = 0;
  size_t stride = 1;
  for (size_t i = 0; i < shape.rank; ++i) {
    result += position % broadcast.from_end(i) % shape.from_end(i) * stride;
    stride *= shape.from_end(i);
    position /= broadcast.from_end(i);
  }
  return result;
}

// How a float input is quantised for integer weights.
enum class InputScales { kByRows, kByRowsFinely, kOneRange };

// Multiplies matrices [..., rows, depth] by the groups of `weights`, which are arranged as `weight_batch`. The leading
// dimensions broadcast to those of the epilogue's result.
std::unique_ptr<Operator> make_matrix_product(const Kernels& kernels, const Machine& machine,
                                              std::shared_ptr<const PackedPanels> weights, const Shape& weight_batch,
                                              const TensorInfo& input, const Epilogue& epilogue, InputScales scales);

}  // namespace weft
