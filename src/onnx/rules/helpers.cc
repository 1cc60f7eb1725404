#include "onnx/rules/helpers.h"

namespace weft::onnx {

Value as_constant(Value x) {
  if (x.is_constant()) return x;
  const Bytes bytes = x.bytes();
  return x.builder().constant(x.encoding(), x.shape(), std::vector(bytes.begin(), bytes.end()));
}

Value gather_elements(Value x, Value indices, int64_t axis) {
  const weft_node node{
      .op = WEFT_OP_GATHER_ELEMENTS, .axis = static_cast<int32_t>(x.axis(axis)), .negative_indices = true};
  return x.builder().node(node, {x, indices});
}

Value exp_minus_one(Value x) { return unary(WEFT_OP_TANH, x * 0.5) * (unary(WEFT_OP_EXP, x) + 1); }

}  // namespace weft::onnx
