#include "operators/attention/rotary.h"

#include "subgraph/graph/lowering.h"

namespace weft {
namespace {

Status check_rotary(const NodeView& node) {
  for (const Value* value : {&node.input(0), &node.input(1), &node.output()}) {
    if (!is_float(value->type)) return unsupported("it takes floats, not ", value->type);
  }
  if (node.has_input(2) && node.input(2).type != WEFT_I32)
    return invalid("the position is ", node.input(2).type, ", but must be i32");
  return {};
}

Status infer_rotary(const NodeView& node, std::span<Shape> outputs) {
  const Shape &x = node.input(0).shape, &table = node.input(1).shape;
  if (x.rank < 3 || x.channels() % 2 != 0) {
    return invalid("the input has shape ", x, ", but must be [..., tokens, heads, an even number of channels]");
  }
  if (table.rank != 2 || table[1] != x.channels() || table[0] < x.from_end(2)) {
    return invalid("the table has shape ", table, ", but needs at least ", x.from_end(2), " rows of ", x.channels());
  }
  if (node.has_input(2) && node.input(2).shape.elements() != 1) {
    return invalid("the position has shape ", node.input(2).shape, ", but must be one number");
  }
  outputs[0] = x;
  return {};
}

void lower_rotary(const NodeView& node, Lowering& lowering) {
  lowering.add(make_rotary(lowering.kernels(), node.input(0).shape, node.input(1).shape[0], node.params.interleaved),
               node);
}

}  // namespace

extern const NodeKind kRotaryKind = {
    .inputs = {2, 3}, .check = check_rotary, .infer = infer_rotary, .lower = lower_rotary};

}  // namespace weft
