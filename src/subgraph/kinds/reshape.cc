// Operations that keep every element in its place, and so are views wherever memory allows.
#include <bit>

#include "subgraph/kinds/layout.h"

namespace weft {
namespace {

// The run of axes that a reshape replaces.
Result<Range> replaced_axes(const weft_list& axes, size_t rank) {
  if (axes.count == 0) return Range{0, rank};
  WEFT_TRY_LET(bits, resolve_axes(axes, rank));
  const size_t first = std::countr_zero(bits);
  if (bits >> first != (1U << axes.count) - 1) return invalid("the axes to reshape are not neighbours");
  return Range{first, first + axes.count};
}

Result<Shape> reshaped(const NodeView& node) {
  const Shape& input = node.input(0).shape;
  WEFT_TRY_LET(dims, node.known_list(1, "dims", node.params.dims));
  WEFT_TRY_LET(replaced, replaced_axes(node.params.axes, input.rank));
  if (input.rank - replaced.size() + dims.count > kMaxRank) return unsupported("the rank would be above ", kMaxRank);

  Shape shape;
  std::optional<size_t> open_axis;
  for (size_t axis = 0; axis < replaced.begin; ++axis) shape.push_back(input[axis]);
  for (int64_t size : std::span(dims.values, dims.count)) {
    if (size == 0 && node.params.zero_keeps_size && shape.rank < replaced.end) size = input[shape.rank];
    if (size < -1 || size > int64_t{kMaxDimension}) return invalid("the new dimension ", size, " is out of range");
    if (size == -1 && open_axis) return invalid("more than one new dimension is -1");
    if (size == -1) open_axis = shape.rank;
    shape.push_back(size == -1 ? 1 : size);
  }
  WEFT_TRY(check_limits(shape));
  const size_t have = input.product(replaced.begin, replaced.end), given = shape.product(replaced.begin, shape.rank);
  if (open_axis ? given == 0 || have % given != 0 : have != given) {
    return invalid(have, " elements of shape ", input, " do not fit new dimensions of ", given, " elements");
  }
  if (open_axis) shape[*open_axis] = have / given;
  for (size_t axis = replaced.end; axis < input.rank; ++axis) shape.push_back(input[axis]);
  return shape;
}

Result<Shape> squeezed(const Shape& input, const weft_list& axes) {
  WEFT_TRY_LET(named, resolve_axes(axes, input.rank));
  Shape shape;
  for (size_t axis = 0; axis < input.rank; ++axis) {
    const bool dropped = named ? named >> axis & 1 : input[axis] == 1;
    if (dropped && input[axis] != 1) return invalid("axis ", axis, " of shape ", input, " is not 1");
    if (!dropped) shape.push_back(input[axis]);
  }
  return shape;
}

Result<Shape> expanded(const Shape& input, const weft_list& axes) {
  const size_t rank = input.rank + axes.count;
  if (rank > kMaxRank) return unsupported("the rank would be above ", kMaxRank);
  WEFT_TRY_LET(added, resolve_axes(axes, rank));
  Shape shape;
  for (size_t axis = 0, next = 0; axis < rank; ++axis) shape.push_back(added >> axis & 1 ? 1 : input[next++]);
  return shape;
}

Result<Shape> viewed_shape(const NodeView& node) {
  switch (node.params.op) {
    case WEFT_OP_RESHAPE: return reshaped(node);
    case WEFT_OP_SQUEEZE: return squeezed(node.input(0).shape, node.params.axes);
    case WEFT_OP_EXPAND_DIMS: return expanded(node.input(0).shape, node.params.axes);
    default: return node.input(0).shape;
  }
}

Status check_reshape(const NodeView& node) {
  if (node.params.op != WEFT_OP_RESHAPE && node.has_input(1)) return invalid("it takes 1 input");
  return check_moved(node);
}

Status infer_reshape(const NodeView& node, std::span<Shape> outputs) {
  WEFT_TRY_LET(shape, viewed_shape(node));
  outputs[0] = shape;
  return {};
}

void lower_reshape(const NodeView& node, Lowering& lowering) {
  lowering.view_or_copy(node.input_id(0), 0, node.output_id());
}

// A new axis goes into the source just before the next old one, or after the last. The axis that makes a signal an
// image then lies where a convolution's own transpose would put it.
void permute_expansion(const weft_list& axes, TransposeMove& move) {
  const size_t rank = move.order.rank() + axes.count;
  const unsigned added = *resolve_axes(axes, rank);
  std::array<size_t, kMaxRank> places{};  // In the source, in halves: old axis i is at 2i + 1.
  for (size_t axis = 0, next = 0; axis < rank; ++axis) {
    if (!(added >> axis & 1)) {
      places[axis] = 2 * move.order[next++] + 1;
    } else {
      places[axis] = next < move.order.rank() ? 2 * move.order[next] : 2 * move.order[next - 1] + 2;
    }
  }
  move.order = {};
  for (size_t axis = 0; axis < rank; ++axis) {
    size_t earlier = 0;
    for (size_t other = 0; other < rank; ++other) {
      earlier += std::pair(places[other], other) < std::pair(places[axis], axis);
    }
    move.order.push_back(earlier);
  }
  move.params.axes = move.order.sources_of(added);
}

bool permute_reshape(const NodeView& node, TransposeMove& move) {
  const weft_list& axes = node.params.axes;
  if (node.params.op == WEFT_OP_EXPAND_DIMS) {
    permute_expansion(axes, move);
    return true;
  }
  if (node.params.op != WEFT_OP_SQUEEZE || axes.count == 0) return false;
  const unsigned dropped = *resolve_axes(axes, move.order.rank());
  move.params.axes = move.order.sources_of(dropped);
  move.order = move.order.without(dropped);
  return true;
}

}  // namespace

extern const NodeKind kReshapeKind = {.inputs = {1, 2},
                                      .takes_halves = true,
                                      .check = check_reshape,
                                      .infer = infer_reshape,
                                      .lower = lower_reshape,
                                      .permute = permute_reshape};

}  // namespace weft
