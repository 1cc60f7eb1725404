#include "subgraph/kinds/layout.h"

namespace weft {
namespace {

Status check_broadcast(const NodeView& node) {
  WEFT_TRY(check_index_input(node, 1, "dims"));
  return check_moved(node);
}

Status infer_broadcast(const NodeView& node, std::span<Shape> outputs) {
  const Shape& input = node.input(0).shape;
  WEFT_TRY_LET(dims, node.known_list(1, "dims", node.params.dims));
  if (dims.count < input.rank) return invalid("shape ", input, " does not broadcast to ", dims.count, " dimensions");
  outputs[0] = {};
  for (size_t axis = 0; axis < dims.count; ++axis) {
    const int64_t size = dims.values[axis];
    if (size < -1 || size > int64_t{kMaxDimension}) return invalid("the new dimension ", size, " is out of range");
    const size_t have = input.from_end(dims.count - 1 - axis), wanted = size == -1 ? have : size;
    if (have != wanted && have != 1) {
      return invalid("shape ", input, " does not broadcast to ", wanted, " at axis ", axis);
    }
    outputs[0].push_back(wanted);
  }
  return {};
}

void lower_broadcast(const NodeView& node, Lowering& lowering) {
  const Value &input = node.input(0), &output = node.output();
  Rearrangement plan(output);
  Move& move = plan.moves.emplace_back(Move::between(output, output, output.shape));
  for (size_t i = 0; i < output.shape.rank; ++i) {
    move.axes[output.shape.rank - 1 - i].from =
        input.shape.from_end(i) == 1 ? 0 : byte_stride(input, input.shape.rank - 1 - i);
  }
  lower_rearrangement(std::move(plan), node, lowering);
}

}  // namespace

extern const NodeKind kBroadcastKind = {.inputs = {1, 2},
                                        .takes_halves = true,
                                        .takes_pixel_strides = true,
                                        .check = check_broadcast,
                                        .infer = infer_broadcast,
                                        .lower = lower_broadcast};

}  // namespace weft
