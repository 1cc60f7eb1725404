// Operations that take positions from a tensor: gather, gather-nd and update-slice.
#include "operators/layout_cases.h"

namespace weft::test {
namespace {

TEST(Gather, MatchesReference) {
  for_each_seed(100, [](Random& random) {
    Dims dims = ragged_dims(random, random.between(1, 4));
    const size_t axis = random.bits() % dims.size();
    dims[axis] += dims[axis] == 0;
    const uint32_t batch_dims = random.between(0, axis);
    Dims index_dims(dims.begin(), dims.begin() + batch_dims);
    for (size_t extra = random.between(0, 2); extra > 0; --extra) index_dims.push_back(random.between(0, 5));
    const weft_node node{
        .op = WEFT_OP_GATHER, .axis = signed_axis(random, axis, dims.size()), .batch_dims = batch_dims};
    expect_node_matches(
        node_graph(node, {movable_tensor(random, dims), indices_below(random, index_dims, {dims[axis]})}), random);
  });
}

TEST(Gather, TakesManyIndicesAndLongRows) {
  Random random(1);
  for (const auto& [count, length] : {std::pair<size_t, size_t>{600, 3}, {3, 900}}) {
    expect_node_matches(
        node_graph({.op = WEFT_OP_GATHER}, {random.tensor({5, length}), indices_below(random, {count}, {5})}), random);
  }
}

TEST(GatherNd, MatchesReference) {
  for_each_seed(60, [](Random& random) {
    const Dims dims = random.dims(random.between(0, 4), 6);
    Dims index_dims = random.dims(random.between(0, 2), 4);
    index_dims.push_back(random.between(0, dims.size()));
    const Tensor indices = indices_below(random, index_dims, {dims.data(), dims.data() + index_dims.back()});
    expect_node_matches(node_graph({.op = WEFT_OP_GATHER_ND}, {movable_tensor(random, dims), indices}), random);
  });
}

TEST(Gather, ReportsAnIndexOutOfRange) {
  const Tensor x = Random(1).tensor({3, 4});
  for (const double index : {-1.0, 4.0, 0x1p31, -0x1p31, 0x1p32, 0x1p62}) {
    for (const weft_type type : {WEFT_I32, WEFT_I64}) {
      const Tensor indices = make_tensor({2}, {0, index}, {type});
      expect_refused(node_graph({.op = WEFT_OP_GATHER, .axis = 1}, {x, indices}), WEFT_INVALID_DATA, "out of range");
      expect_refused(node_graph({.op = WEFT_OP_GATHER_ND}, {x, indices}), WEFT_INVALID_DATA, "out of range");
      expect_refused(node_graph({.op = WEFT_OP_UPDATE_SLICE}, {x, make_tensor({1, 1}, {0}), indices}),
                     WEFT_INVALID_DATA, "out of range");
    }
  }
  expect_refused(node_graph({.op = WEFT_OP_GATHER}, {make_tensor({0, 2}, {}), make_tensor({}, {0}, {WEFT_I32})}),
                 WEFT_INVALID_DATA, "out of range");
}

TEST(Gather, RefusesWhatDoesNotFit) {
  const Tensor x = Random(1).tensor({3, 4}), indices = make_tensor({3}, {0, 0, 0}, {WEFT_I32});
  const auto refused = [](const weft_node& node, const std::vector<Tensor>& inputs, const char* words) {
    expect_refused(node_graph(node, inputs), WEFT_INVALID_ARGUMENT, words);
  };
  refused({.op = WEFT_OP_GATHER}, {x, x}, "must be i32 or i64");
  refused({.op = WEFT_OP_GATHER, .batch_dims = 1}, {x, indices}, "too many");
  refused({.op = WEFT_OP_GATHER, .axis = 1, .batch_dims = 1}, {Random(1).tensor({2, 4}), indices},
          "differ in their batch");
  refused({.op = WEFT_OP_GATHER_ND}, {x, indices}, "cannot address");
  refused({.op = WEFT_OP_UPDATE_SLICE}, {x, x, indices}, "the start has shape");
  refused({.op = WEFT_OP_UPDATE_SLICE}, {x, Random(1).tensor({4, 4}), indices}, "does not fit");
  refused({.op = WEFT_OP_UPDATE_SLICE}, {x, indices, indices}, "differs from x");
}

TEST(UpdateSlice, MatchesReference) {
  for_each_seed(80, [](Random& random) {
    const Tensor x = movable_tensor(random, ragged_dims(random, random.between(0, 6)));
    Dims dims = x.dims, starts;
    for (size_t& size : dims) {
      const size_t whole = size;
      if (size > 0 && random.one_in(2)) size = random.between(!random.one_in(8), size);
      starts.push_back(whole - size + 1);
    }
    TestGraph graph = node_graph({.op = WEFT_OP_UPDATE_SLICE},
                                 {x, random.fill(x, dims, 120), indices_below(random, {dims.size()}, starts)});
    if (random.one_in(2)) {
      graph.tensors.pop_back();
      graph.tensors[0].role = WEFT_INPUT_OUTPUT;
      graph.operations[0].outputs = {0};
    }
    expect_matches_reference(graph, kExact);
  });
}

TEST(UpdateSlice, WritesOnlyTheUpdateIntoACache) {
  Random random(1);
  TestGraph graph;
  const weft_id cache = graph.define(random.tensor({2, 64, 8}), WEFT_INPUT_OUTPUT);
  const weft_id update = graph.input(random.tensor({2, 1, 8})),
                start = graph.input(make_tensor({3}, {0, 9, 0}, {WEFT_I32}));
  graph.operations.push_back({{.op = WEFT_OP_UPDATE_SLICE}, {cache, update, start}, {cache}});
  expect_matches_reference(graph, kExact);
  EXPECT_EQ(describe_plan(create_runtime(graph).get()), "update_slice: strided_copy\n");
}

TEST(UpdateSlice, ReadsAnUpdateThatIsAlsoItsOutput) {
  Random random(1);
  TestGraph graph;
  const weft_id x = graph.input(random.tensor({4, 5})), both = graph.define(random.tensor({4, 5}), WEFT_INPUT_OUTPUT);
  const weft_id start = graph.input(make_tensor({2}, {0, 0}, {WEFT_I32}));
  graph.operations.push_back({{.op = WEFT_OP_UPDATE_SLICE}, {x, both, start}, {both}});
  expect_matches_reference(graph, kExact);
}

TEST(UpdateSlice, RunsInPlaceOnAnInternalValue) {
  Random random(1);
  TestGraph graph;
  const weft_id x = graph.add({.op = WEFT_OP_NEGATE}, {graph.input(random.tensor({64, 64}))});
  const weft_id update = graph.input(random.tensor({2, 3})), start = graph.input(make_tensor({2}, {5, 6}, {WEFT_I32}));
  graph.output(graph.add({.op = WEFT_OP_NEGATE}, {graph.add({.op = WEFT_OP_UPDATE_SLICE}, {x, update, start})}));
  expect_matches_reference(graph, kExact);
  EXPECT_LT(info_of(graph).workspace_bytes, 2 * sizeof(float) * 64 * 64);
}

}  // namespace
}  // namespace weft::test
