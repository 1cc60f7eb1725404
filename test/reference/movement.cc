#include <algorithm>
#include <functional>

#include "reference/reference.h"

namespace weft::test {
namespace {

void copy_element(const Tensor& from, size_t i, Tensor& to, size_t j) {
  const size_t size = to.element_bytes();
  for (size_t k = 0; k < size; ++k) to.bytes.at(j * size + k) = from.bytes.at(i * size + k);
}

// Gives `y` this shape, and each of its elements from the index of `x` that `source` names.
void pick_elements(const Tensor& x, Tensor& y, const Dims& dims, const std::function<Dims(Dims)>& source) {
  y.resize(dims);
  for (size_t i = 0, size = y.size(); i < size; ++i) copy_element(x, x.offset(source(y.index(i))), y, i);
}

Dims dims_between(const Dims& dims, size_t first, size_t last) { return {dims.data() + first, dims.data() + last}; }

Dims joined_dims(std::initializer_list<Dims> parts) {
  Dims all;
  for (const Dims& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

// Dims with the one at `axis` taken out, or with one put in there.
Dims without_dim(const Dims& dims, size_t axis) {
  return joined_dims({dims_between(dims, 0, axis), dims_between(dims, axis + 1, dims.size())});
}
Dims with_dim(const Dims& dims, size_t axis, size_t value) {
  return joined_dims({dims_between(dims, 0, axis), {value}, dims_between(dims, axis, dims.size())});
}

std::vector<int64_t> given_or_field(const Evaluation& e, size_t input, const int64_t* field, size_t count) {
  if (!e.has_input(input)) return {field, field + count};
  std::vector<int64_t> values(e.input(input).size());
  for (size_t i = 0; i < values.size(); ++i) values[i] = e.input(input).code(i);
  return values;
}

void transpose_reference(const Evaluation& e) {
  const Tensor& x = e.input(0);
  const auto source_axis = [&](size_t i) { return positive_axis(e.node.axes.values[i], x.dims.size()); };
  Dims dims = x.dims;
  for (size_t i = 0; i < dims.size(); ++i) dims[i] = x.dims[source_axis(i)];
  pick_elements(x, e.output(), dims, [&](const Dims& at) {
    Dims from(at.size());
    for (size_t i = 0; i < at.size(); ++i) from[source_axis(i)] = at[i];
    return from;
  });
}

void blocks_reference(const Evaluation& e) {
  const Dims& d = e.input(0).dims;
  const size_t b = e.node.block_size;
  if (e.node.op == WEFT_OP_DEPTH_TO_SPACE) {
    const size_t c = d[3] / b / b;
    pick_elements(e.input(0), e.output(), {d[0], d[1] * b, d[2] * b, c}, [&](const Dims& at) {
      return Dims{at[0], at[1] / b, at[2] / b, (at[1] % b * b + at[2] % b) * c + at[3]};
    });
  } else {
    pick_elements(e.input(0), e.output(), {d[0], d[1] / b, d[2] / b, d[3] * b * b}, [&](const Dims& at) {
      return Dims{at[0], at[1] * b + at[3] / d[3] / b, at[2] * b + at[3] / d[3] % b, at[3] % d[3]};
    });
  }
}

void shuffle_reference(const Evaluation& e) {
  const Tensor& x = e.input(0);
  const size_t groups = std::max(e.node.groups, 1U);
  pick_elements(x, e.output(), x.dims, [&](Dims at) {
    if (!at.empty()) at.back() = at.back() % groups * (x.dims.back() / groups) + at.back() / groups;
    return at;
  });
}

void slice_reference(const Evaluation& e) {
  const Tensor& x = e.input(0);
  const weft_slice& slice = e.node.slice;
  const auto begins = given_or_field(e, 1, slice.begin, slice.count),
             ends = given_or_field(e, 2, slice.end, slice.count);
  std::vector<Dims> picked(x.dims.size());
  Dims dims;
  for (size_t a = 0; a < x.dims.size(); ++a) {
    const auto size = static_cast<int64_t>(x.dims[a]);
    const bool sliced = a < begins.size();
    const int64_t stride = sliced && slice.stride[a] ? slice.stride[a] : 1;
    const int64_t begin = sliced ? begins[a] + (begins[a] < 0 ? size : 0) : 0;
    const int64_t end = sliced ? ends[a] + (ends[a] < 0 ? size : 0) : size;
    for (int64_t k = 0; k < size; ++k) {
      const int64_t i = stride > 0 ? k : size - 1 - k;
      if (stride > 0 ? i < begin || i >= end : i > begin || i <= end) continue;
      if (picked[a].empty() || i - static_cast<int64_t>(picked[a].back()) == stride) picked[a].push_back(i);
    }
    dims.push_back(picked[a].size());
  }
  pick_elements(x, e.output(), dims, [&](Dims at) {
    for (size_t a = 0; a < at.size(); ++a) at[a] = picked[a][at[a]];
    return at;
  });
}

void broadcast_reference(const Evaluation& e) {
  const Tensor& x = e.input(0);
  Dims dims;
  for (const int64_t size : given_or_field(e, 1, e.node.dims.values, e.node.dims.count)) {
    dims.push_back(size < 0 ? 1 : size);
  }
  Tensor& y = e.output().resize(broadcast_dims(dims, x.dims));
  for (size_t i = 0, size = y.size(); i < size; ++i) copy_element(x, x.broadcast_offset(y.index(i)), y, i);
}

void concatenate_reference(const Evaluation& e) {
  const bool stacks = e.node.op == WEFT_OP_STACK;
  const size_t axis = positive_axis(e.node.axis, e.input(0).dims.size() + stacks);
  std::vector<Tensor> parts;
  size_t total = 0;
  for (const Tensor* input : e.inputs) {
    Tensor& part = parts.emplace_back(*input);
    Tensor& y = e.output();
    if (e.node.bounds.enabled || part.type != y.type || part.scale != y.scale || part.zero_point != y.zero_point) {
      std::vector<double> values = input->values();
      for (double& value : values) value = e.bound(value);
      part = make_tensor(input->dims, values, y);
    }
    if (stacks) part.dims = with_dim(part.dims, axis, 1);
    total += part.dims[axis];
  }
  Tensor& y = e.output().resize(with_dim(without_dim(parts[0].dims, axis), axis, total));
  for (size_t i = 0, size = y.size(); i < size; ++i) {
    Dims at = y.index(i);
    const Tensor* part = parts.data();
    for (; at[axis] >= part->dims[axis]; ++part) at[axis] -= part->dims[axis];
    copy_element(*part, part->offset(at), y, i);
  }
}

void split_reference(const Evaluation& e) {
  const Tensor& x = e.input(0);
  const size_t axis = positive_axis(e.node.axis, x.dims.size()), parts = e.outputs.size();
  const std::vector<int64_t> equal(parts, static_cast<int64_t>(x.dims[axis] / parts));
  const std::vector<int64_t> sizes = given_or_field(e, 1, equal.data(), parts);
  size_t rest = x.dims[axis], first = 0;
  for (const int64_t size : sizes) rest -= std::max<int64_t>(size, 0);
  for (size_t p = 0; p < parts; ++p) {
    Dims dims = x.dims;
    dims[axis] = sizes[p] < 0 ? rest : sizes[p];
    pick_elements(x, e.output(p), dims, [&](Dims at) {
      at[axis] += first;
      return at;
    });
    first += dims[axis];
    if (e.node.op == WEFT_OP_UNSTACK) e.output(p).dims = without_dim(dims, axis);
  }
}

// Where a cell outside [0, size) is copied from.
int64_t padded_source(weft_pad_mode mode, int64_t cell, int64_t size) {
  if (mode == WEFT_PAD_EDGE) return std::clamp<int64_t>(cell, 0, size - 1);
  if (mode == WEFT_PAD_WRAP) return (cell + size) % size;
  const int64_t repeat = mode == WEFT_PAD_SYMMETRIC;
  return cell < 0 ? -cell - repeat : 2 * (size - 1) - cell + repeat;
}

void pad_reference(const Evaluation& e) {
  const Tensor& x = e.input(0);
  const weft_pad& pad = e.node.pad;
  const size_t rank = x.dims.size();
  const auto before = [&](size_t a) -> int64_t { return e.has_input(2) ? e.input(2).code(a) : pad.before[a]; };
  const auto after = [&](size_t a) -> int64_t { return e.has_input(2) ? e.input(2).code(rank + a) : pad.after[a]; };
  Dims dims = x.dims;
  for (size_t a = 0; a < rank; ++a) dims[a] += before(a) + after(a);
  Tensor& y = e.output().resize(dims);
  for (size_t i = 0, size = y.size(); i < size; ++i) {
    Dims at = y.index(i);
    bool constant = false;
    for (size_t a = 0; a < rank; ++a) {
      const int64_t first = std::max<int64_t>(-before(a), 0);
      const int64_t kept = static_cast<int64_t>(x.dims[a]) - first + std::min<int64_t>(after(a), 0);
      const int64_t cell = static_cast<int64_t>(at[a]) - before(a) - first;
      const bool outside = cell < 0 || cell >= kept;
      constant |= outside && pad.mode == WEFT_PAD_CONSTANT;
      at[a] = first + (outside ? padded_source(pad.mode, cell, kept) : cell);
    }
    if (!constant) {
      copy_element(x, x.offset(at), y, i);
    } else if (e.has_input(1)) {
      copy_element(e.input(1), 0, y, i);
    } else {
      y.set(i, pad.value);
    }
  }
}

// Element i of the second input, as an index of x's axis.
size_t index_into(const Evaluation& e, size_t i, size_t axis) {
  const int64_t index = e.input(1).code(i);
  return index < 0 ? e.input(0).dims[axis] + index : index;
}

void gather_reference(const Evaluation& e) {
  const Tensor &x = e.input(0), &indices = e.input(1);
  const size_t rank = x.dims.size(), axis = positive_axis(e.node.axis, rank), batch = e.node.batch_dims;
  const size_t past = axis + indices.dims.size() - batch;
  const Dims dims = joined_dims({dims_between(x.dims, 0, axis), dims_between(indices.dims, batch, indices.dims.size()),
                                 dims_between(x.dims, axis + 1, rank)});
  pick_elements(x, e.output(), dims, [&](const Dims& at) {
    const size_t index =
        index_into(e, indices.offset(joined_dims({dims_between(at, 0, batch), dims_between(at, axis, past)})), axis);
    return joined_dims({dims_between(at, 0, axis), {index}, dims_between(at, past, at.size())});
  });
}

// The index in x of an element of a gather_nd's output, or of a scatter_nd's updates.
Dims addressed_by_row(const Evaluation& e, const Dims& at, size_t batch) {
  const Tensor& indices = e.input(1);
  const size_t leading = indices.dims.size() - 1;
  Dims row(indices.dims.back());
  for (size_t k = 0; k < row.size(); ++k) {
    row[k] = index_into(e, indices.offset(with_dim(dims_between(at, 0, leading), leading, k)), batch + k);
  }
  return joined_dims({dims_between(at, 0, batch), row, dims_between(at, leading, at.size())});
}

// Likewise for the operations on elements.
Dims addressed_by_element(const Evaluation& e, Dims at) {
  const size_t axis = positive_axis(e.node.axis, at.size());
  at[axis] = index_into(e, e.input(1).offset(at), axis);
  return at;
}

void gather_nd_reference(const Evaluation& e) {
  const Tensor &x = e.input(0), &indices = e.input(1);
  const size_t batch = e.node.batch_dims, depth = indices.dims.back(), leading = indices.dims.size() - 1;
  const Dims dims =
      joined_dims({dims_between(indices.dims, 0, leading), dims_between(x.dims, batch + depth, x.dims.size())});
  pick_elements(x, e.output(), dims, [&](const Dims& at) { return addressed_by_row(e, at, batch); });
}

void gather_elements_reference(const Evaluation& e) {
  pick_elements(e.input(0), e.output(), e.input(1).dims, [&](const Dims& at) { return addressed_by_element(e, at); });
}

void scatter_reference(const Evaluation& e) {
  constexpr weft_op kJoins[] = {WEFT_OP_COPY, WEFT_OP_ADD, WEFT_OP_MULTIPLY, WEFT_OP_MINIMUM, WEFT_OP_MAXIMUM};
  const auto widened = [](const Tensor& x) { return x.is_float() ? make_tensor(x.dims, x.values()) : x; };
  const Tensor updates = widened(e.input(2));
  Tensor y = widened(e.input(0));
  for (size_t i = 0; i < updates.size(); ++i) {
    const Dims at = updates.index(i);
    const size_t place =
        y.offset(e.node.op == WEFT_OP_SCATTER_ND ? addressed_by_row(e, at, 0) : addressed_by_element(e, at));
    Tensor present = Tensor{y.type}.resize({}), update = present, joined = present;
    copy_element(y, place, present, 0);
    copy_element(updates, i, update, 0);
    if (e.node.combine != WEFT_COMBINE_REPLACE) {
      evaluate({{.op = kJoins[e.node.combine]}, {&present, &update}, {&joined}});
    }
    copy_element(e.node.combine == WEFT_COMBINE_REPLACE ? update : joined, 0, y, place);
  }
  e.output() = y.is_float() ? make_tensor(y.dims, y.values(), e.output()) : y;
}

void bitcast_reference(const Evaluation& e) {
  const Tensor& x = e.input(0);
  Tensor& y = e.output();
  y.dims = x.dims;
  if (x.element_bytes() > y.element_bytes()) y.dims.push_back(x.element_bytes() / y.element_bytes());
  if (x.element_bytes() < y.element_bytes()) y.dims.pop_back();
  y.bytes = x.bytes;
}

void range_reference(const Evaluation& e) {
  const double limit = e.input(1).get(0), step = e.input(2).get(0);
  std::vector<double> values;
  for (double x = e.input(0).get(0); step > 0 ? x < limit : x > limit; x += step) values.push_back(x);
  e.output() = make_tensor({values.size()}, values, e.output());
}

void update_slice_reference(const Evaluation& e) {
  const Tensor& update = e.input(1);
  Tensor& y = e.output() = e.input(0);
  for (size_t i = 0, size = update.size(); i < size; ++i) {
    Dims at = update.index(i);
    for (size_t a = 0; a < at.size(); ++a) at[a] += e.input(2).code(a);
    copy_element(update, i, y, y.offset(at));
  }
}

const ReferenceFor kMovementReferences[] = {
    {{WEFT_OP_TRANSPOSE}, transpose_reference},
    {{WEFT_OP_DEPTH_TO_SPACE, WEFT_OP_SPACE_TO_DEPTH}, blocks_reference},
    {{WEFT_OP_CHANNEL_SHUFFLE}, shuffle_reference},
    {{WEFT_OP_SLICE}, slice_reference},
    {{WEFT_OP_BROADCAST}, broadcast_reference},
    {{WEFT_OP_CONCATENATE, WEFT_OP_STACK}, concatenate_reference},
    {{WEFT_OP_SPLIT, WEFT_OP_UNSTACK}, split_reference},
    {{WEFT_OP_PAD}, pad_reference},
    {{WEFT_OP_GATHER}, gather_reference},
    {{WEFT_OP_GATHER_ND}, gather_nd_reference},
    {{WEFT_OP_GATHER_ELEMENTS}, gather_elements_reference},
    {{WEFT_OP_SCATTER_ELEMENTS, WEFT_OP_SCATTER_ND}, scatter_reference},
    {{WEFT_OP_BITCAST}, bitcast_reference},
    {{WEFT_OP_RANGE}, range_reference},
    {{WEFT_OP_UPDATE_SLICE}, update_slice_reference},
};

}  // namespace
}  // namespace weft::test
