// Operators that pick or replace parts of a tensor.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "tflite/mapping/rules.h"

namespace weft::tflite {
namespace {

constexpr int64_t kMaxOneHotDepth = 1 << 20;

size_t vector_length(Site& site, size_t i, const char* what) {
  const weft_shape shape = site.shape(i);
  if (shape.rank != 1 || shape.dims[0] > size_t{2} * WEFT_MAX_RANK) refuse("the ", what, " must be a short vector");
  return shape.dims[0];
}

// Converters spell "all of this axis" as the size that they saw. Taken as a number, it would crop a larger input.
bool is_whole_axis(Site& site, size_t axis, int64_t begin, int64_t end) {
  return begin == 0 && declared_size(site.input_tensor(0), site.rank(0), axis) == end;
}

// Weft clips a slice that leaves its input, but SLICE must fail. A reshape to the size asked for sees to that.
void finish_exact_slice(Site& site, weft_node node, Ids inputs, const Integers& sizes) {
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis] < 0) continue;
    inputs = {site.step(node, inputs)};
    node = {.op = WEFT_OP_RESHAPE, .axes = axis_run(axis, axis + 1), .dims = {1, {sizes[axis]}}};
  }
  site.finish(node, inputs);
}

void map_slice(Site& site) {
  weft_slice slice{.count = site.rank(0)};
  if (vector_length(site, 1, "begin") != slice.count || vector_length(site, 2, "size") != slice.count) {
    refuse("it needs a begin and a size for each axis");
  }
  // A size of -1 means the rest of the axis.
  if (site.input_tensor(1).constant && site.input_tensor(2).constant) {
    const Integers begin = site.integers(1, "begin");
    Integers size = site.integers(2, "size");
    for (size_t i = 0; i < slice.count; ++i) {
      if (begin[i] < 0 || size[i] < -1) refuse("a begin or a size is negative");
      if (is_whole_axis(site, i, begin[i], size[i])) size[i] = -1;
      slice.begin[i] = begin[i];
      slice.end[i] = size[i] == -1 ? INT64_MAX : begin[i] + size[i];
    }
    finish_exact_slice(site, {.op = WEFT_OP_SLICE, .slice = slice}, {site.input(0)}, size);
    return;
  }
  const weft_id begin = site.input(1), size = site.input(2);
  const weft_type type = site.type_of(size);
  const weft_id open = site.step({.op = WEFT_OP_LESS}, {size, site.zero({.type = type})}, WEFT_BOOL);
  const Ids choice = {open, site.integer_vector(type, {INT64_MAX}), site.step({.op = WEFT_OP_ADD}, {begin, size})};
  site.finish({.op = WEFT_OP_SLICE, .slice = slice},
              {site.input(0), begin, site.step({.op = WEFT_OP_SELECT}, choice, type)});
}

// One end of a strided slice on each input axis; empty where it comes from a tensor that is computed.
using Limits = std::vector<std::optional<int64_t>>;

// A strided slice with its masks worked into a slice, a squeeze and an expansion.
struct SlicePlan {
  Limits begin, end;
  Integers stride, dropped_axes, new_axes;

  void add_axis(std::optional<int64_t> first, std::optional<int64_t> last, int64_t step) {
    begin.push_back(first);
    end.push_back(last);
    stride.push_back(step);
  }
};

Limits given_limits(Site& site, size_t i, size_t count) {
  if (vector_length(site, i, "begin and end") != count) refuse("its begin, end and strides differ in length");
  if (!site.input_tensor(i).constant) return Limits(count);
  const Integers values = site.integers(i, "begin and end");
  return {values.begin(), values.end()};
}

