#include "subgraph/kinds/layout.h"

#include "ukernels/rescaling.h"

namespace weft {

Status check_moved(const NodeView& node) {
  for (size_t i = 0; i < node.output_count(); ++i) {
    if (same_encoding(node.input(0), node.output(i))) continue;
    return invalid("the output (", node.output(i).type, ") differs from the input (", node.input(0).type,
                   ") in type or quantisation");
  }
  return {};
}

Status check_resampled(const NodeView& node) {
  const Value &input = node.input(0), &output = node.output();
  if (is_float(input.type) && is_float(output.type)) return {};
  if (!is_quantized8(input.type) || output.type != input.type) {
    return unsupported("it does not take ", input.type, " to ", output.type);
  }
  if (input.quantization.scale / output.quantization.scale <= kMaxScaleRatio) return {};
  return unsupported("the input's scale is more than ", kMaxScaleRatio, " times the output's");
}

Status check_index_input(const NodeView& node, size_t i, const char* what) {
  if (!node.has_input(i) || is_index(node.input(i).type)) return {};
  return invalid("the ", what, " must be i32 or i64, not ", node.input(i).type);
}

Status check_window_positions(const weft_window& window, weft_type type) {
  if (type != WEFT_I32) return invalid("the positions must be i32, not ", type);
  if (uint64_t{window.size[0]} * window.size[1] <= INT32_MAX) return {};
  return unsupported("the window has more cells than i32 positions can name");
}

Move move_into(const TensorInfo& part, const TensorInfo& whole, size_t axis, size_t position) {
  Move move{.to = static_cast<ptrdiff_t>(position) * byte_stride(whole, axis)};
  for (size_t a = 0, own = 0; a < whole.shape.rank; ++a) {
    const bool lacked = a == axis && part.shape.rank < whole.shape.rank;
    const size_t first = a == axis ? position : 0, size = lacked ? 1 : part.shape[own];
    move.axes.push_back({{first, first + size}, lacked ? 0 : byte_stride(part, own++), byte_stride(whole, a)});
  }
  return move;
}

void lower_rearrangement(Rearrangement rearrangement, const NodeView& node, Lowering& lowering) {
  const Move& first = rearrangement.moves[0];
  if (rearrangement.moves.size() == 1 && first.input != kFillInput && first.contiguous(rearrangement.element_bytes) &&
      node.input(0).dense() && node.output().dense()) {
    lowering.view_or_copy(node.input_id(0), first.from, node.output_id());
  } else {
    lowering.add(make_rearrangement(std::move(rearrangement), lowering.kernels()), {node.input_id(0)},
                 {node.output_id()});
  }
}

}  // namespace weft
