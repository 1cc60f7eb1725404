#include <algorithm>

#include "operators/elementwise/conversion.h"
#include "subgraph/kinds/layout.h"

namespace weft {
namespace {

Status check_pad(const NodeView& node) {
  const weft_pad_mode mode = node.params.pad.mode;
  if (mode < WEFT_PAD_CONSTANT || mode > WEFT_PAD_SYMMETRIC) return invalid("the pad mode ", int{mode}, " is unknown");
  return check_moved(node);
}

Status infer_pad(const NodeView& node, std::span<Shape> outputs) {
  const weft_pad& pad = node.params.pad;
  const Shape& input = node.input(0).shape;
  outputs[0] = input;
  for (size_t axis = 0; axis < kMaxRank; ++axis) {
    const size_t widest = std::max(pad.before[axis], pad.after[axis]);
    if (widest == 0) continue;
    if (axis >= input.rank) return invalid("axis ", axis, " is padded, but the input has shape ", input);
    if (pad.mode != WEFT_PAD_CONSTANT && widest + (pad.mode == WEFT_PAD_REFLECT) > input[axis]) {
      return invalid("axis ", axis, " of shape ", input, " is too short to mirror ", widest, " cells");
    }
    outputs[0][axis] = saturated_size(uint64_t{input[axis]} + pad.before[axis] + pad.after[axis]);
  }
  return {};
}

// As Rearrangement::fill.
uint64_t encode_pad_value(float real, const TensorInfo& tensor, const Kernels& kernels) {
  uint64_t element = 0;
  conversion_function(WEFT_OP_CONVERT, {WEFT_F32}, tensor, {}, kernels)({1, 1, {{&real}}, &element});
  return element;
}

// The same move, shifted to other cells of one axis of the output.
Move placed_at(Move move, size_t axis, Range cells) {
  MoveAxis& placed = move.axes[axis];
  move.to += (static_cast<ptrdiff_t>(cells.begin) - static_cast<ptrdiff_t>(placed.cells.begin)) * placed.to;
  placed.cells = cells;
  return move;
}

// Fills what lies around the first move, in slabs: each spans the inner axes, and the move's cells in the outer ones.
void add_constant_borders(Rearrangement& plan, const TensorInfo& output) {
  Move slab = Move::between(output, output, output.shape);
  slab.input = kFillInput;
  for (MoveAxis& axis : slab.axes) axis.from = 0;
  for (size_t axis = 0; axis < slab.axes.size(); ++axis) {
    const Range inside = plan.moves[0].axes[axis].cells;
    for (const Range border : {Range{0, inside.begin}, Range{inside.end, output.shape[axis]}}) {
      if (!border.empty()) plan.moves.push_back(placed_at(slab, axis, border));
    }
    slab = placed_at(slab, axis, inside);
  }
}

// Along each axis in turn, every move so far gets a mirror image on both sides.
void add_mirrored_borders(Rearrangement& plan, const Shape& output, bool repeats_edge) {
  for (size_t axis = 0; axis < output.rank; ++axis) {
    const Range inside = plan.moves[0].axes[axis].cells;
    const size_t count = plan.moves.size();
    const auto mirror = [&](Range border, size_t first_source) {
      for (size_t i = 0; i < count && !border.empty(); ++i) {
        Move image = placed_at(plan.moves[i], axis, border);
        image.from += static_cast<ptrdiff_t>(first_source) * image.axes[axis].from;
        image.axes[axis].from *= -1;
        plan.moves.push_back(std::move(image));
      }
    };
    mirror({0, inside.begin}, inside.begin - repeats_edge);
    mirror({inside.end, output[axis]}, inside.size() - 2 + repeats_edge);
  }
}

// How many of the input's pixels come before an output pixel.
size_t input_pixels_before(size_t pixel, const Shape& input, const Shape& output, const weft_pad& pad) {
  size_t count = 0;
  for (size_t axis = 0; axis + 1 < input.rank; ++axis) {
    const size_t step = output.product(axis + 1, output.rank - 1), index = pixel / step;
    if (index < pad.before[axis]) return count;
    count += std::min(index - pad.before[axis], input[axis]) * input.product(axis + 1, input.rank - 1);
    if (index - pad.before[axis] >= input[axis]) return count;
    pixel %= step;
  }
  return count + pixel;
}

void lower_pad(const NodeView& node, Lowering& lowering) {
  const weft_pad& pad = node.params.pad;
  const Value &input = node.input(0), &output = node.output();
  Move centre = Move::between(input, output, input.shape);
  for (size_t axis = 0; axis < input.shape.rank; ++axis) {
    centre = placed_at(centre, axis, {pad.before[axis], pad.before[axis] + input.shape[axis]});
  }
  Rearrangement plan(output);
  plan.moves = {std::move(centre)};
  if (pad.mode == WEFT_PAD_CONSTANT) {
    plan.fill = encode_pad_value(pad.value, output, lowering.kernels());
    add_constant_borders(plan, output);
  } else {
    add_mirrored_borders(plan, output.shape, pad.mode == WEFT_PAD_SYMMETRIC);
  }
  if (pad.mode == WEFT_PAD_CONSTANT || input.shape.pixels() == output.shape.pixels()) {
    plan.reads = [from = input.shape, to = output.shape, pad](Range pixels) {
      return Range{input_pixels_before(pixels.begin, from, to, pad), input_pixels_before(pixels.end, from, to, pad)};
    };
  }
  lower_rearrangement(std::move(plan), node, lowering);
}

}  // namespace

extern const NodeKind kPadKind = {
    .takes_halves = true, .takes_pixel_strides = true, .check = check_pad, .infer = infer_pad, .lower = lower_pad};

}  // namespace weft
