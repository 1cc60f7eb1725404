// ONNX spells a product with a dynamically quantised input as five nodes:
//
//   codes, scale, zero = DynamicQuantizeLinear(x)
//   y = Cast(MatMulInteger or ConvInteger(codes, W, zero, W's zero)) * (scale * W's scale)
//
// The core does all of that in one node, whose input is x in floats.
#pragma once

#include "onnx/linked.h"

namespace weft::onnx {

struct DynamicProduct {
  const Node* product;
  std::vector<TensorIndex> inputs;  // x, W, W's scale, W's zero point or none.
};

// Finds the pattern that ends in a Mul of these two tensors.
std::optional<DynamicProduct> find_dynamic_product(const LinkedModel& linked, std::span<const TensorIndex> factors);

}  // namespace weft::onnx
