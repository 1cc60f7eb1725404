// Pooling, unpooling and resizing.
#include <cmath>
#include <numeric>

#include "operators/layout_cases.h"

namespace weft::test {
namespace {

Tensor resampled_image(Random& random, uint32_t most_side) {
  Dims dims{random.between(1, 2), random.between(1, most_side), random.between(1, most_side),
            random.between(1, random.pick({8, 20, 70}))};
  if (random.one_in(15)) dims[random.pick({0, 3})] = 0;
  return random.tensor(dims,
                       random.pick({WEFT_F32, WEFT_F32, WEFT_F32, WEFT_F16, WEFT_QI8, WEFT_QI8, WEFT_QU8, WEFT_QU8}));
}

TEST(Pooling, MatchesReference) {
  for_each_seed(300, [](Random& random) {
    const Tensor x = resampled_image(random, 8);
    const weft_node node{.op = random.pick({WEFT_OP_MAX_POOLING_2D, WEFT_OP_AVERAGE_POOLING_2D}),
                         .bounds = random.bounds(),
                         .window = pooling_window_for(random, x.dims)};
    expect_node_matches(node_graph(node, {x}, {resampled_encoding(random, x)}), random, {});
  });
}

TEST(Pooling, StaysInsideBuffersAtEveryChannelCount) {
  Random random(1);
  for (size_t channels = 1; channels <= 65; ++channels) {
    for (const weft_type type : {WEFT_F32, WEFT_QI8}) {
      const Tensor x = random.tensor({1, 2, 2, channels}, type);
      expect_matches_reference(node_graph({.op = WEFT_OP_MAX_POOLING_2D, .window = {{2, 2}}}, {x}), kExact);
    }
  }
}

TEST(Pooling, SharesAWholeImageWindowByChannels) {
  Random random(1);
  for (const weft_type type : {WEFT_F32, WEFT_QU8}) {
    for (const weft_op op : {WEFT_OP_AVERAGE_POOLING_2D, WEFT_OP_MAX_POOLING_2D}) {
      expect_node_matches(node_graph({.op = op, .window = {{9, 7}}}, {random.tensor({1, 9, 7, 291}, type)}), random,
                          {});
    }
  }
}

TEST(Pooling, AveragesCellsThatAPadNodeAdded) {
  TestGraph graph;
  const weft_id x = graph.input(make_tensor({1, 2, 2, 1}, {4, 4, 4, 4}));
  const weft_id padded = graph.add({.op = WEFT_OP_PAD, .pad = {{0, 1, 1}, {0, 1, 1}}}, {x});
  graph.output(graph.add({.op = WEFT_OP_AVERAGE_POOLING_2D, .window = {{3, 3}}}, {padded}));
  expect_values(graph, std::vector(4, 16.0 / 9));
}

TEST(Pooling, RoundsUpAgainAfterAReshape) {
  const auto all_minus_one = [](size_t side) {
    return make_tensor({1, side, side, 32}, std::vector(side * side * 32, -1.0));
  };
  TestGraph graph =
      node_graph({.op = WEFT_OP_MAX_POOLING_2D, .window = {.size = {2, 2}, .stride = {2, 2}, .ceil_mode = true}},
                 {all_minus_one(23)});
  const RuntimeHandle runtime = create_runtime(graph);
  EXPECT_TRUE(same_bits(invoke(runtime.get(), graph), {all_minus_one(12)}));
  graph.tensors[0].tensor = all_minus_one(24);
  EXPECT_TRUE(same_bits(invoke(runtime.get(), graph), {all_minus_one(12)}));
}

TEST(Pooling, RoundsTiesToEven) {
  const Tensor x = make_tensor({1, 1, 6, 1}, {0, 1, 2, 3, -6, 1}, {.type = WEFT_QI8, .zero_point = 5});
  expect_values(node_graph({.op = WEFT_OP_AVERAGE_POOLING_2D, .window = {{1, 2}}}, {x}), {0, 2, 2, -2, -2});
}

TEST(Pooling, KeepsNanAndInfinity) {
  const Tensor x = make_tensor({1, 1, 8, 1}, {NAN, 1, 1, NAN, -INFINITY, -INFINITY, NAN, NAN});
  const weft_window window{.size = {1, 2}, .stride = {1, 2}};
  for (const weft_op op : {WEFT_OP_MAX_POOLING_2D, WEFT_OP_AVERAGE_POOLING_2D}) {
    expect_values(node_graph({.op = op, .window = window}, {x}), {NAN, NAN, -INFINITY, NAN});
  }
  expect_matches_reference(node_graph({.op = WEFT_OP_ARGMAX_POOLING_2D, .window = window}, {x}, {x, {WEFT_I32}}),
                           kExact);
}

TEST(ArgmaxPooling, MatchesReference) {
  for_each_seed(100, [](Random& random) {
    Tensor x = resampled_image(random, 8);
    // Few distinct values, so that maxima are often equal.
    for (size_t i = 0; i < x.size() && x.is_float(); ++i) x.set(i, std::round(x.get(i)));
    const weft_node node{.op = WEFT_OP_ARGMAX_POOLING_2D, .window = pooling_window_for(random, x.dims)};
    expect_node_matches(node_graph(node, {x}, {resampled_encoding(random, x), {WEFT_I32}}), random);
  });
}

TEST(ArgmaxPooling, TakesALargeWindow) {
  Random random(1);
  Tensor x = random.tensor({1, 260, 260, 1});
  x.set(259 * 260 + 7, 3);
  const TestGraph graph = node_graph({.op = WEFT_OP_ARGMAX_POOLING_2D, .window = {{260, 260}}}, {x}, {x, {WEFT_I32}});
  EXPECT_EQ(run(graph).at(1).code(0), 7 * 260 + 259);
}

TEST(Unpooling, MatchesReference) {
  for_each_seed(80, [](Random& random) {
    const Tensor x = resampled_image(random, 4);
    const weft_node node = random_unpooling(random, x.dims);
    const Tensor positions = random_positions(random, x.dims, node.window);
    expect_node_matches(node_graph(node, {x, positions}), random);
  });
}

TEST(Unpooling, ReportsAPositionOutsideTheWindow) {
  const Tensor x = Random(1).tensor({1, 2, 2, 11});
  for (const int64_t position : {-1, 4, INT32_MAX, INT32_MIN}) {
    Tensor positions = Tensor{WEFT_I32}.resize(x.dims);
    positions.set_code(x.size() - 1, position);
    expect_refused(node_graph({.op = WEFT_OP_UNPOOLING_2D, .window = {{2, 2}}}, {x, positions}), WEFT_INVALID_DATA,
                   "out of range");
  }
}

TEST(Resize, BilinearMatchesReference) {
  for_each_seed(150, [](Random& random) {
    const Tensor x = resampled_image(random, 7);
    const weft_node node{.op = WEFT_OP_RESIZE_BILINEAR_2D, .bounds = random.bounds(), .resize = random_resize(random)};
    expect_node_matches(node_graph(node, {x}, {resampled_encoding(random, x)}), random, {});
  });
}

TEST(Resize, BilinearWorksInStrips) {
  Random random(1);
  for (const weft_type type : {WEFT_F32, WEFT_QU8}) {
    for (const auto& [width, channels] : {std::pair<uint32_t, size_t>{257, 21}, {3, 2601}}) {
      const weft_node node{.op = WEFT_OP_RESIZE_BILINEAR_2D, .resize = {{3, width}}};
      expect_node_matches(node_graph(node, {random.tensor({1, 2, 5, channels}, type)}), random, {});
    }
  }
}

TEST(Resize, NearestMatchesReference) {
  for_each_seed(80, [](Random& random) {
    const Tensor x = movable_tensor(random, resampled_image(random, 7).dims);
    expect_node_matches(node_graph({.op = WEFT_OP_RESIZE_NEAREST_2D, .resize = random_resize(random)}, {x}), random);
  });
}

TEST(Resize, FollowsEachConvention) {
  const auto resized = [](weft_op op, weft_sampling sampling, double width) {
    const TestGraph graph =
        node_graph({.op = op, .resize = {.sampling = sampling}}, {make_tensor({1, 1, 2, 1}, {0, 10})});
    return with_known_input(graph, {1, width});
  };
  expect_values(resized(WEFT_OP_RESIZE_BILINEAR_2D, WEFT_SAMPLING_ALIGN_CORNERS, 4), {0, 10.0 / 3, 20.0 / 3, 10});
  expect_values(resized(WEFT_OP_RESIZE_BILINEAR_2D, WEFT_SAMPLING_HALF_PIXEL, 4), {0, 2.5, 7.5, 10});
  expect_values(resized(WEFT_OP_RESIZE_BILINEAR_2D, WEFT_SAMPLING_PLAIN, 4), {0, 5, 10, 10});
  expect_values(resized(WEFT_OP_RESIZE_BILINEAR_2D, WEFT_SAMPLING_ALIGN_CORNERS, 1), {0});
  expect_values(resized(WEFT_OP_RESIZE_NEAREST_2D, WEFT_SAMPLING_ALIGN_CORNERS, 3), {0, 10, 10});
  expect_values(resized(WEFT_OP_RESIZE_NEAREST_2D, WEFT_SAMPLING_HALF_PIXEL, 5), {0, 0, 10, 10, 10});
  expect_values(resized(WEFT_OP_RESIZE_NEAREST_2D, WEFT_SAMPLING_PLAIN, 5), {0, 0, 0, 10, 10});
}

// In exact fractions, cell 54 would come from cell 63.
TEST(Resize, FindsTheNearestCellInFp32) {
  std::vector<double> cells(224);
  std::iota(cells.begin(), cells.end(), 0);
  const weft_node node{.op = WEFT_OP_RESIZE_NEAREST_2D, .resize = {{1, 192}, WEFT_SAMPLING_PLAIN}};
  const Tensor y = run(node_graph(node, {make_tensor({1, 1, 224, 1}, cells)}))[0];
  EXPECT_EQ(y.get(54), 62);
}

TEST(Resampling, RefusesWhatDoesNotFit) {
  const Tensor x = Random(1).tensor({1, 2, 3, 4}), positions = Tensor{WEFT_I32}.resize(x.dims);
  const weft_node pool{.op = WEFT_OP_MAX_POOLING_2D, .window = {{2, 2}}};
  const weft_node unpool{.op = WEFT_OP_UNPOOLING_2D, .window = {{2, 2}}};
  const weft_node resize{.op = WEFT_OP_RESIZE_BILINEAR_2D, .resize = {{2, 2}}};
  const std::pair<TestGraph, const char*> invalid[] = {
      {node_graph({.op = WEFT_OP_MAX_POOLING_2D}, {x}), "height is 0"},
      {node_graph({.op = WEFT_OP_AVERAGE_POOLING_2D, .window = {{3, 3}}}, {x}), "exceeds the padded input"},
      {node_graph({.op = WEFT_OP_ARGMAX_POOLING_2D, .window = {{2, 2}}}, {x}, {x, x}), "must be i32"},
      {node_graph(unpool, {x, Tensor{WEFT_I32}.resize({1, 2, 3, 5})}), "the positions have shape"},
      {node_graph({.op = WEFT_OP_UNPOOLING_2D, .window = {.size = {2, 2}, .pad_after = {5}}}, {x, positions}),
       "crops 5"},
      {node_graph(resize, {make_tensor({2}, {0, 0})}), "must be [batch"},
      {node_graph(resize, {make_tensor({1, 0, 2, 1}, {})}), "no pixel to sample"},
      {with_known_input(node_graph(resize, {x}), {2, -1}), "is negative"},
      {with_known_input(node_graph(resize, {x}), {2}), "has 1 entries"},
      {node_graph({.op = WEFT_OP_RESIZE_NEAREST_2D, .bounds = {true, 0, 1}}, {x}), "no bounds"}};
  for (const auto& [graph, words] : invalid) expect_refused(graph, WEFT_INVALID_ARGUMENT, words);
  const std::pair<TestGraph, const char*> unsupported[] = {
      {node_graph(pool, {positions}), "does not take i32"},
      {node_graph(pool, {Tensor{WEFT_QI8}.resize(x.dims)}, {{.type = WEFT_QI8, .scale = 1e-6F}}), "times the output's"},
      {node_graph({.op = WEFT_OP_UNPOOLING_2D, .window = {{2, 2}, {1, 1}}}, {x, positions}), "the stride must be"},
      {with_known_input(node_graph(resize, {x}), {1, 1e9}), "is above"}};
  for (const auto& [graph, words] : unsupported) expect_refused(graph, WEFT_UNSUPPORTED, words);
}

}  // namespace
}  // namespace weft::test
