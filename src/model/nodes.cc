#include "model/nodes.h"

namespace weft::model {
namespace {

int32_t axis_field(Value x, int64_t axis) { return static_cast<int32_t>(x.axis(axis)); }

// A slice that keeps every axis up to `axis` whole.
weft_slice whole_slice(size_t axis) {
  weft_slice whole{.count = axis + 1};
  std::fill_n(whole.end, whole.count, INT64_MAX);
  return whole;
}

}  // namespace

Value Operand::beside(Value other) const {
  if (!is_number) return value;
  return other.builder().scalar(number, is_half(other.type()) ? WEFT_F32 : other.encoding());
}

Value unary(weft_op op, Value x) { return x.builder().node({.op = op}, {x}); }

Value binary(weft_op op, const Operand& a, const Operand& b) {
  const Value left = a.beside(b.value), right = b.beside(a.value);
  return left.builder().node({.op = op}, {left, right});
}

Value select(Value condition, const Operand& if_true, const Operand& if_false) {
  Builder& builder = condition.builder();
  const bool numbers = if_true.is_number && if_false.is_number;
  const Value first = numbers ? builder.scalar(if_true.number) : if_true.beside(if_false.value);
  return builder.node({.op = WEFT_OP_SELECT}, {condition, first, if_false.beside(first)});
}

Value clamp(Value x, float min, float max) {
  return x.builder().node({.op = WEFT_OP_CLAMP, .bounds = {true, min, max}}, {x});
}

Value cast(Value x, const Encoding& encoding) {
  return x.encoding() == encoding ? x : x.builder().node({.op = WEFT_OP_CAST}, {x}, encoding);
}

Value convert(Value x, const Encoding& encoding) {
  return x.encoding() == encoding ? x : x.builder().node({.op = WEFT_OP_CONVERT}, {x}, encoding);
}

Value reduce(weft_op op, Value x, const Integers& axes, bool keep_dims) {
  if (axes.empty()) return reduce(op, expand_dims(x, {-1}), {-1});
  return x.builder().node({.op = op, .axes = to_list(axes), .keep_dims = keep_dims}, {x});
}

Value matrix_multiply(Value a, Value b, bool transpose_a, bool transpose_b) {
  const weft_node node{.op = WEFT_OP_MATRIX_MULTIPLY, .transpose_a = transpose_a, .transpose_b = transpose_b};
  return a.builder().node(node, {a, b});
}

Value shape_of(Value x) { return x.builder().node({.op = WEFT_OP_SHAPE}, {x}, WEFT_I64); }

Value size_of(Value x, int64_t axis) {
  const int64_t index = axis_field(x, axis);
  return sizes_of(x, index, index + 1);
}

Value sizes_of(Value x, int64_t first, int64_t last) { return slice(shape_of(x), 0, first, last); }

Value count_to(Value count, weft_type type) {
  Builder& builder = count.builder();
  const Value limit = builder.known(cast(count, type));
  return builder.node({.op = WEFT_OP_RANGE}, {builder.scalar(0, type), limit, builder.scalar(1, type)});
}

Value count_to(Builder& builder, int64_t count, weft_type type) {
  return count_to(builder.integers({count}, type), type);
}

Value position_vector(Value x, int64_t axis, weft_type type) { return count_to(size_of(x, axis), type); }

Value positions_along(Value x, int64_t axis, weft_type type) {
  return along_axis(position_vector(x, axis, type), axis_field(x, axis), rank_of(x));
}

Value reshape(Value x, const Integers& dims) {
  return x.builder().node({.op = WEFT_OP_RESHAPE, .dims = to_list(dims)}, {x});
}

Value reshape(Value x, Value dims) {
  if (dims.is_constant()) return reshape(x, dims.integers());
  return x.builder().node({.op = WEFT_OP_RESHAPE}, {x, dims.builder().known(dims)});
}

Value reshape_axes(Value x, int64_t first, int64_t last, const Integers& dims) {
  if (first == last) return reshape_axes(expand_dims(x, {first}), first, first + 1, dims);
  return x.builder().node({.op = WEFT_OP_RESHAPE, .axes = to_list(count_up(first, last)), .dims = to_list(dims)}, {x});
}

Value merge_axes(Value x, int64_t first, int64_t last) {
  if (first == last) return expand_dims(x, {first});
  return last == first + 1 ? x : reshape_axes(x, first, last, {-1});
}

Value squeeze(Value x, const Integers& axes) {
  return axes.empty() ? x : x.builder().node({.op = WEFT_OP_SQUEEZE, .axes = to_list(axes)}, {x});
}

Value expand_dims(Value x, const Integers& axes) {
  return axes.empty() ? x : x.builder().node({.op = WEFT_OP_EXPAND_DIMS, .axes = to_list(axes)}, {x});
}

Value along_axis(Value x, int64_t axis, int64_t rank) { return expand_dims(x, count_up(rank_of(x), rank - axis)); }

Value transpose(Value x, const Integers& order) {
  if (order == count_up(0, rank_of(x))) return x;
  return x.builder().node({.op = WEFT_OP_TRANSPOSE, .axes = to_list(order)}, {x});
}

Value move_axis(Value x, int64_t from, int64_t to) {
  Integers order = count_up(0, rank_of(x));
  order.erase(order.begin() + axis_field(x, from));
  order.insert(order.begin() + axis_field(x, to), axis_field(x, from));
  return transpose(x, order);
}

Value broadcast(Value x, const Integers& dims) {
  return x.builder().node({.op = WEFT_OP_BROADCAST, .dims = to_list(dims)}, {x});
}

Value broadcast(Value x, Value dims) {
  if (dims.is_constant()) return broadcast(x, dims.integers());
  return x.builder().node({.op = WEFT_OP_BROADCAST}, {x, dims.builder().known(dims)});
}

// Each repeated axis gets a new one before it, which is broadcast and then merged with it.
Value tile(Value x, Value repeats) {
  Builder& builder = x.builder();
  const int64_t rank = rank_of(x);
  const Value counts = builder.known(cast(repeats, WEFT_I64));
  if (counts.dims() != Integers{rank}) invalid("its repeats have shape ", counts.shape(), " for ", rank, " axes");
  const auto kept = [&](int64_t axes) { return builder.integers(Integers(axes, -1)); };
  for (int64_t axis = 0; axis < rank; ++axis) {
    const Value count = slice(counts, 0, axis, axis + 1);
    if (count.is_constant() && count.integer() == 1) continue;
    // A broadcast would take -1 for 1, and refuses -2.
    const Value size = select(less(count, 0.0), -2, count);
    const Value dims = concatenate({kept(axis), size, kept(rank - axis)}, 0);
    x = merge_axes(broadcast(expand_dims(x, {axis}), dims), axis, axis + 2);
  }
  return x;
}

Value slice(Value x, int64_t axis, int64_t begin, int64_t end, int64_t stride) {
  const size_t index = x.axis(axis);
  weft_slice part = whole_slice(index);
  part.begin[index] = begin;
  part.end[index] = end;
  part.stride[index] = stride;
  return x.builder().node({.op = WEFT_OP_SLICE, .slice = part}, {x});
}

Value slice(Value x, int64_t axis, Value begin, Value end, int64_t stride) {
  Builder& builder = x.builder();
  const size_t index = x.axis(axis);
  weft_slice part = whole_slice(index);
  part.stride[index] = stride;
  const auto after_whole_axes = [&](int64_t whole, Value position) {
    const Value last = reshape(cast(builder.known(position), WEFT_I64), Integers{1});
    return index == 0 ? last : concatenate({builder.integers(Integers(index, whole)), last}, 0);
  };
  return builder.node({.op = WEFT_OP_SLICE, .slice = part},
                      {x, after_whole_axes(0, begin), after_whole_axes(INT64_MAX, end)});
}

Value first_along(Value x, int64_t axis, Value count) { return slice(x, axis, x.builder().integers({0}), count); }

Value concatenate(const Values& parts, int64_t axis) {
  if (parts.empty()) invalid("there is nothing to join");
  if (parts.size() == 1) return parts[0];
  return parts[0].builder().node({.op = WEFT_OP_CONCATENATE, .axis = axis_field(parts[0], axis)}, parts);
}

Value stack(const Values& parts, int64_t axis) {
  if (parts.empty()) invalid("there is nothing to join");
  const auto index = static_cast<int32_t>(resolve_axis(axis, parts[0].rank() + 1));
  return parts[0].builder().node({.op = WEFT_OP_STACK, .axis = index}, parts);
}

Values split(Value x, int64_t axis, size_t count) { return split(x, axis, count, {}); }

Values split(Value x, int64_t axis, size_t count, Value sizes) {
  Builder& builder = x.builder();
  const std::vector<Encoding> parts(count, x.encoding());
  return builder.nodes({.op = WEFT_OP_SPLIT, .axis = axis_field(x, axis)}, {x, builder.known(sizes)}, parts);
}

Value gather(Value x, Value indices, int64_t axis) {
  return x.builder().node({.op = WEFT_OP_GATHER, .axis = axis_field(x, axis)}, {x, indices});
}

Value reverse_prefixes(Value x, int64_t axis, int64_t batch_axis, Value lengths) {
  if (x.axis(axis) == x.axis(batch_axis)) invalid("its two axes are the same");
  const Value counts = along_axis(flattened(cast(lengths, WEFT_I32)), axis_field(x, batch_axis), rank_of(x));
  const Value steps = positions_along(x, axis, WEFT_I32);
  const Value sources = broadcast(select(less(steps, counts), counts - 1 - steps, steps), shape_of(x));
  return x.builder().node({.op = WEFT_OP_GATHER_ELEMENTS, .axis = axis_field(x, axis)}, {x, sources});
}

Value pad(Value x, const Integers& before, const Integers& after, float value, weft_pad_mode mode) {
  const size_t rank = x.rank();
  if (before.size() != rank || after.size() != rank) invalid("the margins do not fit a tensor of rank ", rank);
  weft_pad margins{.mode = mode, .value = value};
  bool grows = false;
  for (size_t axis = 0; axis < rank; ++axis) {
    for (const int64_t margin : {before[axis], after[axis]}) {
      if (margin > INT32_MAX || margin < -INT32_MAX) refuse("a margin is ", margin);
      grows |= margin > 0;
    }
    if (before[axis] < 0 || after[axis] < 0) {
      const int64_t end = after[axis] < 0 ? after[axis] : INT64_MAX;
      x = slice(x, static_cast<int64_t>(axis), std::max<int64_t>(-before[axis], 0), end);
    }
    margins.before[axis] = static_cast<uint32_t>(std::max<int64_t>(before[axis], 0));
    margins.after[axis] = static_cast<uint32_t>(std::max<int64_t>(after[axis], 0));
  }
  return grows ? x.builder().node({.op = WEFT_OP_PAD, .pad = margins}, {x}) : x;
}

}  // namespace weft::model
