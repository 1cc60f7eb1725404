// Rotary embeddings, by a table of positions or by given angles.
#include "operators/attention/rotary.h"

#include "subgraph/graph/lowering.h"

namespace weft {
namespace {

Status check_rotary(const NodeView& node) {
  for (const Value* value : {&node.input(0), &node.input(1), &node.output()}) {
    if (!is_float(value->type)) return unsupported("it takes floats, not ", value->type);
  }
  if (node.has_input(2) && node.input(2).type != WEFT_I32) {
    return invalid("the position is ", node.input(2).type, ", but must be i32");
  }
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

Status check_rotate_pairs(const NodeView& node) {
  for (const Value* value : {&node.input(0), &node.input(1), &node.input(2), &node.output()}) {
    if (!is_float(value->type)) return unsupported("it takes floats, not ", value->type);
  }
  return {};
}

Status infer_rotate_pairs(const NodeView& node, std::span<Shape> outputs) {
  const Shape &x = node.input(0).shape, &angles = node.input(1).shape;
  if (x.channels() % 2 != 0) return invalid("the input has shape ", x, ", but needs an even number of channels");
  if (angles != node.input(2).shape) {
    return invalid("the cosines have shape ", angles, ", but the sines ", node.input(2).shape);
  }
  bool fits = angles.rank <= x.rank && (angles.channels() == x.channels() || 2 * angles.channels() == x.channels());
  for (size_t i = 1; i < angles.rank; ++i) fits &= angles.from_end(i) == 1 || angles.from_end(i) == x.from_end(i);
  if (!fits) return invalid("angles of shape ", angles, " do not go with an input of shape ", x);
  outputs[0] = x;
  return {};
}

void lower_rotate_pairs(const NodeView& node, Lowering& lowering) {
  lowering.add(
      make_pair_rotation(lowering.kernels(), node.input(0).shape, node.input(1).shape, node.params.interleaved), node);
}

bool permute_rotate_pairs(const NodeView& /*node*/, TransposeMove& move) {
  move.permuted_inputs = TransposeMove::kAllInputs;
  move.costs_nothing = true;
  return move.order.keeps_last_axis();
}

}  // namespace

extern const NodeKind kRotatePairsKind = {.inputs = {3, 3},
                                          .check = check_rotate_pairs,
                                          .infer = infer_rotate_pairs,
                                          .lower = lower_rotate_pairs,
                                          .permute = permute_rotate_pairs};

extern const NodeKind kRotaryKind = {
    .inputs = {2, 3}, .check = check_rotary, .infer = infer_rotary, .lower = lower_rotary};

}  // namespace weft