SlicePlan plan_strided_slice(Site& site) {
  const SliceMasks& masks = site.options().masks;
  const size_t count = vector_length(site, 3, "strides");
  const Integers strides = site.integers(3, "strides");
  const Limits begin = given_limits(site, 1, count), end = given_limits(site, 2, count);
  const auto has = [](int32_t mask, size_t i) { return (mask >> i & 1) != 0; };
  size_t named_axes = 0;
  for (size_t i = 0; i < count; ++i) named_axes += !has(masks.ellipsis | masks.new_axis, i);
  if (named_axes > site.rank(0)) refuse("it slices ", named_axes, " axes of ", site.rank(0));

  SlicePlan plan;
  size_t unnamed_axes = site.rank(0) - named_axes;
  for (size_t i = 0; i < count; ++i) {
    const auto axis = std::ssize(plan.stride);
    const int64_t stride = strides[i];
    if (has(masks.ellipsis, i)) {
      for (; unnamed_axes > 0; --unnamed_axes) plan.add_axis(0, INT64_MAX, 1);
      continue;
    }
    if (has(masks.new_axis, i)) {
      plan.new_axes.push_back(axis - std::ssize(plan.dropped_axes) + std::ssize(plan.new_axes));
      continue;
    }
    if (stride == 0) refuse("a stride is 0");
    const std::optional<int64_t> first = has(masks.begin, i) ? stride > 0 ? 0 : -1 : begin[i];
    std::optional<int64_t> last = end[i];
    if (has(masks.shrink, i)) {
      if (!first) refuse("the index on a dropped axis must be constant");
      plan.dropped_axes.push_back(axis);
      plan.add_axis(first, *first == -1 ? INT64_MAX : *first + 1, 1);
      continue;
    }
    if (masks.end_is_offset) {
      if (!first || !last || has(masks.end, i)) refuse("an end that is an offset needs constant, unmasked limits");
      last = *first + *last;
      // An end that passes the edge must not be taken to count from the other one.
      if ((*first < 0) != (*last < 0)) last = *first < 0 ? INT64_MAX : INT64_MIN;
    }
    if (first && last && stride > 0 && is_whole_axis(site, axis, *first, *last)) last = INT64_MAX;
    if (has(masks.end, i)) last = stride > 0 ? INT64_MAX : INT64_MIN;
    plan.add_axis(first, last, stride);
  }
  return plan;
}

// Writes fixed limits to `field`. If some are computed, returns input `i` with the fixed ones laid over it.
weft_id resolve_limits(Site& site, size_t i, const Limits& limits, int64_t* field) {
  std::vector<uint8_t> fixed(limits.size());
  for (size_t axis = 0; axis < limits.size(); ++axis) {
    fixed[axis] = limits[axis].has_value();
    field[axis] = limits[axis].value_or(0);
  }
  if (std::ranges::count(fixed, 0) == 0) return WEFT_NO_ID;
  if (site.options().masks.ellipsis || site.options().masks.new_axis) {
    refuse("with an ellipsis or a new axis, the begin and end must be constant");
  }
  const weft_id computed = site.input(i);
  const weft_type type = site.type_of(computed);
  const weft_id mask = site.constant<uint8_t>(WEFT_BOOL, {1, {fixed.size()}}, fixed);
  const weft_id values = site.integer_vector(type, {field, field + limits.size()});
  return site.step({.op = WEFT_OP_SELECT}, {mask, values, computed}, type);
}

void map_strided_slice(Site& site) {
  const SlicePlan plan = plan_strided_slice(site);
  weft_node node{.op = WEFT_OP_SLICE, .slice = {.count = plan.stride.size()}};
  std::ranges::copy(plan.stride, node.slice.stride);
  Ids inputs = {site.input(0), resolve_limits(site, 1, plan.begin, node.slice.begin),
                resolve_limits(site, 2, plan.end, node.slice.end)};
  const auto then = [&](weft_op op, const Integers& axes) {
    if (axes.empty()) return;
    inputs = {site.step(node, inputs)};
    node = {.op = op, .axes = to_list(axes)};
  };
  then(WEFT_OP_SQUEEZE, plan.dropped_axes);
  then(WEFT_OP_EXPAND_DIMS, plan.new_axes);
  site.finish(node, inputs);
}

void map_reverse(Site& site) {
  const auto rank = static_cast<int64_t>(site.rank(0));
  weft_slice slice{.count = site.rank(0)};
  std::ranges::fill(slice.end, INT64_MAX);
  for (int64_t axis : site.integers(1, "axes")) {
    if (axis < -rank || axis >= rank) refuse("the axis ", axis, " is outside rank ", rank);
    axis += axis < 0 ? rank : 0;
    slice.begin[axis] = slice.stride[axis] = -1;
    slice.end[axis] = INT64_MIN;
  }
  site.finish({.op = WEFT_OP_SLICE, .slice = slice}, {site.input(0)});
}

