// Operators that pick or replace parts of a tensor by their positions.
#include "tflite/mapping/rules.h"

namespace weft::tflite {
namespace {

size_t vector_length(Site& site, size_t i, const char* what) {
  const weft_shape shape = site.input(i).shape();
  if (shape.rank != 1 || shape.dims[0] > size_t{2} * WEFT_MAX_RANK) invalid("the ", what, " must be a short vector");
  return shape.dims[0];
}

// Converters spell "all of this axis" as the size that they saw. Taken as a number, it would crop a larger input.
bool is_whole_axis(Site& site, size_t axis, int64_t begin, int64_t end) {
  return begin == 0 && declared_size(site.input_tensor(0), site.input(0).rank(), axis) == end;
}

// Weft clips a slice that leaves its input, but SLICE must fail. Where the input's size may well change, a reshape to
// the size asked for sees to that. A size of -1 means the rest of the axis.
Value constant_slice(Site& site, Value x) {
  const Integers begin = site.integers(1, "begin");
  Integers size = site.integers(2, "size");
  weft_slice part{.count = x.rank()};
  Integers unchecked_axes;
  for (size_t i = 0; i < part.count; ++i) {
    const auto axis = static_cast<int64_t>(i);
    if (begin[i] < 0 || size[i] < -1) invalid("a begin or a size is negative");
    if (is_whole_axis(site, i, begin[i], size[i])) size[i] = -1;
    part.begin[i] = begin[i];
    part.end[i] = size[i] == -1 ? INT64_MAX : begin[i] + size[i];
    if (size[i] == -1) continue;
    if (!site.may_pin() || !declared_size(site.input_tensor(0), part.count, i)) {
      unchecked_axes.push_back(axis);
    } else if (part.end[i] > x.size(axis)) {
      invalid("it ends at ", part.end[i], " on axis ", i, ", but the input has ", x.size(axis));
    }
  }
  Value result = site.builder().node({.op = WEFT_OP_SLICE, .slice = part}, {x});
  for (const int64_t axis : unchecked_axes) result = reshape_axes(result, axis, axis + 1, {size[axis]});
  return result;
}

Value computed_slice(Site& site, Value x) {
  const Value begin = cast(site.known(1), WEFT_I64);
  const Value given_size = cast(site.known(2), WEFT_I64);
  const Value size = select(equal(given_size, -1), shape_of(x) - begin, given_size);
  // An empty slice makes the reshape fail, where the node would count a negative begin from the end.
  const Value end = select(less(begin, 0.0), begin, begin + size);
  const Value part = site.builder().node({.op = WEFT_OP_SLICE, .slice = {.count = x.rank()}}, {x, begin, end});
  return reshape(part, select(less(size, 0.0), -2, size));
}

Value with_one_scale(Value x) { return x.encoding().quantization.scales ? to_reals(x) : x; }

void map_slice(Site& site) {
  const Value x = with_one_scale(site.input(0));
  if (vector_length(site, 1, "begin") != x.rank() || vector_length(site, 2, "size") != x.rank()) {
    invalid("it needs a begin and a size for each axis");
  }
  const bool constant = site.input(1).is_constant() && site.input(2).is_constant();
  site.set_output(0, constant ? constant_slice(site, x) : computed_slice(site, x));
}

// One end of a strided slice on one axis: a number, or else a tensor with one element.
struct Limit {
  int64_t number = 0;
  Value computed;

  Value as_known(Builder& builder) const {
    return computed ? cast(builder.known(computed), WEFT_I64) : builder.integers({number});
  }
};

// A strided slice with its masks worked out, into steps that each count axes as the one before left them.
struct SlicePlan {
  std::vector<Limit> begin, end;
  Integers stride;
  std::vector<std::pair<int64_t, Value>> dropped;  // An axis, and the index to gather if the slice has not picked it.
  Integers new_axes;

  void add_axis(const Limit& first, const Limit& last, int64_t step) {
    begin.push_back(first);
    end.push_back(last);
    stride.push_back(step);
  }
  void add_whole_axis() { add_axis({0}, {INT64_MAX}, 1); }

