// Operators that pick or place elements by index or by condition.
#include <bit>
#include <cmath>

#include "onnx/rules/helpers.h"
#include "onnx/rules/rules.h"

namespace weft::onnx {
namespace {

int32_t axis_of(const Operation& op, int64_t fallback) {
  return static_cast<int32_t>(op.input(0).axis(op.integer("axis", fallback)));
}

void gather_rule(const Operation& op) {
  const Value x = op.input(0), indices = op.input(1);
  const int32_t axis = axis_of(op, 0);
  // One fixed index is a slice, which is often a view. The squeeze refuses one that is out of range.
  if (!x.is_known() && !x.is_constant() && indices.is_constant() && indices.rank() == 0) {
    const int64_t index = std::clamp<int64_t>(indices.integer(), INT32_MIN, INT32_MAX);
    return op.finish(squeeze(slice(x, axis, index, index == -1 ? INT64_MAX : index + 1), {axis}));
  }
  op.finish(op.builder().node({.op = WEFT_OP_GATHER, .axis = axis, .negative_indices = true}, {x, indices}));
}

void gather_elements_rule(const Operation& op) { op.finish(gather_elements(op.input(0), op.input(1), axis_of(op, 0))); }

void gather_nd_rule(const Operation& op) {
  const int64_t batch_dims = op.integer("batch_dims", 0);
  if (batch_dims < 0 || batch_dims > WEFT_MAX_RANK) invalid("its batch_dims is ", batch_dims);
  const weft_node node{
      .op = WEFT_OP_GATHER_ND, .batch_dims = static_cast<uint32_t>(batch_dims), .negative_indices = true};
  op.finish(op.builder().node(node, {op.input(0), op.input(1)}));
}

// A 16-bit float and the fp32 that stands for one must agree before one is written into the other.
Value stored_like(Value update, Value x) { return is_float(x.type()) ? convert(update, x.type()) : update; }

void scatter_rule(const Operation& op) {
  const Value x = op.input(0), indices = op.input(1), updates = stored_like(op.input(2), x);
  const bool averages = op.text("reduction", "") == "mean";
  weft_node node{.op = op.op(), .axis = op.op() == WEFT_OP_SCATTER_ND ? 0 : axis_of(op, 0), .negative_indices = true};
  node.combine = op.choice<weft_combine>("reduction", {{"none", WEFT_COMBINE_REPLACE},
                                                       {"add", WEFT_COMBINE_ADD},
                                                       {"mean", WEFT_COMBINE_ADD},
                                                       {"mul", WEFT_COMBINE_MULTIPLY},
                                                       {"min", WEFT_COMBINE_MINIMUM},
                                                       {"max", WEFT_COMBINE_MAXIMUM}});
  if (!averages) return op.finish(op.builder().node(node, {x, indices, updates}));

  const weft_type wide = is_float(x.type()) ? WEFT_F32 : WEFT_I64;
  const auto ones_like = [&](Value like) { return broadcast(op.builder().scalar(1, wide), shape_of(like)); };
  const Value sums = op.builder().node(node, {cast(x, wide), indices, cast(updates, wide)});
  const Value counts = op.builder().node(node, {ones_like(x), indices, ones_like(updates)});
  op.finish(wide == WEFT_F32 ? sums / counts : cast(binary(WEFT_OP_FLOOR_DIVIDE, sums, counts), x.type()));
}

void tensor_scatter(const Operation& op) {
  Builder& builder = op.builder();
  const Value cache = op.input(0), update = stored_like(op.input(1), cache);
  const int32_t axis = axis_of(op, -2);
  const int64_t rank = rank_of(cache);
  if (axis == 0) invalid("its axis is that of the batch");
  const bool circular = op.choice<bool>("mode", {{"linear", false}, {"circular", true}});
  const Value starts = op.has_input(2) ? op.input(2) : builder.integers({0});
  // This node can work in place.
  if (!circular && starts.peek_shape().dims[starts.axis(0)] == 1) {
    const Value start =
        concatenate({builder.integers(Integers(axis)), starts, builder.integers(Integers(rank - 1 - axis))}, 0);
    return op.finish(builder.node({.op = WEFT_OP_UPDATE_SLICE}, {cache, update, start}));
  }
  Value positions = along_axis(starts, 0, rank) + positions_along(update, axis);
  if (circular) positions = binary(WEFT_OP_FLOOR_MODULO, positions, size_of(cache, axis));
  op.finish(builder.node({.op = WEFT_OP_SCATTER_ELEMENTS, .axis = axis},
                         {cache, broadcast(positions, shape_of(update)), update}));
}

void one_hot(const Operation& op) {
  const Value depth = as_scalar(cast(op.input(1), WEFT_I64)), values = op.input(2);
  const auto axis = static_cast<int64_t>(resolve_axis(op.integer("axis", -1), op.input(0).rank() + 1));
  Value indices = expand_dims(cast(op.input(0), WEFT_I64), {axis});
  if (op.version() >= 11) indices = select(less(indices, 0), indices + depth, indices);
  const Value hot = equal(indices, along_axis(count_to(depth), axis, rank_of(indices)));
  const Values off_and_on = split(values, 0, 2);
  op.finish(select(hot, off_and_on[1], off_and_on[0]));
}

void triangle(const Operation& op) {
  const Value x = op.input(0), diagonal = op.has_input(1) ? as_scalar(op.input(1)) : op.builder().scalar(0, WEFT_I64);
  const Value offsets = positions_along(x, -1) - positions_along(x, -2);
  op.finish(select(op.flag("upper", true) ? greater_equal(offsets, diagonal) : less_equal(offsets, diagonal), x, 0));
}

void reverse_sequence(const Operation& op) {
  const Value x = op.input(0);
  const int64_t time_axis = op.integer("time_axis", 0), batch_axis = op.integer("batch_axis", 1);
  if (x.axis(time_axis) + x.axis(batch_axis) != 1) invalid("its time and batch axes must be the first two");
  op.finish(reverse_prefixes(x, time_axis, batch_axis, op.input(1)));
}

// ---- Shapes that depend on data

// Coordinates as rows, padded, and their count.
Values find_nonzero(Value x) { return x.builder().nodes({.op = WEFT_OP_NONZERO}, {x}, {WEFT_I64, WEFT_I32}); }

void nonzero(const Operation& op) { op.set_outputs(find_nonzero(op.input(0))); }
void trim_nonzero(const Operation& op) { op.finish(move_axis(first_along(op.input(0), 0, op.input(1)), 0, 1)); }

void compress(const Operation& op) {
  const Value x = op.has("axis") ? op.input(0) : flattened(op.input(0));
  const Values found = find_nonzero(op.input(1));
  op.set_outputs({gather(x, squeeze(found[0], {1}), op.integer("axis", 0)), found[1]});
}

void trim_compressed(const Operation& op) { op.finish(first_along(op.input(0), op.integer("axis", 0), op.input(1))); }

// Integers that sort as the elements do, with every NaN last.
Integers sort_keys(Value x) {
  if (!is_float(x.type())) return x.integers();
  Integers keys;
  for (const float element : x.reals()) {
    const int64_t size = std::isnan(element) ? INT32_MAX : std::bit_cast<int32_t>(std::fabs(element));
    keys.push_back(element < 0 ? -size : size);
  }
  return keys;
}

void unique(const Operation& op) {
  const Value x = op.has("axis") ? op.input(0) : flattened(op.input(0));
  const int64_t axis = op.integer("axis", 0), count = x.size(axis);
  const Integers keys = sort_keys(move_axis(x, axis, 0));
  if (keys.empty() && count != 0) refuse("the slices that it compares are empty");
  const int64_t width = count == 0 ? 0 : std::ssize(keys) / count;
  const auto comes_before = [&](int64_t a, int64_t b) {
    return std::ranges::lexicographical_compare(std::span(keys).subspan(a * width, width),
                                                std::span(keys).subspan(b * width, width));
  };
  // For the first of each set of equal slices, all of them.
  std::map<int64_t, Integers, decltype(comes_before)> equals(comes_before);
  for (int64_t i = 0; i < count; ++i) equals[i].push_back(i);
  Integers firsts;
  for (const auto& [first, members] : equals) firsts.push_back(first);
  if (!op.flag("sorted", true)) std::ranges::sort(firsts);

  Integers inverse(count), counts;
  for (const int64_t first : firsts) {
    for (const int64_t member : equals[first]) inverse[member] = std::ssize(counts);
    counts.push_back(std::ssize(equals[first]));
  }
  Builder& builder = op.builder();
  const Value positions = builder.integers(firsts);
  op.set_outputs({gather(x, positions, axis), positions, builder.integers(inverse), builder.integers(counts)});
}

constexpr Rule kIndexingRules[] = {
    {"Gather", gather_rule, "axis"},
    {"GatherElements", gather_elements_rule, "axis"},
    {"GatherND", gather_nd_rule, "batch_dims"},
    {"Scatter", scatter_rule, "axis", WEFT_OP_SCATTER_ELEMENTS},
    {"ScatterElements", scatter_rule, "axis reduction", WEFT_OP_SCATTER_ELEMENTS},
    {"ScatterND", scatter_rule, "reduction", WEFT_OP_SCATTER_ND},
    {"TensorScatter", tensor_scatter, "axis mode"},
    {"OneHot", one_hot, "axis"},
    {"Trilu", triangle, "upper"},
    {"ReverseSequence", reverse_sequence, "batch_axis time_axis"},
    {.name = "NonZero", .translate = nonzero, .trim = trim_nonzero},
    {.name = "Compress", .translate = compress, .attributes = "axis", .trim = trim_compressed},
    {"Unique", unique, "axis sorted"},
};

}  // namespace

std::span<const Rule> indexing_rules() { return kIndexingRules; }

}  // namespace weft::onnx
