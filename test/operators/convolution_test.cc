#include <cmath>

#include "support/expect.h"
#include "support/layers.h"

namespace weft::test {
namespace {

constexpr Tolerance kSumTolerance{2e-5, 2e-5};
// F(4x4, 3x3) multiplies by up to 100 on the way in and 64 on the way out.
constexpr Tolerance kWinogradTolerance{2e-4, 2e-5};
constexpr weft_runtime_options kNoWinograd{.disabled_optimizations = WEFT_OPTIMIZE_WINOGRAD};

// Also sets an input size that the window fits.
weft_window random_sliding_window(Random& random, const Dims& size, Dims& input) {
  weft_window window{.padding = random.pick({WEFT_PADDING_EXPLICIT, WEFT_PADDING_SAME})};
  for (size_t i = 0; i < 2; ++i) {
    window.stride[i] = random.pick({0U, 1U, 1U, 2U, 2U, 3U});
    window.dilation[i] = random.pick({0U, 1U, 1U, 1U, 2U, 3U});
    input[1 + i] = random.between(1, i ? 19 : 7);
    if (window.padding == WEFT_PADDING_SAME) continue;
    window.pad_before[i] = random.between(0, 3);
    window.pad_after[i] = random.between(0, 3);
    const size_t span = (size[i] - 1) * std::max(window.dilation[i], 1U) + 1,
                 padding = window.pad_before[i] + window.pad_after[i];
    if (span > padding) input[1 + i] += span - padding - 1;
  }
  return window;
}

TestGraph one_layer(Random& random, const weft_node& node, const Dims& input, const Dims& filter, WeightedTypes types) {
  TestGraph graph;
  graph.output(add_weighted(graph, random, node, graph.input(random.tensor(input, types.input)), filter, types.filter));
  return graph;
}

TEST(Convolution, MatchesTheReference) {
  for_each_seed(400, [](Random& random) {
    const uint32_t groups = random.pick({1U, 1U, 1U, 2U, 3U});
    const Dims size = random.one_in(3) ? Dims{1, 1} : random.dims(2, 4);
    const size_t channels = random.one_in(8) ? random.between(60, 80) : random.between(1, 12);
    Dims input{random.between(1, 2), 0, 0, groups * channels};
    const weft_node node{.op = WEFT_OP_CONVOLUTION_2D,
                         .bounds = random.bounds(),
                         .window = random_sliding_window(random, size, input),
                         .groups = groups,
                         .dequantize_filter = random.one_in(3),
                         .one_input_range = random.one_in(3)};
    const Dims filter{size_t{groups} * random.between(1, 50 / groups), size[0], size[1], channels};
    expect_matches_reference(one_layer(random, node, input, filter, random_weighted_types(random)), kSumTolerance,
                             kNoWinograd);
  });
}

TEST(Convolution, FillsItsVectorsFromSmallGroupsAndNeighbouringPixels) {
  for_each_seed(200, [](Random& random) {
    const uint32_t groups = random.pick({1U, 2U, 3U, 5U, 11U});
    const Dims size = random.dims(2, 3);
    const size_t depth = random.pick({1, 1, 2, 3, 4, 8});
    Dims input{random.between(1, 2), 0, 0, groups * depth};
    const weft_node node{.op = WEFT_OP_CONVOLUTION_2D,
                         .bounds = random.bounds(),
                         .window = random_sliding_window(random, size, input),
                         .groups = groups};
    input[2] += random.pick({0, 100});
    const Dims filter{size_t{groups} * random.pick({1, 2, 3, 4, 8}), size[0], size[1], depth};
    expect_matches_reference(one_layer(random, node, input, filter, random_weighted_types(random)), kSumTolerance);
  });
}

TEST(Convolution, KeepsANanWithinItsGroup) {
  TestGraph graph;
  const weft_id x = graph.input(make_tensor({1, 1, 1, 4}, {NAN, 1, 2, 3}));
  const weft_id filter = graph.constant(make_tensor({4, 1, 1, 2}, std::vector(8, 1.0)));
  graph.output(graph.add({.op = WEFT_OP_CONVOLUTION_2D, .groups = 2}, {x, filter}));
  expect_values(graph, {NAN, NAN, 5, 5});
}

TEST(Convolution, TakesSignalsAlongEitherAxis) {
  for_each_seed(120, [](Random& random) {
    const weft_op op =
        random.pick({WEFT_OP_CONVOLUTION_2D, WEFT_OP_DEPTHWISE_CONVOLUTION_2D, WEFT_OP_TRANSPOSED_CONVOLUTION_2D});
    const size_t axis = random.between(0, 1);
    weft_node node{.op = op, .window = {.padding = WEFT_PADDING_SAME}};
    node.window.stride[axis] = random.between(1, 3);
    node.window.dilation[axis] = random.pick({1U, 1U, 3U});
    Dims input{random.between(1, 2), 1, 1, random.pick({1U, 3U, 8U, 17U})};
    input[1 + axis] = random.between(1, 330);
    Dims filter{op == WEFT_OP_DEPTHWISE_CONVOLUTION_2D ? 1 : random.between(1, 9), 1, 1, input[3]};
    filter[1 + axis] = random.pick({1, 2, 3, 5, 7});
    expect_matches_reference(one_layer(random, node, input, filter, random_weighted_types(random)), kSumTolerance);
  });
}

TEST(Convolution, CrossesCacheBlocks) {
  for_each_seed(6, [](Random& random) {
    const weft_node node{.op = WEFT_OP_CONVOLUTION_2D, .window = {.padding = WEFT_PADDING_SAME}};
    expect_matches_reference(one_layer(random, node, {1, 19, 18, 130}, {150, 1, 2, 130}, random_weighted_types(random)),
                             kSumTolerance);
  });
}

TEST(Convolution, CarriesItsSumsThroughPartsOfADeepFilter) {
  for_each_seed(6, [](Random& random) {
    const size_t side = random.pick({1, 3}), channels = random.between(2500, 2700) / side;
    const weft_node node{
        .op = WEFT_OP_CONVOLUTION_2D, .bounds = random.bounds(), .window = {.padding = WEFT_PADDING_SAME}};
    const Dims filter{random.pick({64U, 80U, 83U}), 1, side, channels};
    expect_matches_reference(one_layer(random, node, {1, 2, 7, channels}, filter, {WEFT_F32, WEFT_F32}), {1e-4, 2e-5});
  });
}

TEST(Convolution, StreamsALargeFilterPastOnePixel) {
  for_each_seed(6, [](Random& random) {
    const Dims filter{random.between(600, 700), 1, 1, 1001};
    expect_matches_reference(
        one_layer(random, {.op = WEFT_OP_CONVOLUTION_2D}, {1, 1, 1, 1001}, filter, random_weighted_types(random)),
        {1e-4, 2e-5});
  });
}

// 255 * (64 + 64) fits the 16 bits in which some levels add a pair of products, and one more does not.
TEST(Convolution, IsExactOnEitherSideOfThePairsThatFitSixteenBits) {
  for (const double second : {64, 65, -64, -65}) {
    constexpr size_t kDepth = 40, kColumns = 24;
    std::vector weights(kColumns * kDepth, std::copysign(64.0, second));
    weights.back() = second;
    TestGraph graph;
    const weft_id x = graph.input(make_tensor({1, 1, 7, kDepth}, std::vector(7 * kDepth, 127.0), {WEFT_QI8}));
    const weft_id filter = graph.constant(make_tensor({kColumns, 1, 1, kDepth}, weights, {WEFT_QI8}));
    graph.output(graph.add({.op = WEFT_OP_CONVOLUTION_2D}, {x, filter}, {WEFT_I32}));
    expect_matches_reference(graph);
  }
}

TEST(DepthwiseConvolution, MatchesTheReference) {
  for_each_seed(500, [](Random& random) {
    const Dims size{random.between(1, 5), random.pick({1U, 2U, 3U, 3U, 3U, 5U, 5U, 7U})};
    Dims input{random.between(1, 2), 0, 0, random.between(1, 70)};
    const weft_node node{.op = WEFT_OP_DEPTHWISE_CONVOLUTION_2D,
                         .bounds = random.bounds(),
                         .window = random_sliding_window(random, size, input)};
    const Dims filter{1, size[0], size[1], input[3] * random.pick({1, 1, 1, 1, 2, 3})};
    expect_matches_reference(one_layer(random, node, input, filter, random_weighted_types(random)), kSumTolerance);
  });
}

TEST(DepthwiseConvolution, IsExactOnEitherSideOfTheLimitOfFloatSums) {
  for (const size_t taps : {258, 259, 600}) {
    TestGraph graph;
    const Tensor x = make_tensor({1, 1, taps, 9}, std::vector(taps * 9, 255.0), {WEFT_QU8});
    const double sum = 65025.0 * static_cast<double>(taps);
    const Tensor bias =
        make_tensor({9}, std::vector(9, 100 - static_cast<double>(static_cast<float>(sum))), {WEFT_I32});
    graph.output(
        graph.add({.op = WEFT_OP_DEPTHWISE_CONVOLUTION_2D}, {graph.input(x), graph.constant(x), graph.constant(bias)}));
    expect_matches_reference(graph);
  }
}

TEST(TransposedConvolution, MatchesTheReference) {
  for_each_seed(300, [](Random& random) {
    const uint32_t groups = random.pick({1U, 1U, 2U});
    const Dims size = random.dims(2, 4),
               filter{size_t{groups} * random.between(1, 20), size[0], size[1], random.between(1, 9)};
    Dims input{random.between(1, 2), 0, 0, groups * filter[3]};
    weft_node node{.op = WEFT_OP_TRANSPOSED_CONVOLUTION_2D,
                   .bounds = random.bounds(),
                   .window = random_sliding_window(random, size, input),
                   .groups = groups};
    for (size_t i = 0; i < 2; ++i) {
      input[1 + i] = random.between(1, 4) + node.window.pad_before[i] + node.window.pad_after[i];
      node.window.adjustment[i] = random.between(0, 2);
    }
    TestGraph graph = one_layer(random, node, input, filter, random_weighted_types(random));
    if (random.one_in(4)) {
      const Dims output = random.dims(2, 12);
      graph.operations[0].inputs.resize(3, WEFT_NO_ID);
      graph.operations[0].inputs.push_back(
          graph.constant(make_tensor({2}, {output.begin(), output.end()}, {WEFT_I32})));
    }
    expect_matches_reference(graph, kSumTolerance);
  });
}

TEST(TransposedConvolution, DoesNoWorkOnInsertedZeros) {
  Random random(0);
  const weft_node node{.op = WEFT_OP_TRANSPOSED_CONVOLUTION_2D, .window = {.stride = {2, 2}}};
  const RuntimeHandle runtime =
      create_runtime(one_layer(random, node, {1, 5, 5, 3}, {4, 2, 2, 3}, {WEFT_F32, WEFT_F32}));
  weft_operator_profile profile;
  require_ok(weft_get_operator_profile(runtime.get(), 0, &profile));
  EXPECT_EQ(profile.multiply_adds, 10 * 10 * 3 * 4);
}

TEST(Winograd, MatchesTheReferenceAndIsExactOnEightBits) {
  std::string plans;
  for_each_seed(40, [&](Random& random) {
    const uint32_t side = random.pick({4U, 6U, 13U, 22U});
    const Dims input{random.between(1, 2), random.between(side, side + 2), random.between(side, side + 2),
                     size_t{2} * random.between(12, 35)};
    const weft_node node{.op = WEFT_OP_CONVOLUTION_2D,
                         .bounds = random.bounds(),
                         .window = {.pad_before = {random.between(0, 3), 1}, .pad_after = {1, random.between(0, 3)}}};
    const weft_type type = random.pick({WEFT_F32, WEFT_F32, WEFT_QI8, WEFT_QU8});
    const TestGraph graph = one_layer(random, node, input, {random.between(20, 90), 3, 3, input[3]}, {type, type});
    expect_matches_reference(graph, kWinogradTolerance);
    plans += describe_plan(create_runtime(graph, {.max_isa = "scalar"}).get());
    EXPECT_EQ(describe_plan(create_runtime(graph, kNoWinograd).get()).find("winograd"), std::string::npos);
  });
  if (!runs_all_seeds()) return;
  for (const char* kernel : {"winograd2_gemm_f32", "winograd4_gemm_f32", "winograd4_gemm_i16"}) {
    EXPECT_NE(plans.find(kernel), std::string::npos) << kernel;
  }
}

TEST(Winograd, StaysExactAtTheLargestSums) {
  // 56 channels is the most for which these weights allow the larger tile.
  for (const size_t channels : {56, 58, 120}) {
    Random random(channels);
    Tensor x = Tensor{WEFT_QU8}.resize({1, 16, 16, channels}), filter = Tensor{WEFT_QU8}.resize({32, 3, 3, channels});
    for (size_t i = 0; i < x.size(); ++i) x.set_code(i, i < x.size() / 2 || i / channels % 2 ? 255 : 0);
    for (size_t i = 0; i < filter.size(); ++i) filter.set_code(i, i < filter.size() / 2 || random.one_in(2) ? 255 : 0);
    TestGraph graph;
    graph.output(graph.add({.op = WEFT_OP_CONVOLUTION_2D}, {graph.input(x), graph.constant(filter)},
                           {.type = WEFT_QU8, .scale = 2300.0F * static_cast<float>(channels)}));
    expect_matches_reference(graph);
    EXPECT_NE(describe_plan(create_runtime(graph, {.max_isa = "scalar"}).get())
                  .find(channels == 56 ? "winograd4" : "winograd2"),
              std::string::npos);
  }
}

TEST(Convolution, PadsAQuantizedInputWithItsZeroPoint) {
  TestGraph graph;
  const weft_id x = graph.input(make_tensor({1, 1, 4, 1}, {1, 2, 3, 4}, {.type = WEFT_QI8, .zero_point = -5}));
  const weft_id ones = graph.constant(make_tensor({1, 1, 4, 1}, {1, 1, 1, 1}, {WEFT_QI8}));
  graph.output(
      graph.add({.op = WEFT_OP_CONVOLUTION_2D, .window = {.pad_before = {0, 1}, .pad_after = {0, 2}}}, {x, ones}));
  expect_values(graph, {6, 10, 9, 7});
}

TEST(Convolution, PadsEachDynamicallyQuantizedImageWithItsOwnZero) {
  std::vector<double> pixels(18, 1), sums{4, 6, 4, 6, 9, 6, 4, 6, 4};
  for (size_t i = 0; i < 9; ++i) {
    pixels[9 + i] = -1;
    sums.push_back(-sums[i]);
  }
  TestGraph graph;
  const weft_id x = graph.input(make_tensor({2, 3, 3, 1}, pixels)),
                ones = graph.constant(make_tensor({1, 3, 3, 1}, pixels, {WEFT_QI8}));
  graph.output(graph.add({.op = WEFT_OP_CONVOLUTION_2D, .window = {.padding = WEFT_PADDING_SAME}}, {x, ones}));
  expect_values(graph, sums);
}

TEST(Convolution, ServesOtherShapesWithTheSameWeights) {
  Random random(3);
  TestGraph graph;
  const weft_id x = graph.input(random.tensor({1, 20, 20, 32}));
  graph.output(add_convolution(graph, random, add_convolution(graph, random, x, 32, 32, 3), 32, 0, 3, 2));
  const RuntimeHandle runtime = create_runtime(graph);
  for (const Dims& dims : {Dims{1, 1, 1, 32}, Dims{0, 5, 5, 32}, Dims{2, 0, 3, 32}, Dims{3, 7, 24, 32}}) {
    graph.tensors[x].tensor = random.tensor(dims);
    EXPECT_TRUE(outputs_match(invoke(runtime.get(), graph), graph.reference_outputs(), kWinogradTolerance));
  }
  graph.tensors[x].tensor = random.tensor({1, 4, 4, 16});
  EXPECT_THROW(invoke(runtime.get(), graph), StatusError);
}

TEST(Convolution, NamesWhatIsWrong) {
  Random random(4);
  const auto layer = [&](const weft_node& node, const Dims& input, const Dims& filter) {
    return one_layer(random, node, input, filter, {WEFT_F32, WEFT_F32});
  };
  const weft_node plain{.op = WEFT_OP_CONVOLUTION_2D};
  expect_refused(layer(plain, {1, 4, 4, 2}, {3, 1, 1, 5}), WEFT_INVALID_ARGUMENT,
                 "node 0 (convolution_2d): the input [1,4,4,2] has 2 channels");
  expect_refused(layer(plain, {1, 2, 4, 2}, {3, 3, 1, 2}), WEFT_INVALID_ARGUMENT, "height of 3 exceeds");
  expect_refused(layer(plain, {4, 4, 2}, {3, 1, 1, 2}), WEFT_INVALID_ARGUMENT,
                 "must be [batch, height, width, channels]");
  expect_refused(layer({.op = WEFT_OP_CONVOLUTION_2D, .groups = 2}, {1, 4, 4, 2}, {3, 1, 1, 1}), WEFT_INVALID_ARGUMENT,
                 "into 2 groups");
  expect_refused(layer({.op = WEFT_OP_DEPTHWISE_CONVOLUTION_2D}, {1, 4, 4, 2}, {1, 1, 1, 3}), WEFT_INVALID_ARGUMENT,
                 "not a multiple");
  expect_refused(layer({.op = WEFT_OP_CONVOLUTION_2D, .window = {.padding = WEFT_PADDING_SAME, .pad_after = {1, 0}}},
                       {1, 4, 4, 2}, {3, 1, 1, 2}),
                 WEFT_INVALID_ARGUMENT, "SAME padding");
  expect_refused(one_layer(random, plain, {1, 4, 4, 2}, {3, 1, 1, 2}, {WEFT_QI8, WEFT_F32}), WEFT_UNSUPPORTED,
                 "qi8 with a filter of f32");
}

}  // namespace
}  // namespace weft::test