  // A gather takes an index that is only known at run time without planning again.
  void drop_axis(const Limit& index) {
    dropped.emplace_back(std::ssize(stride), index.computed);
    if (index.computed) {
      add_whole_axis();
    } else {
      add_axis(index, {index.number == -1 ? INT64_MAX : index.number + 1}, 1);
    }
  }
};

std::vector<Limit> given_limits(Site& site, size_t i, size_t count) {
  if (vector_length(site, i, "begin and end") != count) invalid("its begin, end and strides differ in length");
  std::vector<Limit> limits;
  if (site.input(i).is_constant()) {
    for (const int64_t number : site.integers(i, "begin and end")) limits.push_back({number});
    return limits;
  }
  // Converters pack constants together with what they compute.
  const Builder::Step* step = site.builder().producer(site.input(i));
  const Values packed = step && step->node.op == WEFT_OP_STACK ? step->inputs : Values();
  for (int64_t k = 0; k < static_cast<int64_t>(count); ++k) {
    if (!packed.empty() && packed[k].is_constant()) {
      limits.push_back({std::clamp<int64_t>(packed[k].integer(), INT32_MIN, INT32_MAX)});
    } else {
      limits.push_back({0, slice(site.indices(i), 0, k, k + 1)});
    }
  }
  return limits;
}

// An end that passes the edge must not be taken to count from the other one.
Limit end_from_offset(Builder& builder, const Limit& first, const Limit& offset) {
  if (!first.computed && !offset.computed) {
    const int64_t last = first.number + offset.number;
    if ((first.number < 0) == (last < 0)) return {last};
    return {first.number < 0 ? INT64_MAX : INT64_MIN};
  }
  const Value begin = first.as_known(builder);
  const Value last = begin + offset.as_known(builder);
  const Value from_back = select(less(last, 0.0), last, INT32_MAX);
  const Value from_front = select(less(last, 0.0), INT32_MIN, last);
  return {0, select(less(begin, 0.0), from_back, from_front)};
}

SlicePlan plan_strided_slice(Site& site) {
  const SliceMasks& masks = site.options().masks;
  const size_t rank = site.input(0).rank();
  const size_t count = vector_length(site, 3, "strides");
  const Integers strides = site.integers(3, "strides");
  const std::vector<Limit> begin = given_limits(site, 1, count);
  const std::vector<Limit> end = given_limits(site, 2, count);
  const auto has = [](int32_t mask, size_t i) { return (mask >> i & 1) != 0; };
  size_t named_axes = 0;
  for (size_t i = 0; i < count; ++i) named_axes += !has(masks.ellipsis | masks.new_axis, i);
  if (named_axes > rank) invalid("it slices ", named_axes, " axes of ", rank);

  SlicePlan plan;
  size_t unnamed_axes = rank - named_axes;
  for (size_t i = 0; i < count; ++i) {
    const auto axis = std::ssize(plan.stride);
    const int64_t stride = strides[i];
    if (has(masks.ellipsis, i)) {
      for (; unnamed_axes > 0; --unnamed_axes) plan.add_whole_axis();
      continue;
    }
    if (has(masks.new_axis, i)) {
      plan.new_axes.push_back(axis - std::ssize(plan.dropped) + std::ssize(plan.new_axes));
      continue;
    }
    if (stride == 0) invalid("a stride is 0");
    const Limit first = has(masks.begin, i) ? Limit{stride > 0 ? 0 : -1} : begin[i];
    if (has(masks.shrink, i)) {
      plan.drop_axis(first);
      continue;
    }
    if (masks.end_is_offset && has(masks.end, i)) refuse("an end that is an offset cannot be masked");
    Limit last = masks.end_is_offset ? end_from_offset(site.builder(), first, end[i]) : end[i];
    const bool whole = !first.computed && !last.computed && is_whole_axis(site, axis, first.number, last.number);
    if (has(masks.end, i) || (whole && stride > 0)) last = {stride > 0 ? INT64_MAX : INT64_MIN};
    plan.add_axis(first, last, stride);
  }
  return plan;
}

// Writes the limits to `field`, or returns them as a known tensor if some are computed.
Value resolve_limits(Builder& builder, const std::vector<Limit>& limits, int64_t* field) {
  if (std::ranges::none_of(limits, [](const Limit& limit) { return static_cast<bool>(limit.computed); })) {
    std::ranges::transform(limits, field, &Limit::number);
    return {};
  }
  Values parts;
  for (const Limit& limit : limits) parts.push_back(limit.as_known(builder));
  return model::concatenate(parts, 0);
}

void map_strided_slice(Site& site) {
  Builder& builder = site.builder();
  const SlicePlan plan = plan_strided_slice(site);
  weft_node node{.op = WEFT_OP_SLICE, .slice = {.count = plan.stride.size()}};
  std::ranges::copy(plan.stride, node.slice.stride);
  const Value begin = resolve_limits(builder, plan.begin, node.slice.begin);
  const Value end = resolve_limits(builder, plan.end, node.slice.end);
  Value x = builder.node(node, {with_one_scale(site.input(0)), begin, end});
  Integers dropped_axes;
  for (const auto& [axis, index] : plan.dropped) {
    dropped_axes.push_back(axis);
    if (!index) continue;
    x = builder.node({.op = WEFT_OP_GATHER, .axis = static_cast<int32_t>(axis), .negative_indices = true}, {x, index});
  }
  x = squeeze(x, dropped_axes);
  site.set_output(0, plan.new_axes.empty() ? x : expand_dims(x, plan.new_axes));
}

void map_reverse(Site& site) {
  const Value x = site.input(0);
  weft_slice reversed{.count = x.rank()};
  std::ranges::fill(reversed.end, INT64_MAX);
  for (const int64_t given : site.integers(1, "axes")) {
    const size_t axis = x.axis(given);
    reversed.begin[axis] = -1;
    reversed.stride[axis] = -1;
    reversed.end[axis] = INT64_MIN;
  }
  site.finish({.op = WEFT_OP_SLICE, .slice = reversed}, {x});
}

void map_reverse_sequence(Site& site) {
  const Options& options = site.options();
  site.set_output(0, reverse_prefixes(site.input(0), options.axis, options.batch_axis, site.indices(1)));
}

// TFLite moves an update that would stick out back inside.
void map_update_slice(Site& site) {
  const Value x = site.input(0);
  const Value update = convert(site.input(1), x.encoding());
  const Value start = site.indices(2);
  const Value last_start = cast(shape_of(x) - shape_of(update), start.type());
  site.finish({.op = WEFT_OP_UPDATE_SLICE}, {x, update, maximum(minimum(start, last_start), 0.0)});
}

// A table stays in its own type, and only the rows that are picked become floats.
void finish_gather(Site& site, const weft_node& node, Value table, Value indices) {
  const Encoding result = site.output_encoding();
  const Value stored = stored_form(table);
  if (model::is_float(result.type) && (has_scale(stored.encoding()) || model::is_float(stored.type()))) {
    site.set_output(0, site.builder().node(node, {stored, indices}, result));
  } else {
    site.finish(node, {table, indices});
  }
}

void map_gather(Site& site) {
  const Value indices = site.indices(1);
  int64_t batch_dims = site.options().batch_dims;
  if (batch_dims < 0) batch_dims += rank_of(indices);
  const weft_node node{
      .op = WEFT_OP_GATHER, .axis = site.options().axis, .batch_dims = static_cast<uint32_t>(batch_dims)};
  finish_gather(site, node, site.input(0), indices);
}

void map_gather_nd(Site& site) { site.finish({.op = WEFT_OP_GATHER_ND}, {site.input(0), site.indices(1)}); }

void map_embedding_lookup(Site& site) {
  const Value table = model::is_float(site.output_encoding().type) ? site.weights_for_floats(1) : site.input(1);
  finish_gather(site, {.op = WEFT_OP_GATHER}, table, site.indices(0));
}

void map_one_hot(Site& site) {
  const Value indices = site.indices(0);
  const int64_t rank = rank_of(indices);
  const int64_t axis = site.options().axis == -1 ? rank : site.options().axis;
  if (axis < 0 || axis > rank) invalid("the axis is ", axis);
  const Value classes = along_axis(count_to(site.known(1), indices.type()), axis, rank + 1);
  const Value hot = equal(expand_dims(indices, {axis}), classes);
  site.finish({.op = WEFT_OP_SELECT}, {hot, as_scalar(site.input(2)), as_scalar(site.input(3))});
}

// For MATRIX_DIAG, whose input is the diagonal, and MATRIX_SET_DIAG, whose second input is.
void map_diagonal(Site& site) {
  const bool from_zeros = site.source().code == Builtin::MATRIX_DIAG;
  const Value diagonal = site.input(from_zeros ? 0 : 1);
  const Value rest = from_zeros ? site.builder().scalar(0, diagonal.encoding()) : site.input(0);
  const int64_t rows = from_zeros ? diagonal.size(-1) : rest.size(-2);
  const int64_t columns = from_zeros ? rows : rest.size(-1);
  if (diagonal.size(-1) != std::min(rows, columns)) invalid("the diagonal does not fit the matrices");
  const auto positions = [&](int64_t count) { return count_to(site.builder(), count, WEFT_I32); };
  const Value on_diagonal = equal(expand_dims(positions(rows), {1}), positions(columns));
  site.finish({.op = WEFT_OP_SELECT}, {on_diagonal, expand_dims(diagonal, {rows <= columns ? -1 : -2}), rest});
}

constexpr Rule kIndexingRules[] = {
    {Builtin::SLICE, 8, map_slice},
    {Builtin::STRIDED_SLICE, 8, map_strided_slice},
    {Builtin::REVERSE_V2, 4, map_reverse},
    {Builtin::DYNAMIC_UPDATE_SLICE, 6, map_update_slice},
    {Builtin::GATHER, 8, map_gather},
    {Builtin::GATHER_ND, 6, map_gather_nd},
    {Builtin::EMBEDDING_LOOKUP, 6, map_embedding_lookup},
    {Builtin::ONE_HOT, 1, map_one_hot},
    {Builtin::REVERSE_SEQUENCE, 1, map_reverse_sequence},
    {Builtin::MATRIX_DIAG, 1, map_diagonal},
    {Builtin::MATRIX_SET_DIAG, 1, map_diagonal},
};

}  // namespace

std::span<const Rule> indexing_rules() { return kIndexingRules; }

}  // namespace weft::tflite
