// Splitting, and unstacking, which drops the axis.
#include <algorithm>

#include "subgraph/kinds/layout.h"

namespace weft {
namespace {

Status check_split(const NodeView& node) {
  if (node.params.op == WEFT_OP_UNSTACK && node.has_input(1)) return invalid("it takes 1 input");
  WEFT_TRY(check_index_input(node, 1, "sizes"));
  return check_moved(node);
}

Result<std::vector<int64_t>> part_sizes(const NodeView& node, int64_t total) {
  const auto parts = static_cast<int64_t>(node.output_count());
  if (!node.has_input(1)) {
    if (total % parts == 0) return std::vector<int64_t>(parts, total / parts);
    return invalid("a dimension of ", total, " does not split into ", parts, " equal parts");
  }
  WEFT_TRY_LET(sizes, node.known_integers(1, "sizes"));
  if (std::ssize(sizes) != parts) return invalid(sizes.size(), " sizes are given for ", parts, " outputs");
  int64_t rest = total;
  for (const int64_t size : sizes) {
    if (size < -1 || size > total) return invalid("the size ", size, " is out of range for a dimension of ", total);
    rest -= std::max<int64_t>(size, 0);
  }
  const auto open = std::ranges::count(sizes, -1);
  if (open > 1) return invalid("more than one size is -1");
  if (rest < 0 || (rest > 0 && open == 0)) return invalid("the sizes add up to ", total - rest, ", not ", total);
  std::ranges::replace(sizes, int64_t{-1}, rest);
  return sizes;
}

Status infer_split(const NodeView& node, std::span<Shape> outputs) {
  Shape shape = node.input(0).shape;
  WEFT_TRY_LET(axis, resolve_axis(node.params.axis, shape.rank));
  if (node.params.op == WEFT_OP_UNSTACK) {
    if (shape[axis] != outputs.size()) {
      return invalid("it has ", outputs.size(), " outputs for axis ", axis, " of shape ", shape);
    }
    std::rotate(shape.dims + axis, shape.dims + axis + 1, shape.dims + shape.rank);
    shape[--shape.rank] = 0;
    std::ranges::fill(outputs, shape);
    return {};
  }
  WEFT_TRY_LET(sizes, part_sizes(node, static_cast<int64_t>(shape[axis])));
  for (size_t i = 0; i < outputs.size(); ++i) {
    shape[axis] = sizes[i];
    outputs[i] = shape;
  }
  return {};
}

void lower_split(const NodeView& node, Lowering& lowering) {
  const Value& input = node.input(0);
  const size_t axis = *resolve_axis(node.params.axis, input.shape.rank);
  Rearrangement plan(input);
  std::vector<ValueId> copied;
  for (size_t i = 0, position = 0; i < node.output_count(); ++i) {
    const Value& part = node.output(i);
    if (part.shape.elements() == 0) continue;
    Move move = move_into(part, input, axis, position);
    position = move.axes[axis].cells.end;
    std::swap(move.from, move.to);
    for (MoveAxis& moved : move.axes) std::swap(moved.from, moved.to);
    if (move.contiguous(plan.element_bytes) && input.dense() && part.dense()) {
      lowering.view_or_copy(node.input_id(0), move.from, node.output_id(i));
      continue;
    }
    move.output = copied.size();
    copied.push_back(node.output_id(i));
    plan.moves.push_back(std::move(move));
  }
  if (copied.empty()) return;
  lowering.add(make_rearrangement(std::move(plan), lowering.kernels()), {node.input_id(0)}, std::move(copied));
}

bool permute_split(const NodeView& node, TransposeMove& move) {
  if (node.params.op != WEFT_OP_SPLIT) return false;
  move.params.axis = move.order.source_of(node.params.axis);
  return true;
}

}  // namespace

extern const NodeKind kSplitKind = {.inputs = {1, 2},
                                    .outputs = {1, kAnyCount},
                                    .takes_halves = true,
                                    .takes_pixel_strides = true,
                                    .check = check_split,
                                    .infer = infer_split,
                                    .lower = lower_split,
                                    .permute = permute_split};

}  // namespace weft
