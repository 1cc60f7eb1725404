#include <algorithm>
#include <numeric>

#include "operators/layout_cases.h"
#include "subgraph/api/handles.h"
#include "subgraph/graph/lowering.h"
#include "ukernels/levels.h"

namespace weft::test {
namespace {

TEST(Transpose, MatchesReference) {
  for_each_seed(120, [](Random& random) {
    const size_t rank = random.between(0, 6);
    expect_node_matches(
        node_graph(random_transposition(random, rank), {movable_tensor(random, ragged_dims(random, rank))}), random);
  });
}

TEST(Transpose, UsesSquaresForEveryElementSize) {
  for_each_seed(8, [](Random& random) {
    for (const weft_type type : {WEFT_U8, WEFT_F16, WEFT_F32, WEFT_I64}) {
      const Dims dims{random.between(16, random.pick({24, 140})), random.between(1, 2), random.between(16, 70)};
      const TestGraph graph =
          node_graph({.op = WEFT_OP_TRANSPOSE, .axes = {3, {2, 1, 0}}}, {random.tensor(dims, type, 250)});
      expect_node_matches(graph, random);
      EXPECT_EQ(describe_plan(create_runtime(graph).get()), "transpose: transpose\n");
    }
  });
}

TEST(Transpose, WeavesAFewRows) {
  Random random(1);
  for (size_t few = 2; few <= 5; ++few) {
    for (const size_t bytes : {1, 2, 3, 4, 12}) {
      const size_t many = random.between(65, 99);
      for (const Dims& dims : {Dims{few, many, bytes}, Dims{many, few, bytes}}) {
        const weft_node node{.op = WEFT_OP_TRANSPOSE, .axes = {3, {1, 0, 2}}};
        expect_node_matches(node_graph(node, {random.tensor(dims, WEFT_QU8)}), random);
      }
    }
  }
}

TEST(DepthAndSpace, MatchReference) {
  for_each_seed(60, [](Random& random) {
    const uint32_t block = random.between(1, 4);
    Dims dims = random.dims(4, 4);
    dims[3] = random.pick({0, 1, 1, 2, 3, 9});
    const bool to_space = random.one_in(2);
    for (const size_t axis : to_space ? Dims{3, 3} : Dims{1, 2}) dims[axis] *= block;
    const weft_node node{.op = to_space ? WEFT_OP_DEPTH_TO_SPACE : WEFT_OP_SPACE_TO_DEPTH, .block_size = block};
    expect_node_matches(node_graph(node, {movable_tensor(random, dims)}), random);
  });
}

TEST(ChannelShuffle, MatchesReference) {
  for_each_seed(50, [](Random& random) {
    Dims dims = random.dims(random.between(1, 6), 2);
    const uint32_t groups = random.pick({0, 2, 2, 3, 4, 17});
    dims.back() = size_t{std::max(groups, 1U)} * random.between(0, 40);
    expect_node_matches(node_graph({.op = WEFT_OP_CHANNEL_SHUFFLE, .groups = groups}, {movable_tensor(random, dims)}),
                        random);
  });
}

TEST(Slice, MatchesReference) {
  for_each_seed(150, [](Random& random) {
    const Dims dims = ragged_dims(random, random.between(0, 6));
    const weft_node node = random_slice(random, dims);
    expect_node_matches(node_graph(node, {movable_tensor(random, dims)}), random);
  });
}

TEST(Slice, TakesKnownInputs) {
  const TestGraph graph =
      node_graph({.op = WEFT_OP_SLICE, .slice = {.stride = {-2}}}, {make_tensor({6}, {0, 1, 2, 3, 4, 5})});
  expect_values(with_known_input(with_known_input(graph, {-2}), {0}, WEFT_I64), {4, 2});
  expect_refused(with_known_input(graph, {1}), WEFT_INVALID_ARGUMENT, "begin has 1 entries, but end has 0");
}

TEST(Broadcast, MatchesReference) {
  for_each_seed(80, [](Random& random) {
    const Dims full = ragged_dims(random, random.between(0, 6));
    const size_t added = random.between(0, full.size()) / 2;
    weft_node node{.op = WEFT_OP_BROADCAST, .dims = {full.size()}};
    Dims dims;
    for (size_t a = 0; a < full.size(); ++a) {
      if (a >= added) dims.push_back(random.one_in(2) ? 1 : full[a]);
      node.dims.values[a] = a >= added && random.one_in(5) ? -1 : static_cast<int64_t>(full[a]);
    }
    const TestGraph graph = node_graph(node, {movable_tensor(random, dims)});
    expect_node_matches(random.one_in(4) ? with_known_input(graph, {full.begin(), full.end()}) : graph, random);
  });
}

// Parts of one type that differ in size along `axis`, unless that is the rank.
std::vector<Tensor> random_parts(Random& random, Dims dims, size_t axis, const Tensor& encoding) {
  std::vector<Tensor> parts(random.between(1, 5));
  const uint32_t widest = random.pick({1, 3, 20});
  for (Tensor& part : parts) {
    if (axis < dims.size()) dims[axis] = random.one_in(8) ? 0 : random.between(1, widest);
    part = random.fill(encoding, dims, 120);
  }
  return parts;
}

TEST(ConcatenateAndStack, MatchReference) {
  for_each_seed(120, [](Random& random) {
    const bool stacks = random.one_in(2);
    const size_t rank = random.between(1, 6), axis = random.one_in(2) ? rank - 1 : random.bits() % rank;
    const weft_node node{.op = stacks ? WEFT_OP_STACK : WEFT_OP_CONCATENATE, .axis = signed_axis(random, axis, rank)};
    const Dims dims = ragged_dims(random, rank - stacks);
    expect_node_matches(node_graph(node, random_parts(random, dims, stacks ? rank : axis, movable_tensor(random, {}))),
                        random);
  });
}

TEST(Concatenate, ConvertsAndBoundsItsInputs) {
  for_each_seed(40, [](Random& random) {
    const bool codes = random.one_in(2);
    const auto encoding = [&] {
      if (!codes) return Tensor{random.pick({WEFT_F32, WEFT_F16, WEFT_BF16})};
      // With these scales a conversion rounds only once, as the reference does.
      Tensor tensor = random.encoding(random.pick({WEFT_QI8, WEFT_QU8}));
      tensor.scale = random.pick({0x1p-8F, 0x1p-6F, 0x1p-5F});
      return tensor;
    };
    const Tensor output = encoding();
    const size_t axis = random.between(0, 2);
    std::vector<Tensor> parts = random_parts(random, ragged_dims(random, 3), axis, output);
    for (Tensor& part : parts) part = random.fill(random.one_in(3) ? output : encoding(), part.dims);
    const weft_node node{.op = WEFT_OP_CONCATENATE, .bounds = random.bounds(), .axis = signed_axis(random, axis, 3)};
    expect_matches_reference(node_graph(node, parts, {output}), kExact);
  });
}

TEST(Concatenate, TakesTurnsOnLargeInputs) {
  Random random(1);
  const std::vector<Tensor> parts{random.tensor({3, 50, 41, 1}), random.tensor({3, 50, 41, 2})};
  expect_node_matches(node_graph({.op = WEFT_OP_CONCATENATE, .axis = -1}, parts), random);
}

TEST(Concatenate, SkipsAPartThatLiesInItsOutput) {
  Random random(1);
  TestGraph given;
  const weft_id left = given.add({.op = WEFT_OP_NEGATE}, {given.input(random.tensor({5, 2}))});
  const weft_id right = given.add({.op = WEFT_OP_NEGATE}, {given.input(random.tensor({5, 3}))});
  given.output(given.add({.op = WEFT_OP_CONCATENATE, .axis = 1}, {left, right}));
  const DefinedGraph defined(given);
  Graph graph = defined.subgraph->graph();
  const Node& node = graph.nodes.back();
  Value& inside = graph.values[node.inputs[1]];
  inside.owner = node.outputs[0];
  inside.offset = 2 * sizeof(float);
  inside.pixel_stride = 5;
  const LoweredStep last = Lowering::lower_graph(graph, Target{&all_levels()[0].kernels}).back();
  EXPECT_EQ(last.inputs, std::vector{node.inputs[0]});
  EXPECT_FALSE(last.op->reads(0, {0, 1}));
}

TEST(SplitAndUnstack, MatchReference) {
  for_each_seed(100, [](Random& random) {
    Dims dims = ragged_dims(random, random.between(1, 6));
    const size_t axis = random.one_in(2) ? dims.size() - 1 : random.bits() % dims.size();
    const bool unstacks = random.one_in(3), equal = unstacks || random.one_in(2);
    std::vector<double> sizes(random.between(1, 5), unstacks ? 1 : random.between(0, 9));
    for (double& size : sizes) size = equal ? size : random.between(0, 9);
    dims[axis] = static_cast<size_t>(std::reduce(sizes.begin(), sizes.end()));
    if (random.one_in(2)) sizes[random.bits() % sizes.size()] = -1;
    const Tensor x = movable_tensor(random, dims);
    const weft_node node{.op = unstacks ? WEFT_OP_UNSTACK : WEFT_OP_SPLIT,
                         .axis = signed_axis(random, axis, dims.size())};
    const TestGraph graph = node_graph(node, {x}, std::vector(sizes.size(), x));
    expect_node_matches(equal ? graph : with_known_input(graph, sizes), random);
  });
}

TEST(Pad, MatchesReference) {
  for_each_seed(150, [](Random& random) {
    const Dims dims = ragged_dims(random, random.between(0, 6));
    const weft_node node = random_pad(random, dims);
    expect_node_matches(node_graph(node, {movable_tensor(random, dims)}), random);
  });
}

TEST(Pad, MirrorsAsTheHeaderSays) {
  const auto padded = [](weft_pad_mode mode) {
    return node_graph({.op = WEFT_OP_PAD, .pad = {{2}, {2}, mode}}, {make_tensor({3}, {1, 2, 3})});
  };
  expect_values(padded(WEFT_PAD_REFLECT), {3, 2, 1, 2, 3, 2, 1});
  expect_values(padded(WEFT_PAD_SYMMETRIC), {2, 1, 1, 2, 3, 3, 2});
}

TEST(Movement, IsFreeWhenNoElementMoves) {
  const std::pair<weft_node, size_t> cases[] = {{{.op = WEFT_OP_TRANSPOSE, .axes = {4, {0, 2, 1, 3}}}, 1},
                                                {{.op = WEFT_OP_DEPTH_TO_SPACE, .block_size = 1}, 1},
                                                {{.op = WEFT_OP_CHANNEL_SHUFFLE, .groups = 4}, 1},
                                                {{.op = WEFT_OP_SLICE, .slice = {3, {1, 0, 1}, {2, 1, 3}}}, 1},
                                                {{.op = WEFT_OP_BROADCAST, .dims = {5, {1, 2, 1, 3, 4}}}, 1},
                                                {{.op = WEFT_OP_CONCATENATE}, 1},
                                                {{.op = WEFT_OP_STACK, .axis = -1}, 1},
                                                {{.op = WEFT_OP_SPLIT}, 2},
                                                {{.op = WEFT_OP_UNSTACK}, 2},
                                                {{.op = WEFT_OP_PAD}, 1},
                                                {{.op = WEFT_OP_RESIZE_BILINEAR_2D, .resize = {{1, 3}}}, 1}};
  for (const auto& [node, parts] : cases) {
    TestGraph graph;
    const weft_id x = graph.add({.op = WEFT_OP_NEGATE}, {graph.input(Random(1).tensor({2, 1, 3, 4}))});
    std::vector<weft_id> moved(parts);
    for (weft_id& id : moved) id = graph.define({}, WEFT_INTERNAL);
    graph.operations.push_back({node, {x}, moved});
    for (const weft_id id : moved) graph.output(graph.add({.op = WEFT_OP_NEGATE}, {id}));
    expect_matches_reference(graph, kExact);
    const std::string plan = describe_plan(create_runtime(graph, {.disabled_optimizations = WEFT_OPTIMIZE_ALL}).get());
    EXPECT_EQ(std::ranges::count(plan, '\n'), 1 + parts) << plan;
  }
}

TEST(Movement, JoinsChainsWherePixelsKeepTheirOrder) {
  const Tensor x = Random(1).tensor({1, 4, 4, 4});
  for (const weft_node& node : {weft_node{.op = WEFT_OP_PAD, .pad = {{0, 1, 1, 1}}},
                                {.op = WEFT_OP_DEPTH_TO_SPACE, .block_size = 2},
                                {.op = WEFT_OP_SPACE_TO_DEPTH, .block_size = 2},
                                {.op = WEFT_OP_CHANNEL_SHUFFLE, .groups = 2},
                                {.op = WEFT_OP_MAX_POOLING_2D, .window = {{2, 2}}},
                                {.op = WEFT_OP_RESIZE_BILINEAR_2D, .resize = {{7, 7}}},
                                {.op = WEFT_OP_RESIZE_NEAREST_2D, .resize = {{7, 7}}}}) {
    EXPECT_TRUE(answers_reads(node_graph(node, {x}))) << weft_op_name(node.op);
  }
  EXPECT_TRUE(answers_reads(node_graph({.op = WEFT_OP_CONCATENATE, .axis = 3}, {x, x})));
  EXPECT_FALSE(answers_reads(node_graph({.op = WEFT_OP_CONCATENATE, .axis = 2}, {x, x})));
}

TEST(Movement, RefusesWhatDoesNotFit) {
  const Tensor x = Random(1).tensor({1, 2, 3, 4});
  const auto refused = [](const TestGraph& graph, const char* words) {
    expect_refused(graph, WEFT_INVALID_ARGUMENT, words);
  };
  const std::pair<weft_node, const char*> cases[] = {
      {{.op = WEFT_OP_TRANSPOSE, .axes = {2, {1, 0}}}, "2 axes are given"},
      {{.op = WEFT_OP_TRANSPOSE, .axes = {4, {0, 1, 3, -1}}}, "named twice"},
      {{.op = WEFT_OP_DEPTH_TO_SPACE}, "block size is 0"},
      {{.op = WEFT_OP_DEPTH_TO_SPACE, .block_size = 3}, "does not divide the channels"},
      {{.op = WEFT_OP_SPACE_TO_DEPTH, .block_size = 2}, "does not divide the height and width"},
      {{.op = WEFT_OP_CHANNEL_SHUFFLE, .groups = 3}, "3 groups do not divide"},
      {{.op = WEFT_OP_SLICE, .slice = {5}}, "5 axes are sliced"},
      {{.op = WEFT_OP_BROADCAST, .dims = {4, {1, 2, 6, 4}}}, "does not broadcast to 6"},
      {{.op = WEFT_OP_BROADCAST, .dims = {1, {4}}}, "to 1 dimensions"},
      {{.op = WEFT_OP_CONCATENATE, .axis = 4}, "axis 4 is out of range"},
      {{.op = WEFT_OP_STACK, .bounds = {true, 0, 1}}, "no bounds"},
      {{.op = WEFT_OP_UNSTACK, .axis = 1}, "1 outputs for axis 1"},
      {{.op = WEFT_OP_PAD, .pad = {.before = {0, 2}, .mode = WEFT_PAD_REFLECT}}, "too short to mirror"},
      {{.op = WEFT_OP_PAD, .pad = {.after = {0, 0, 0, 0, 1}}}, "axis 4 is padded"},
      {{.op = WEFT_OP_PAD, .pad = {.mode = static_cast<weft_pad_mode>(5)}}, "mode 5 is unknown"}};
  for (const auto& [node, words] : cases) refused(node_graph(node, {x}), words);
  refused(node_graph({.op = WEFT_OP_PAD}, {x}, {{WEFT_I32}}), "differs from the input");
  refused(node_graph({.op = WEFT_OP_CONCATENATE}, {x, Random(1).tensor({1, 2, 3, 5})}), "input 1 has shape");
  refused(node_graph({.op = WEFT_OP_CONCATENATE}, {x, Random(1).tensor(x.dims, WEFT_I32)}), "input 1 is i32");
  const TestGraph split = node_graph({.op = WEFT_OP_SPLIT, .axis = 2}, {x}, {x, x});
  refused(split, "2 equal parts");
  refused(with_known_input(split, {1, 1}), "add up to 2, not 3");
  refused(with_known_input(split, {-1, -1}), "more than one");
  refused(with_known_input(split, {3}), "1 sizes are given");
  expect_refused(node_graph({.op = WEFT_OP_PAD, .pad = {{UINT32_MAX}}}, {x}), WEFT_UNSUPPORTED, "dimension above");
}

}  // namespace
}  // namespace weft::test
