#include "subgraph/speller.h"

#include <algorithm>
#include <sstream>

namespace weft::test {
namespace {

template <class T>
weft_list list_of(const std::vector<T>& items) {
  weft_list list{items.size()};
  std::ranges::copy(items, list.values);
  return list;
}

}  // namespace

weft_id Speller::input(const Tensor& tensor) {
  return graph.add({.op = WEFT_OP_MAXIMUM}, {graph.input(tensor), graph.constant(make_tensor({}, {-1e9}, tensor))});
}

weft_id Speller::reshape(weft_id x, const Dims& dims) {
  return graph.add({.op = WEFT_OP_RESHAPE, .dims = list_of(dims)}, {x});
}

weft_id Speller::transpose(weft_id x, const std::vector<int64_t>& order) {
  return graph.add({.op = WEFT_OP_TRANSPOSE, .axes = list_of(order)}, {x});
}

weft_id Speller::broadcast(weft_id x, const Dims& dims) {
  return graph.add({.op = WEFT_OP_BROADCAST, .dims = list_of(dims)}, {x});
}

weft_id Speller::slice_channels(weft_id x, int64_t begin, int64_t end, int64_t stride) {
  weft_slice slice{.count = dims(x).size()};
  std::fill_n(slice.end, slice.count, INT64_MAX);
  slice.begin[slice.count - 1] = begin;
  slice.end[slice.count - 1] = end;
  slice.stride[slice.count - 1] = stride;
  return graph.add({.op = WEFT_OP_SLICE, .slice = slice}, {x});
}

weft_id Speller::add(weft_id a, weft_id b) {
  return random.one_in(2) ? node(WEFT_OP_ADD, {a, b}) : node(WEFT_OP_ADD, {b, a});
}

weft_id Speller::multiply(weft_id a, weft_id b) {
  return random.one_in(2) ? node(WEFT_OP_MULTIPLY, {a, b}) : node(WEFT_OP_MULTIPLY, {b, a});
}

weft_id Speller::negate(weft_id x) { return random.one_in(2) ? node(WEFT_OP_NEGATE, {x}) : multiply(x, number(-1)); }

weft_id Speller::subtract(weft_id a, weft_id b) {
  return random.one_in(2) ? node(WEFT_OP_SUBTRACT, {a, b}) : add(a, negate(b));
}

weft_id Speller::scale(weft_id x, double factor) {
  const bool divides = random.one_in(2);
  const weft_id given = graph.constant(make_tensor(Dims(random.between(0, 1), 1), {divides ? 1 / factor : factor}));
  return divides ? node(WEFT_OP_DIVIDE, {x, given}) : multiply(x, given);
}

weft_id Speller::square(weft_id x) {
  switch (random.between(0, 2)) {
    case 0: return node(WEFT_OP_SQUARE, {x});
    case 1: return multiply(x, x);
    default: return node(WEFT_OP_POWER, {x, number(2)});
  }
}

weft_id Speller::over_root(weft_id x, weft_id radicand) {
  switch (random.between(0, 3)) {
    case 0: return node(WEFT_OP_DIVIDE, {x, node(WEFT_OP_SQRT, {radicand})});
    case 1: return multiply(x, node(WEFT_OP_RSQRT, {radicand}));
    case 2: return multiply(x, node(WEFT_OP_POWER, {radicand, number(-0.5)}));
    default: return multiply(x, node(WEFT_OP_DIVIDE, {number(1), node(WEFT_OP_SQRT, {radicand})}));
  }
}

weft_id Speller::mean(weft_id x, unsigned axes) {
  Dims kept = dims(x);
  std::vector<int64_t> named;
  size_t count = 1;
  for (size_t axis = 0; axis < kept.size(); ++axis) {
    // An axis of size 1 may be named or not.
    if (!(axes >> axis & 1) && (kept[axis] != 1 || random.one_in(2))) continue;
    named.push_back(static_cast<int64_t>(axis) - (random.one_in(2) ? std::ssize(kept) : 0));
    count *= std::exchange(kept[axis], 1);
  }
  const bool sums = random.one_in(3);
  const weft_node reduce{
      .op = sums ? WEFT_OP_REDUCE_SUM : WEFT_OP_REDUCE_MEAN, .axes = list_of(named), .keep_dims = random.one_in(2)};
  weft_id result = graph.add(reduce, {x});
  if (sums) result = multiply(result, number(1 / static_cast<double>(count)));
  return reduce.keep_dims ? result : reshape(result, kept);
}

std::vector<std::string> Speller::checked_steps(weft_id result, Tolerance tolerance) {
  graph.output(graph.add({.op = WEFT_OP_COPY}, {result}));
  expect_matches_reference(graph, tolerance);
  std::istringstream plan(describe_plan(create_runtime(graph, {.disabled_optimizations = WEFT_OPTIMIZE_CHAINS}).get()));
  std::vector<std::string> steps;
  for (std::string line; std::getline(plan, line);) {
    const std::string name = line.substr(0, line.find(':'));
    if (name != "maximum" && name != "copy") steps.push_back(name);
  }
  return steps;
}

size_t count_steps(const std::vector<std::string>& steps, const std::string& words) {
  return std::ranges::count_if(steps, [&](const std::string& name) { return name.starts_with(words); });
}

}  // namespace weft::test
