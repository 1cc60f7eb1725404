// Operations that permute axes, some after splitting them.
#include "operators/image/resampling.h"
#include "subgraph/kinds/layout.h"

namespace weft {
namespace {

size_t shuffle_groups(const NodeView& node) { return std::max(node.params.groups, 1U); }

constexpr uint32_t kMaxBlockSide = 1 << 15;  // Its square is within the limit of a dimension.

Status check_transpose(const NodeView& node) {
  const bool has_blocks = node.params.op == WEFT_OP_DEPTH_TO_SPACE || node.params.op == WEFT_OP_SPACE_TO_DEPTH;
  if (has_blocks && node.params.block_size == 0) return invalid("the block size is 0");
  if (has_blocks && node.params.block_size > kMaxBlockSide) {
    return unsupported("the block size is above ", kMaxBlockSide);
  }
  return check_moved(node);
}

Result<Shape> permuted_shape(const Shape& input, const weft_list& axes) {
  if (axes.count != input.rank) return invalid(axes.count, " axes are given for shape ", input);
  WEFT_TRY(resolve_axes(axes, input.rank).status());
  Shape shape;
  for (size_t i = 0; i < axes.count; ++i) shape.push_back(input[*resolve_axis(axes.values[i], input.rank)]);
  return shape;
}

Result<Shape> transposed_shape(const NodeView& node) {
  const Shape& input = node.input(0).shape;
  if (node.params.op == WEFT_OP_TRANSPOSE) return permuted_shape(input, node.params.axes);
  if (node.params.op == WEFT_OP_CHANNEL_SHUFFLE) {
    if (input.channels() % shuffle_groups(node) == 0) return input;
    return invalid(shuffle_groups(node), " groups do not divide the channels of shape ", input);
  }
  WEFT_TRY(check_image(input));
  const size_t block = node.params.block_size, area = block * block;
  const auto times = [](uint64_t size, uint64_t factor) { return saturated_size(size * factor); };
  if (node.params.op == WEFT_OP_DEPTH_TO_SPACE) {
    if (input[3] % area == 0) return Shape{input[0], times(input[1], block), times(input[2], block), input[3] / area};
    return invalid("the square of the block size ", block, " does not divide the channels of shape ", input);
  }
  if (input[1] % block == 0 && input[2] % block == 0) {
    return Shape{input[0], input[1] / block, input[2] / block, times(input[3], area)};
  }
  return invalid("the block size ", block, " does not divide the height and width of shape ", input);
}

Status infer_transpose(const NodeView& node, std::span<Shape> outputs) {
  WEFT_TRY_LET(shape, transposed_shape(node));
  outputs[0] = shape;
  return {};
}

// Cuts an axis in two, the inner with `size` cells.
void split_move_axis(Move& move, size_t axis, size_t size) {
  const MoveAxis whole = move.axes[axis];
  const auto factor = static_cast<ptrdiff_t>(size);
  move.axes[axis] = {{0, whole.cells.end / size}, whole.from * factor, whole.to * factor};
  move.axes.insert(move.axes.begin() + static_cast<ptrdiff_t>(axis) + 1, {{0, size}, whole.from, whole.to});
}

// Sets where each axis reads: `order` names the axes of `source`, a move over the input with the same axes split.
void permute_sources(Move& move, const Move& source, std::span<const size_t> order) {
  for (size_t axis = 0; axis < order.size(); ++axis) move.axes[axis].from = source.axes[order[axis]].from;
}

void lower_transpose(const NodeView& node, Lowering& lowering) {
  const Value &input = node.input(0), &output = node.output();
  const size_t rank = output.shape.rank, block = node.params.block_size;
  Rearrangement plan(output);
  Move move = Move::between(output, output, output.shape), source = Move::between(input, input, input.shape);
  // The shallow image's axes are [n, y, block row, x, block column, c], and the deep one's [n, y, x, block row, block
  // column, c].
  const auto split_blocks = [&](Move& shallow, Move& deep, size_t channels) {
    split_move_axis(shallow, 2, block);
    split_move_axis(shallow, 1, block);
    split_move_axis(deep, 3, channels);
    split_move_axis(deep, 3, block);
    permute_sources(move, source, std::array<size_t, 6>{0, 1, 3, 2, 4, 5});
    plan.reads = [from = input.shape, to = output.shape](Range pixels) {
      return pixels_under(from, to, pixels, [&](size_t y) {
        return Range{y * from[1] / to[1], divide_up((y + 1) * from[1], to[1])};
      });
    };
  };
  if (node.params.op == WEFT_OP_DEPTH_TO_SPACE) {
    split_blocks(move, source, output.shape.channels());
    plan.row_axes += 2;
  } else if (node.params.op == WEFT_OP_SPACE_TO_DEPTH) {
    split_blocks(source, move, input.shape.channels());
  } else if (node.params.op == WEFT_OP_TRANSPOSE) {
    std::vector<size_t> order(rank);
    for (size_t i = 0; i < rank; ++i) order[i] = *resolve_axis(node.params.axes.values[i], rank);
    permute_sources(move, source, order);
  } else if (rank > 0) {
    split_move_axis(move, rank - 1, shuffle_groups(node));
    split_move_axis(source, rank - 1, input.shape.channels() / shuffle_groups(node));
    for (size_t i = 0; i <= rank; ++i) move.axes[i].from = source.axes[i + 1 < rank ? i : 2 * rank - 1 - i].from;
    plan.reads = same_pixels;
  }
  if (rank > 0) plan.grid.clear();
  for (const MoveAxis& axis : move.axes) plan.grid.push_back(axis.cells.end);
  plan.moves = {std::move(move)};
  lower_rearrangement(std::move(plan), node, lowering);
}

}  // namespace

extern const NodeKind kTransposeKind = {.takes_halves = true,
                                        .takes_pixel_strides = true,
                                        .check = check_transpose,
                                        .infer = infer_transpose,
                                        .lower = lower_transpose};

}  // namespace weft
