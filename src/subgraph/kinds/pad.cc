// Padding with a value, or with copies of the input.
#include <algorithm>

#include "operators/elementwise/conversion.h"
#include "subgraph/kinds/elementwise.h"
#include "subgraph/kinds/layout.h"

namespace weft {
namespace {

Status check_pad(const NodeView& node) {
  const weft_pad_mode mode = node.params.pad.mode;
  if (mode < WEFT_PAD_CONSTANT || mode > WEFT_PAD_WRAP) return invalid("the pad mode ", int{mode}, " is unknown");
  if (node.has_input(1) && !same_encoding(node.input(0), node.input(1))) {
    return invalid("the value (", node.input(1).type, ") differs from x (", node.input(0).type,
                   ") in type or quantisation");
  }
  WEFT_TRY(check_index_input(node, 2, "margins"));
  return check_moved(node);
}

// A node's margins as a crop, and then a pad of what is left.
struct Margins {
  weft_slice crop;
  Shape cropped;
  weft_pad pad;
};

Result<Margins> margins_of(const NodeView& node) {
  const Shape& input = node.input(0).shape;
  if (!node.has_input(2)) return Margins{{}, input, node.params.pad};
  WEFT_TRY_LET(given, node.known_integers(2, "margins"));
  if (given.size() != 2 * input.rank) return invalid("there are ", given.size(), " margins for shape ", input);
  Margins margins{{.count = input.rank}, input, {.mode = node.params.pad.mode, .value = node.params.pad.value}};
  for (size_t axis = 0; axis < input.rank; ++axis) {
    const int64_t before = given[axis], after = given[input.rank + axis], size = static_cast<int64_t>(input[axis]);
    if (std::max(before, after) > int64_t{kMaxDimension}) return unsupported("a margin is above ", kMaxDimension);
    const int64_t begin = -std::clamp<int64_t>(before, -size - 1, 0),
                  end = size + std::clamp<int64_t>(after, -size - 1, 0);
    if (begin > end) return invalid("the margins crop more than axis ", axis, " of shape ", input, " has");
    margins.crop.begin[axis] = begin;
    margins.crop.end[axis] = end;
    margins.cropped[axis] = static_cast<size_t>(end - begin);
    margins.pad.before[axis] = static_cast<uint32_t>(std::max<int64_t>(before, 0));
    margins.pad.after[axis] = static_cast<uint32_t>(std::max<int64_t>(after, 0));
  }
  return margins;
}

Status infer_pad(const NodeView& node, std::span<Shape> outputs) {
  WEFT_TRY_LET(margins, margins_of(node));
  const weft_pad& pad = margins.pad;
  const Shape& input = margins.cropped;
  if (node.has_input(1) && node.input(1).shape.elements() != 1) {
    return invalid("the value has shape ", node.input(1).shape, ", but must be one number");
  }
  outputs[0] = input;
  for (size_t axis = 0; axis < kMaxRank; ++axis) {
    const size_t widest = std::max(pad.before[axis], pad.after[axis]);
    if (widest == 0) continue;
    if (axis >= input.rank) return invalid("axis ", axis, " is padded, but the input has shape ", input);
    const uint64_t cells_read = pad.mode == WEFT_PAD_EDGE ? 1 : uint64_t{widest} + (pad.mode == WEFT_PAD_REFLECT);
    if (pad.mode != WEFT_PAD_CONSTANT && cells_read > input[axis]) {
      return invalid("axis ", axis, " of shape ", input, " is too short to mirror or repeat ", widest, " cells");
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
void add_constant_borders(Rearrangement& plan, const TensorInfo& output, size_t value_input) {
  Move slab = Move::between(output, output, output.shape);
  slab.input = value_input;
  for (MoveAxis& axis : slab.axes) axis.from = 0;
  for (size_t axis = 0; axis < slab.axes.size(); ++axis) {
    const Range inside = plan.moves[0].axes[axis].cells;
    for (const Range border : {Range{0, inside.begin}, Range{inside.end, output.shape[axis]}}) {
      if (!border.empty()) plan.moves.push_back(placed_at(slab, axis, border));
    }
    slab = placed_at(slab, axis, inside);
  }
}

// Where the borders of one axis start to read the input, and which way they go on.
struct BorderSources {
  size_t before, after;
  ptrdiff_t direction;
};

BorderSources border_sources(weft_pad_mode mode, Range inside) {
  const size_t last = inside.size() - 1;
  switch (mode) {
    case WEFT_PAD_REFLECT: return {inside.begin, last - 1, -1};
    case WEFT_PAD_SYMMETRIC: return {inside.begin - 1, last, -1};
    case WEFT_PAD_EDGE: return {0, last, 0};
    default: return {inside.size() - inside.begin, 0, 1};
  }
}

// Along each axis in turn, every move so far gets an image on both sides.
void add_copied_borders(Rearrangement& plan, const Shape& output, weft_pad_mode mode) {
  for (size_t axis = 0; axis < output.rank; ++axis) {
    const Range inside = plan.moves[0].axes[axis].cells;
    const BorderSources sources = border_sources(mode, inside);
    const size_t count = plan.moves.size();
    const auto add_images = [&](Range border, size_t first_source) {
      for (size_t i = 0; i < count && !border.empty(); ++i) {
        Move image = placed_at(plan.moves[i], axis, border);
        image.from += static_cast<ptrdiff_t>(first_source) * image.axes[axis].from;
        image.axes[axis].from *= sources.direction;
        plan.moves.push_back(std::move(image));
      }
    };
    add_images({0, inside.begin}, sources.before);
    add_images({inside.end, output[axis]}, sources.after);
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

void lower_given_margins(const NodeView& node, Lowering& lowering) {
  const Margins margins = *margins_of(node);
  const TensorInfo cropped{node.input(0).type, margins.cropped, node.input(0).quantization};
  ValueId x = node.input_id(0);
  if (cropped.shape != node.input(0).shape) {
    x = lower_step(lowering, {.op = WEFT_OP_SLICE, .slice = margins.crop}, {x}, cropped);
  }
  lowering.lower_as({.op = WEFT_OP_PAD, .pad = margins.pad}, {x, node.input_id(1)}, {node.output_id()});
}

void lower_pad(const NodeView& node, Lowering& lowering) {
  if (node.has_input(2)) return lower_given_margins(node, lowering);
  const weft_pad& pad = node.params.pad;
  const Value &input = node.input(0), &output = node.output();
  Move centre = Move::between(input, output, input.shape);
  for (size_t axis = 0; axis < input.shape.rank; ++axis) {
    centre = placed_at(centre, axis, {pad.before[axis], pad.before[axis] + input.shape[axis]});
  }
  Rearrangement plan(output);
  plan.moves = {std::move(centre)};
  if (pad.mode == WEFT_PAD_CONSTANT && node.has_input(1)) {
    add_constant_borders(plan, output, 1);
    return lowering.add(make_rearrangement(std::move(plan), lowering.kernels()), node);
  }
  if (pad.mode == WEFT_PAD_CONSTANT) {
    plan.fill = encode_pad_value(pad.value, output, lowering.kernels());
    add_constant_borders(plan, output, kFillInput);
  } else {
    add_copied_borders(plan, output.shape, pad.mode);
  }
  if (pad.mode == WEFT_PAD_CONSTANT || input.shape.pixels() == output.shape.pixels()) {
    plan.reads = [from = input.shape, to = output.shape, pad](Range pixels) {
      return Range{input_pixels_before(pixels.begin, from, to, pad), input_pixels_before(pixels.end, from, to, pad)};
    };
  }
  lower_rearrangement(std::move(plan), node, lowering);
}

bool permute_pad(const NodeView& node, TransposeMove& move) {
  if (node.has_input(2)) return false;
  for (size_t axis = 0; axis < move.order.rank(); ++axis) {
    move.params.pad.before[move.order[axis]] = node.params.pad.before[axis];
    move.params.pad.after[move.order[axis]] = node.params.pad.after[axis];
  }
  return true;
}

}  // namespace

extern const NodeKind kPadKind = {.inputs = {1, 3},
                                  .takes_halves = true,
                                  .takes_pixel_strides = true,
                                  .check = check_pad,
                                  .infer = infer_pad,
                                  .lower = lower_pad,
                                  .permute = permute_pad};

}  // namespace weft
