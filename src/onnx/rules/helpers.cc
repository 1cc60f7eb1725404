#include "onnx/rules/helpers.h"

namespace weft::onnx {

Value along_axis(Value x, int64_t axis, int64_t rank) { return expand_dims(x, count_up(rank_of(x), rank - axis)); }

Value count_to(Value count) {
  Builder& builder = count.builder();
  const Value limit = builder.known(cast(count, WEFT_I64));
  return builder.node({.op = WEFT_OP_RANGE}, {builder.scalar(0, WEFT_I64), limit, builder.scalar(1, WEFT_I64)});
}

Value positions_along(Value x, int64_t axis) {
  return along_axis(count_to(size_of(x, axis)), static_cast<int64_t>(x.axis(axis)), rank_of(x));
}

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
