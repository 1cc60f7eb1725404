// The layers that the float rules and the quantised ones share. Tensors are laid out as ONNX has them.
#pragma once

#include "model/recipes/windows.h"
#include "onnx/rules/helpers.h"

namespace weft::onnx {

// These read the node's window and groups from its attributes.
Sliding sliding_of(const Operation& op);
Value convolve(const Operation& op, Value x, Value filter, Value bias, const Encoding& result = WEFT_F32,
               bool one_input_range = false);

// As numpy.matmul.
Value multiply_matrices(Value a, Value b, const Encoding& result = WEFT_F32, bool one_input_range = false);

// alpha * a * b + beta * c, with the node's transA and transB. c may be none.
Value general_product(const Operation& op, Value a, Value b, Value c);

// The rule for the pattern of dynamic_products.h: (x, W, W's scale, W's zero point?), on the product's node.
void dynamic_product(const Operation& op);

}  // namespace weft::onnx
