// Operators that rearrange, join, repeat or pad whole tensors. Sizes that follow from shapes are handed on unseen.
#include "onnx/rules/helpers.h"
#include "onnx/rules/rules.h"

namespace weft::onnx {
namespace {

void identity(const Operation& op) { op.finish(op.input(0)); }

// An optional value is supported where it is a plain tensor, or left out.
void has_element(const Operation& op) { op.finish(op.builder().scalar(op.has_input(0), WEFT_BOOL)); }

void shape_rule(const Operation& op) {
  const Value shape = shape_of(op.input(0));
  op.finish(op.has("start") || op.has("end") ? slice(shape, 0, op.integer("start", 0), op.integer("end", INT64_MAX))
                                             : shape);
}

void size_rule(const Operation& op) { op.finish(reduce(WEFT_OP_REDUCE_PRODUCT, shape_of(op.input(0)), {0})); }

// A 0 keeps the input's dimension. Leading ones become axes that are left alone, which the core can reason about.
void reshape_rule(const Operation& op) {
  const Value x = op.input(0), dims = op.builder().known(op.input(1));
  if (dims.rank() != 1) invalid("its shape has rank ", dims.rank(), ", but must be a list");
  if (op.flag("allowzero")) return op.finish(reshape(x, dims));
  if (dims.is_constant()) {
    const Integers sizes = dims.integers();
    const auto zeros = std::ranges::count(sizes, 0);
    if (zeros == 0) return op.finish(reshape(x, dims));
    const bool lead = std::all_of(sizes.begin(), sizes.begin() + zeros, [](int64_t size) { return size == 0; });
    if (lead && zeros < std::min<int64_t>(rank_of(x), std::ssize(sizes))) {
      return op.finish(reshape_axes(x, zeros, rank_of(x), {sizes.begin() + zeros, sizes.end()}));
    }
  }
  op.finish(op.builder().node({.op = WEFT_OP_RESHAPE, .zero_keeps_size = true}, {x, dims}));
}

void flatten_rule(const Operation& op) {
  const Value x = op.input(0);
  const int64_t given = op.integer("axis", 1);
  const int64_t axis = given == rank_of(x) ? given : static_cast<int64_t>(x.axis(given));
  op.finish(merge_axes(merge_axes(x, axis, rank_of(x)), 0, axis));
}

void squeeze_rule(const Operation& op) {
  const Value x = op.input(0), given = op.attribute_or_input("axes", 1);
  const Integers axes = given ? given.integers() : Integers();
  op.finish(axes.empty() ? op.builder().node({.op = WEFT_OP_SQUEEZE}, {x}) : squeeze(x, axes));
}

void unsqueeze_rule(const Operation& op) {
  op.finish(expand_dims(op.input(0), op.attribute_or_input("axes", 1).integers()));
}

void transpose_rule(const Operation& op) {
  Integers order = op.integers("perm");
  if (order.empty()) {
    order = count_up(0, rank_of(op.input(0)));
    std::ranges::reverse(order);
  }
  op.finish(transpose(op.input(0), order));
}

void concat_rule(const Operation& op) { op.finish(concatenate(op.inputs(), op.integer("axis"))); }

void split_rule(const Operation& op) {
  const Value x = op.input(0);
  const int64_t axis = op.integer("axis", 0), count = positive(std::ssize(op.node().outputs), "number of outputs");
  if (op.integer("num_outputs", count) != count) invalid("its num_outputs is not its number of outputs");
  Value sizes = op.attribute_or_input("split", 1);
  if (sizes && sizes.is_constant() && sizes.elements() == 0) sizes = {};
  if (sizes && sizes.elements() > WEFT_MAX_KNOWN_ELEMENTS) sizes = as_constant(sizes);
  if (!sizes && op.has("num_outputs") && x.peek_shape().dims[x.axis(axis)] % count != 0) {
    const int64_t length = x.size(axis), part = (length + count - 1) / count;
    Integers parts(count);
    for (int64_t i = 0; i < count; ++i) parts[i] = std::clamp<int64_t>(length - i * part, 0, part);
    sizes = op.builder().integers(parts);
  }
  op.set_outputs(split(x, axis, count, sizes));
}

// Both sides broadcast, so a 1 in the shape keeps the input's dimension.
void expand_rule(const Operation& op) {
  const Value x = op.input(0), given = op.builder().known(flattened(op.input(1)));
  // A broadcast would take -1 for a size to keep, and refuses -2.
  Value dims = select(equal(given, 1), -1, select(less(given, 0), -2, given));
  if (const int64_t missing = rank_of(x) - given.size(0); missing > 0) {
    dims = concatenate({op.builder().integers(Integers(missing, -1), dims.type()), dims}, 0);
  }
  op.finish(broadcast(x, dims));
}

void tile_rule(const Operation& op) { op.finish(tile(op.input(0), op.input(1))); }

// The axes that a list of parameters speaks of: those that are given, or the first `count`.
Integers listed_axes(Value x, Value given, int64_t count) {
  if (count > rank_of(x)) invalid("it names ", count, " axes of a tensor of rank ", x.rank());
  Integers axes = given ? given.integers() : count_up(0, count);
  if (std::ssize(axes) != count) invalid("it names ", axes.size(), " axes, but has parameters for ", count);
  std::array<bool, WEFT_MAX_RANK> named{};
  for (int64_t& axis : axes) {
    axis = static_cast<int64_t>(x.axis(axis));
    if (std::exchange(named[axis], true)) invalid("it names axis ", axis, " twice");
  }
  return axes;
}

// A known list of `count` entries, with entry i of `values` at axes[i] and `otherwise` elsewhere.
Value spread(Value values, const Integers& axes, int64_t count, int64_t otherwise) {
  Builder& builder = values.builder();
  const Value known = cast(builder.known(values), WEFT_I64);
  if (known.dims() != Integers{std::ssize(axes)}) {
    invalid("a list of shape ", known.shape(), " does not fit ", axes.size(), " axes");
  }
  if (axes == count_up(0, count)) return known;
  Integers sources(count, std::ssize(axes));
  for (size_t i = 0; i < axes.size(); ++i) sources[axes[i]] = static_cast<int64_t>(i);
  return gather(concatenate({known, builder.integers({otherwise})}, 0), builder.integers(sources));
}

void slice_rule(const Operation& op) {
  const Value x = op.input(0), starts = op.attribute_or_input("starts", 1), ends = op.attribute_or_input("ends", 2);
  const Integers axes = listed_axes(x, op.attribute_or_input("axes", 3), starts.size(0));
  if (axes.empty()) return op.finish(x);
  const int64_t count = std::ranges::max(axes) + 1;
  weft_slice part{.count = static_cast<size_t>(count)};
  const Integers steps = op.has_input(4) ? op.input(4).integers() : Integers(axes.size(), 1);
  if (steps.size() != axes.size() || std::ranges::count(steps, 0) != 0) {
    invalid("it needs a step other than 0 for each axis");
  }
  for (size_t i = 0; i < axes.size(); ++i) part.stride[axes[i]] = steps[i];

  Values inputs{x, spread(starts, axes, count, 0), spread(ends, axes, count, INT64_MAX)};
  if (inputs[1].is_constant() && inputs[2].is_constant()) {
    std::ranges::copy(inputs[1].integers(), part.begin);
    std::ranges::copy(inputs[2].integers(), part.end);
    inputs.resize(1);
  }
  op.finish(op.builder().node({.op = WEFT_OP_SLICE, .slice = part}, inputs));
}

void pad_rule(const Operation& op) {
  const Value x = op.input(0), given = op.attribute_or_input("pads", 1);
  const int64_t rank = rank_of(x);
  const auto mode = op.choice<weft_pad_mode>("mode", {{"constant", WEFT_PAD_CONSTANT},
                                                      {"reflect", WEFT_PAD_REFLECT},
                                                      {"edge", WEFT_PAD_EDGE},
                                                      {"wrap", WEFT_PAD_WRAP}});
  Integers places = listed_axes(x, op.optional_input(3), op.has_input(3) ? given.size(0) / 2 : rank);
  for (size_t i = 0, count = places.size(); i < count; ++i) places.push_back(places[i] + rank);
  const Value margins = spread(given, places, 2 * rank, 0);

  Value fill = mode == WEFT_PAD_CONSTANT ? op.optional_input(2) : Value();
  float number = op.real("value", 0);
  if (fill && fill.elements() == 0) fill = {};
  if (fill && fill.is_constant() && (is_float(fill.type()) || fill.real() == 0)) {
    number = std::exchange(fill, {}).real();
  }
  if (fill || !margins.is_constant()) {
    if (fill) fill = as_scalar(is_float(x.type()) ? convert(fill, x.type()) : fill);
    return op.finish(
        op.builder().node({.op = WEFT_OP_PAD, .pad = {.mode = mode, .value = number}}, {x, fill, margins}));
  }
  const Integers all = margins.integers();
  op.finish(pad(x, {all.begin(), all.begin() + rank}, {all.begin() + rank, all.end()}, number, mode));
}

void center_crop_pad(const Operation& op) {
  const Value x = op.input(0);
  const Integers sizes = to_integers(to_shape(op.input(1).integers()));
  const Integers axes =
      listed_axes(x, op.has("axes") ? op.builder().integers(op.integers("axes")) : Value(), std::ssize(sizes));
  Integers before(x.rank()), after(x.rank());
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t growth = sizes[i] - x.size(axes[i]);
    before[axes[i]] = growth / 2;
    after[axes[i]] = growth - growth / 2;
  }
  op.finish(pad(x, before, after));
}

// The core orders channels as [place in the block, channel], which ONNX calls DCR.
void move_blocks(const Operation& op) {
  const uint32_t side = positive(op.integer("blocksize"), "block size");
  const int64_t area = int64_t{side} * side;
  const bool channels_outside = op.choice<bool>("mode", {{"DCR", false}, {"CRD", true}});
  const auto swap_halves = [](Value x, const Integers& halves) {
    return merge_axes(move_axis(reshape_axes(x, 3, 4, halves), 3, 4), 3, 5);
  };
  Value x = channels_last(op.input(0));
  if (channels_outside && op.op() == WEFT_OP_DEPTH_TO_SPACE) x = swap_halves(x, {-1, area});
  x = op.builder().node({.op = op.op(), .block_size = side}, {x});
  if (channels_outside && op.op() == WEFT_OP_SPACE_TO_DEPTH) x = swap_halves(x, {area, -1});
  op.finish(channels_first(x));
}

constexpr Rule kShapeRules[] = {
    {"Identity", identity},
    {"OptionalGetElement", identity},
    {"OptionalHasElement", has_element},
    {"Shape", shape_rule, "start end"},
    {"Size", size_rule},
    {"Reshape", reshape_rule, "allowzero"},
    {"Flatten", flatten_rule, "axis"},
    {"Squeeze", squeeze_rule, "axes"},
    {"Unsqueeze", unsqueeze_rule, "axes"},
    {"Transpose", transpose_rule, "perm"},
    {"Concat", concat_rule, "axis"},
    {"Split", split_rule, "axis num_outputs split"},
    {"Expand", expand_rule},
    {"Tile", tile_rule},
    {"Slice", slice_rule, "axes starts ends"},
    {"Pad", pad_rule, "mode pads value"},
    {"CenterCropPad", center_crop_pad, "axes"},
    {"DepthToSpace", move_blocks, "blocksize mode", WEFT_OP_DEPTH_TO_SPACE},
    {"SpaceToDepth", move_blocks, "blocksize mode", WEFT_OP_SPACE_TO_DEPTH},
};

}  // namespace

std::span<const Rule> shape_rules() { return kShapeRules; }

}  // namespace weft::onnx
