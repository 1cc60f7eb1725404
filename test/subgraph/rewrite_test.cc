#include "support/expect.h"
#include "support/layers.h"

namespace weft::test {
namespace {

// Graphs here start and end with a node of their own, since a rewrite never joins an input to an output.
weft_id internal_input(TestGraph& graph, const Tensor& tensor) {
  return graph.add({.op = WEFT_OP_MAXIMUM}, {graph.input(tensor), graph.constant(make_tensor({}, {-1e9}, tensor))});
}

bool plan_has(const TestGraph& graph, const std::string& words, const weft_runtime_options& options = {}) {
  return describe_plan(create_runtime(graph, options).get()).find(words) != std::string::npos;
}

TEST(Rewrites, FoldOnlyZeroPaddingIntoAConvolution) {
  for (const float value : {0.0F, 5.0F}) {
    TestGraph graph;
    const weft_id x = internal_input(graph, make_tensor({1, 1, 4, 1}, {1, 2, 3, 4}));
    const weft_id padded = graph.add({.op = WEFT_OP_PAD, .pad = {.after = {0, 0, 1, 0}, .value = value}}, {x});
    graph.output(graph.add({.op = WEFT_OP_CONVOLUTION_2D, .window = {.stride = {2, 2}}},
                           {padded, graph.constant(make_tensor({1, 1, 3, 1}, {1, 1, 1}))}));
    expect_values(graph, {6, 7 + value});
    EXPECT_EQ(plan_has(graph, "+pad"), value == 0);
    EXPECT_FALSE(plan_has(graph, "+pad", {.disabled_optimizations = WEFT_OPTIMIZE_REWRITES}));
  }
}

TEST(Rewrites, StopAtASecondReader) {
  for (const bool also_output : {false, true}) {
    TestGraph graph;
    const weft_id x = internal_input(graph, make_tensor({1, 2}, {-1, 2}));
    const weft_id y =
        graph.add({.op = WEFT_OP_FULLY_CONNECTED}, {x, graph.constant(make_tensor({2, 2}, {1, 0, 0, 1}))});
    graph.output(graph.add({.op = WEFT_OP_ADD}, {y, graph.add({.op = WEFT_OP_CLAMP, .bounds = {true, 0, 100}}, {y})}));
    if (also_output) graph.output(y);
    const std::vector<Tensor> outputs = run(graph);
    EXPECT_EQ(outputs.back().values(), (std::vector<double>{-1, 4}));
    EXPECT_EQ(outputs.front().values(), (std::vector<double>{-1, also_output ? 2.0 : 4.0}));
  }
}

TEST(Rewrites, ComposeBoundsThatDoNotOverlap) {
  TestGraph graph;
  const weft_id x = internal_input(graph, make_tensor({3}, {-5, 0.5, 9}));
  const weft_id low = graph.add({.op = WEFT_OP_NEGATE, .bounds = {true, -1, 1}}, {x});
  graph.output(graph.add({.op = WEFT_OP_CLAMP, .bounds = {true, 2, 3}}, {low}));
  expect_values(graph, {2, 2, 2});
  EXPECT_TRUE(plan_has(graph, "negate+clamp"));
}

TEST(Rewrites, LeaveAClampAfterAnOperationWithoutBounds) {
  for (const weft_node& node :
       {weft_node{.op = WEFT_OP_RESIZE_NEAREST_2D, .resize = {{3, 5}}}, weft_node{.op = WEFT_OP_STACK},
        weft_node{.op = WEFT_OP_CAST}, weft_node{.op = WEFT_OP_CONVERT}}) {
    TestGraph graph;
    const weft_id y = graph.add(node, {internal_input(graph, Random(0).tensor({1, 4, 4, 2}))});
    graph.output(graph.add({.op = WEFT_OP_CLAMP, .bounds = {true, 0, 1}}, {y}));
    expect_matches_reference(graph);
  }
}

TEST(Rewrites, LeaveAClampAfterACastToCodes) {
  TestGraph graph;
  const weft_id x = internal_input(graph, make_tensor({4}, {-5, 5, 40, 100}));
  const weft_id codes = graph.add({.op = WEFT_OP_CAST}, {x}, {.type = WEFT_QI8, .scale = 0.1F, .zero_point = 3});
  graph.output(graph.add({.op = WEFT_OP_CLAMP, .bounds = {true, 0, 6}}, {codes}));
  expect_values(graph, {0, 0.2, 3.7, 6});
}

TEST(Rewrites, KeepAReadBeforeTheWriteThatFollowsIt) {
  Random random(0);
  TestGraph graph;
  const weft_id state = graph.define(random.tensor({2, 8}), WEFT_INPUT_OUTPUT);
  const weft_id product = add_weighted(graph, random, {.op = WEFT_OP_FULLY_CONNECTED}, state, {8, 8}, WEFT_F32);
  graph.operations.push_back({{.op = WEFT_OP_NEGATE}, {state}, {state}});
  graph.output(graph.add({.op = WEFT_OP_NEGATE}, {graph.add({.op = WEFT_OP_TANH}, {product})}));
  expect_matches_reference(graph);
}

TEST(Rewrites, CopyNothingOutOfOrIntoExclusiveTensors) {
  Random random(0);
  TestGraph graph;
  const weft_id x = graph.input(random.tensor({4, 6}));
  const weft_id rows = graph.add({.op = WEFT_OP_RESHAPE, .dims = {2, {3, 8}}}, {x});
  const weft_id weights = graph.add({.op = WEFT_OP_SOFTMAX}, {rows});
  const weft_id shown = graph.output(graph.add({.op = WEFT_OP_RESHAPE, .dims = {3, {1, 3, 8}}}, {weights}));
  graph.output(graph.add({.op = WEFT_OP_MULTIPLY}, {shown, rows}));
  EXPECT_TRUE(plan_has(graph, "copy"));
  graph.exclusive_bits = UINT32_MAX;
  EXPECT_FALSE(plan_has(graph, "copy"));
  expect_matches_reference(graph);

  graph.operations.push_back({{.op = WEFT_OP_NEGATE}, {shown}, {shown}});
  expect_refused(graph, WEFT_INVALID_ARGUMENT, "written twice");
}

TEST(Rewrites, MultiplyFewRowsWithAComputedMatrixWhereItLies) {
  Random random(0);
  TestGraph graph;
  const weft_id keys = internal_input(graph, random.tensor({2, 3, 150, 20}));
  const weft_id swapped = graph.add({.op = WEFT_OP_TRANSPOSE, .axes = {4, {0, 1, 3, 2}}}, {keys});
  graph.output(
      graph.add({.op = WEFT_OP_MATRIX_MULTIPLY}, {internal_input(graph, random.tensor({2, 3, 1, 20})), swapped}));
  EXPECT_TRUE(plan_has(graph, "gemm_f32_direct"));
  EXPECT_FALSE(plan_has(graph, "transpose"));
  expect_matches_reference(graph, {3e-5, 3e-5});
}

TEST(Rewrites, ApplyEveryKindOfOperandInAnEpilogue) {
  for_each_seed(150, [](Random& random) {
    const weft_type type = random.pick({WEFT_F32, WEFT_F32, WEFT_QI8, WEFT_QU8});
    const size_t channels = size_t{2} * random.between(1, 20), side = random.between(2, 10);
    TestGraph graph;
    weft_id y = internal_input(graph, random.tensor({1, side, side, channels}, type));
    if (random.one_in(5)) {
      y = add_weighted(graph, random,
                       {.op = WEFT_OP_TRANSPOSED_CONVOLUTION_2D, .window = {.padding = WEFT_PADDING_SAME}}, y,
                       {channels, 2, 2, channels}, type);
    } else {
      y = add_convolution(graph, random, y, channels, random.pick<size_t>({0, channels}), random.pick({1, 3}), 1,
                          random.bounds());
    }
    for (uint32_t stage = random.between(1, 3); stage > 0; --stage) {
      const Dims dims =
          random.pick<Dims>({{}, {channels}, {side, side, 1}, {1, side, side, channels}, {1, side, side, channels}});
      const weft_id operand = graph.constant(random.tensor(dims, type, 1));
      const weft_node node{.op = random.pick({WEFT_OP_ADD, WEFT_OP_ADD, WEFT_OP_SUBTRACT, WEFT_OP_MULTIPLY}),
                           .bounds = random.bounds()};
      y = graph.add(node, random.one_in(2) ? std::vector{y, operand} : std::vector{operand, y},
                    random.encoding(type, 3));
    }
    graph.output(y);
    expect_matches_reference(graph, {2e-4, 2e-5});
    EXPECT_EQ(info_of(graph).operator_count, 2);
  });
}

TEST(Rewrites, RecogniseAttentionAndFoldItsTransposes) {
  for_each_seed(60, [](Random& random) {
    const size_t batch = random.between(1, 2), tokens = random.between(1, 30), heads = random.between(1, 3),
                 depth = random.between(1, 9);
    TestGraph graph;
    // The stored order of [batch, heads, tokens, depth], or with `swapped` of [batch, heads, depth, tokens].
    const auto operand = [&](bool swapped, bool by_channel) {
      const weft_id stored = internal_input(
          graph, random.tensor(by_channel ? Dims{batch, depth, heads, tokens} : Dims{batch, tokens, heads, depth}));
      return graph.add(
          {.op = WEFT_OP_TRANSPOSE, .axes = {4, {0, 2, swapped != by_channel ? -1 : 1, swapped != by_channel ? 1 : 3}}},
          {stored});
    };
    const weft_node first{.op = WEFT_OP_MATRIX_MULTIPLY, .transpose_b = random.one_in(2)},
        second{.op = WEFT_OP_MATRIX_MULTIPLY, .transpose_b = random.one_in(2)};
    weft_id scores = graph.add(first, {operand(false, false), operand(!first.transpose_b, random.one_in(2))});
    if (!random.one_in(3)) {
      scores = graph.add({.op = random.pick({WEFT_OP_MULTIPLY, WEFT_OP_DIVIDE})},
                         {scores, graph.constant(make_tensor({}, {0.8}))});
    }
    if (random.one_in(2)) {
      scores = graph.add({.op = WEFT_OP_ADD}, {scores, graph.constant(random.tensor({tokens, tokens}))});
    }
    const weft_id mixed = graph.add(
        second, {graph.add({.op = WEFT_OP_SOFTMAX}, {scores}), operand(second.transpose_b, random.one_in(2))});
    graph.output(graph.add({.op = WEFT_OP_TRANSPOSE, .axes = {4, {2, 0, 1, 3}}}, {mixed}));
    expect_matches_reference(graph, {2e-5, 2e-5});
    EXPECT_TRUE(plan_has(graph, "\nattention"));
    EXPECT_FALSE(plan_has(graph, "\ntranspose"));
  });
}

}  // namespace
}  // namespace weft::test