// TFLite moves an update that would stick out back inside.
void map_update_slice(Site& site) {
  const weft_id x = site.input(0), update = site.input(1);
  weft_id start = site.input(2);
  const weft_type type = site.type_of(start);
  const Ids shapes = {site.step({.op = WEFT_OP_SHAPE}, {x}, type), site.step({.op = WEFT_OP_SHAPE}, {update}, type)};
  start = site.step({.op = WEFT_OP_MINIMUM}, {start, site.step({.op = WEFT_OP_SUBTRACT}, shapes)});
  start = site.step({.op = WEFT_OP_MAXIMUM}, {start, site.zero({.type = type})});
  site.finish({.op = WEFT_OP_UPDATE_SLICE}, {x, update, start});
}

void map_gather(Site& site) {
  int64_t batch_dims = site.options().batch_dims;
  if (batch_dims < 0) batch_dims += static_cast<int64_t>(site.rank(1));
  site.finish({.op = WEFT_OP_GATHER, .axis = site.options().axis, .batch_dims = static_cast<uint32_t>(batch_dims)},
              {site.input(0), site.input(1)});
}

void map_embedding_lookup(Site& site) {
  const Tensor& stored = site.input_tensor(1);
  const weft_id indices = site.input(0);
  weft_id table = site.input(1);
  if (stored.type == site.output_tensor().type) {
    site.finish({.op = WEFT_OP_GATHER}, {table, indices});
  } else if (stored.type == Type::INT8 && stored.scales.values.size() == 1) {
    site.finish({.op = WEFT_OP_CONVERT}, {site.step({.op = WEFT_OP_GATHER}, {table, indices})});
  } else {
    if (stored.type == Type::UINT8) refuse("a table of type UINT8 cannot give floats");
    // Only a constant can have 4 bits or several scales, so the whole table is expanded.
    table = site.step({.op = WEFT_OP_CONVERT}, {table}, WEFT_F32);
    site.finish({.op = WEFT_OP_GATHER}, {table, indices});
  }
}

void map_one_hot(Site& site) {
  const int64_t depth = site.integer(1, "depth"), rank = static_cast<int64_t>(site.rank(0));
  const int64_t axis = site.options().axis == -1 ? rank : site.options().axis;
  if (depth < 0 || depth > kMaxOneHotDepth) refuse("the depth is ", depth);
  const weft_id indices = site.step({.op = WEFT_OP_EXPAND_DIMS, .axes = {1, {axis}}}, {site.input(0)});
  if (axis < 0) refuse("the axis is ", axis);
  Integers classes(depth), dims(rank + 1 - axis, 1);
  std::iota(classes.begin(), classes.end(), 0);
  dims[0] = depth;
  const weft_id along_axis =
      site.step({.op = WEFT_OP_RESHAPE, .dims = to_list(dims)}, {site.integer_vector(site.type_of(indices), classes)});
  const weft_id hot = site.step({.op = WEFT_OP_EQUAL}, {indices, along_axis}, WEFT_BOOL);
  const auto scalar = [&](size_t i) { return site.step({.op = WEFT_OP_RESHAPE}, {site.input(i)}); };
  site.finish({.op = WEFT_OP_SELECT}, {hot, scalar(2), scalar(3)});
}

void map_suppression(Site& site) {
  const float overlap = site.real(3, "overlap threshold");
  if (!(overlap > 0)) refuse("the overlap threshold must be positive");
  // TFLite also drops a box whose overlap equals the threshold.
  const weft_suppression suppression{.max_boxes = positive(site.integer(2, "number of boxes"), "number of boxes"),
                                     .iou_threshold = std::nextafter(overlap, 0.0F),
                                     .has_score_threshold = true,
                                     .score_threshold = site.real(4, "score threshold")};
  site.finish({.op = WEFT_OP_NON_MAX_SUPPRESSION, .suppression = suppression}, {site.input(0), site.input(1)});
}

constexpr Rule kIndexingRules[] = {
    {Builtin::SLICE, 8, map_slice},
    {Builtin::STRIDED_SLICE, 8, map_strided_slice},
    {Builtin::REVERSE_V2, 4, map_reverse},
    {Builtin::DYNAMIC_UPDATE_SLICE, 6, map_update_slice},
    {Builtin::GATHER, 8, map_gather},
    {Builtin::GATHER_ND, 6, map_directly, WEFT_OP_GATHER_ND},
    {Builtin::EMBEDDING_LOOKUP, 6, map_embedding_lookup},
    {Builtin::ONE_HOT, 1, map_one_hot},
    {Builtin::NON_MAX_SUPPRESSION_V4, 1, map_suppression},
};

}  // namespace

std::span<const Rule> indexing_rules() { return kIndexingRules; }

}  // namespace weft::tflite
