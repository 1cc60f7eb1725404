// The rewrites that run once, before weights are packed.
#include <algorithm>
#include <numeric>

#include "subgraph/speller.h"
#include "support/layers.h"
#include "support/parameters.h"

namespace weft::test {
namespace {

using Names = std::vector<std::string>;

weft_id to_nhwc(Speller& s, weft_id x) { return s.transpose(x, {0, 2, 3, 1}); }
weft_id to_nchw(Speller& s, weft_id x) { return s.transpose(x, {0, 3, 1, 2}); }

// As a reader of an NCHW format writes it.
weft_id nchw_convolution(Speller& s, weft_id x, size_t outputs) {
  return to_nchw(s, add_convolution(s.graph, s.random, to_nhwc(s, x), s.dims(x)[1], outputs, s.random.pick({1, 3})));
}

weft_id nchw_block(Speller& s, weft_id x) {
  const size_t channels = s.dims(x)[1];
  const weft_id y = nchw_convolution(s, x, channels);
  switch (s.random.between(0, 6)) {
    case 0: return s.add(s.multiply(y, s.constant({channels, 1, 1})), s.constant({1, channels, 1, 1}));
    case 1: return s.node(WEFT_OP_TANH, {s.add(x, y)});
    case 2: return s.graph.add({.op = WEFT_OP_CONCATENATE, .axis = 1}, {x, y});
    case 3: return s.graph.add({.op = WEFT_OP_PAD, .pad = {.before = {0, 1, 0, 1}, .value = 1}}, {y});
    case 4: return s.graph.add({.op = WEFT_OP_SLICE, .slice = {3, {0, 1, 0}, {9, 99, 99}}}, {y});
    case 5: return s.graph.add({.op = WEFT_OP_SOFTMAX, .axes = {1, {1}}}, {y});
    default: {
      const weft_id mean = s.graph.add({.op = WEFT_OP_REDUCE_MEAN, .axes = {2, {2, -1}}, .keep_dims = true}, {y});
      return s.multiply(y, s.node(WEFT_OP_SIGMOID, {nchw_convolution(s, mean, channels)}));
    }
  }
}

TEST(Simplify, AnNchwNetworkKeepsOnlyItsOuterTransposes) {
  for_each_seed(60, [](Random& random) {
    Speller s(random);
    weft_id x = nchw_convolution(s, s.input({random.between(1, 2), 3, 4, 5}), 6);
    for (int block = 0; block < 3; ++block) x = nchw_block(s, x);
    const Names steps = s.checked_steps(nchw_convolution(s, x, 2), {2e-4, 2e-4});
    EXPECT_EQ(count_steps(steps, "transpose"), 2) << testing::PrintToString(steps);
  });
}

TEST(Simplify, ConvolutionsOfSignalsKeepOnlyTheirOuterTransposes) {
  for (const int64_t axis : {2, 3}) {
    Random random(axis);
    Speller s(random);
    weft_id x = s.input({2, 4, 9});
    for (int layer = 0; layer < 3; ++layer) {
      x = nchw_convolution(s, s.graph.add({.op = WEFT_OP_EXPAND_DIMS, .axes = {1, {axis}}}, {x}), 4);
      x = s.node(WEFT_OP_TANH, {s.graph.add({.op = WEFT_OP_SQUEEZE, .axes = {1, {axis}}}, {x})});
    }
    const std::string layer = "convolution_2d+tanh";
    EXPECT_EQ(s.checked_steps(x), (Names{"transpose", layer, layer, layer, "transpose"}));
  }
}

weft_id random_passable_node(Speller& s, weft_id x) {
  const Dims dims = s.dims(x);
  const int32_t axis = signed_axis(s.random, s.random.between(0, dims.size() - 1), dims.size());
  switch (s.random.between(0, 6)) {
    case 0: return s.graph.add(random_slice(s.random, dims), {x});
    case 1: return s.graph.add(random_pad(s.random, dims), {x});
    case 2: return s.graph.add(random_reduction(WEFT_OP_REDUCE_MAX, dims.size(), s.random), {x});
    case 3: return s.graph.add({.op = WEFT_OP_EXPAND_DIMS, .axes = {1, {axis}}}, {x});
    case 4: return s.graph.add({.op = WEFT_OP_CONCATENATE, .axis = axis}, {x, s.constant(dims), x});
    case 5: return s.graph.add({.op = WEFT_OP_SOFTMAX, .axes = {1, {axis}}}, {x});
    default: return s.subtract(x, s.random.one_in(2) ? s.constant({dims.back()}) : s.input(dims));
  }
}

TEST(Simplify, TransposesPassAnyNodeWithoutChangingItsResult) {
  for_each_seed(300, [](Random& random) {
    Speller s(random);
    weft_id x = s.input(random.dims(random.between(2, 4), 4));
    for (int step = 0; step < 3 && !s.dims(x).empty() && count_of(s.dims(x)) != 0; ++step) {
      x = random_passable_node(s, s.graph.add(random_transposition(random, s.dims(x).size()), {x}));
      if (random.one_in(4)) x = s.reshape(x, {count_of(s.dims(x)), 1});
    }
    s.checked_steps(x);
  });
}

TEST(Simplify, ATransposeDoesNotPassAnOperandWhoseRankMayChange) {
  Random random(0);
  Speller s(random);
  const weft_id first = s.transpose(s.input({2, 3}), {1, 0});
  const weft_id other = s.graph.input(random.tensor({3, 2}));
  s.graph.output(s.transpose(s.node(WEFT_OP_ABS, {s.add(first, other)}), {1, 0}));
  const RuntimeHandle runtime = create_runtime(s.graph);
  s.graph.tensors[other].tensor = random.tensor({2});
  EXPECT_TRUE(outputs_match(invoke(runtime.get(), s.graph), s.graph.reference_outputs(), {}));
}

TEST(Simplify, AShapeIsStillReadFromATransposeThatIsGone) {
  Random random(0);
  Speller s(random);
  const weft_id x = s.graph.input(random.tensor({1, 4, 5, 3}));
  const weft_id middle = to_nchw(s, s.node(WEFT_OP_ABS, {x}));
  s.graph.output(s.graph.add({.op = WEFT_OP_SHAPE}, {middle}, {.type = WEFT_I32}));
  s.graph.output(s.node(WEFT_OP_NEGATE, {to_nhwc(s, middle)}));
  const RuntimeHandle runtime = create_runtime(s.graph);
  s.graph.tensors[x].tensor = random.tensor({2, 6, 7, 3});
  EXPECT_TRUE(outputs_match(invoke(runtime.get(), s.graph), s.graph.reference_outputs(), kExact));
  EXPECT_EQ(describe_plan(runtime.get()).find("transpose"), std::string::npos);
}

weft_id random_layer(Speller& s, weft_id x, size_t channels) {
  const weft_node product{.op = WEFT_OP_FULLY_CONNECTED, .transpose_b = s.random.one_in(2)};
  switch (s.random.between(0, 3)) {
    case 0: return add_convolution(s.graph, s.random, x, channels, s.random.pick<size_t>({0, channels}), 3);
    case 1:
      return add_weighted(s.graph, s.random, {.op = WEFT_OP_TRANSPOSED_CONVOLUTION_2D}, x, {channels, 2, 2, channels},
                          WEFT_F32);
    case 2: return s.graph.add(product, {x, s.constant({channels, channels})});
    default:
      return s.graph.add({.op = WEFT_OP_MATRIX_MULTIPLY, .transpose_b = product.transpose_b},
                         {x, s.constant({channels, channels})});
  }
}

TEST(Simplify, ScalesAndShiftsVanishIntoWeights) {
  for_each_seed(80, [](Random& random) {
    Speller s(random);
    const size_t channels = random.between(2, 9);
    weft_id y = random_layer(s, s.input({1, 3, 4, channels}), channels);
    TestGraph bare = s.graph;
    bare.output(y);
    // More than an epilogue would hold.
    for (int stage = 0; stage < 6; ++stage) {
      const Dims dims = random.pick<Dims>({{}, {channels}});
      Tensor operand = random.tensor(dims);
      for (size_t i = 0; i < operand.size(); ++i) operand.set(i, random.real(0.5, 1.5));
      const weft_op op = random.pick({WEFT_OP_ADD, WEFT_OP_SUBTRACT, WEFT_OP_MULTIPLY, WEFT_OP_DIVIDE});
      y = s.graph.add({.op = op, .bounds = stage == 5 ? random.bounds() : weft_bounds{}},
                      {y, s.graph.constant(operand)});
    }
    EXPECT_EQ(s.checked_steps(y, {2e-4, 2e-4}).size(), 1);
    EXPECT_EQ(info_of(s.graph).weight_bytes, info_of(bare).weight_bytes);
  });
}

TEST(Simplify, AScaleThatWouldOverflowTheWeightsStaysApart) {
  Random random(0);
  Speller s(random);
  const weft_id filter = s.graph.constant(make_tensor({1, 2}, {1e20, -1e20}));
  const weft_id y = s.node(WEFT_OP_FULLY_CONNECTED, {s.input(make_tensor({1, 2}, {2e-20, 1e-20})), filter});
  s.graph.output(s.multiply(y, s.number(1e30)));
  expect_values(s.graph, {1e30});
}

TEST(Simplify, RepeatedAndDeadNodesGo) {
  Random random(0);
  Speller s(random);
  const weft_id x = s.input({4, 3});
  const auto branch = [&](double power) { return s.node(WEFT_OP_SIN, {s.node(WEFT_OP_ADD, {x, s.number(power)})}); };
  s.node(WEFT_OP_EXP, {x});
  const weft_id y = s.node(WEFT_OP_SUBTRACT, {s.node(WEFT_OP_MULTIPLY, {branch(3), branch(3)}), branch(4)});
  EXPECT_EQ(s.checked_steps(y), (Names{"add", "sin", "multiply", "add", "sin", "subtract"}));
}

TEST(Simplify, ReadsOfAnExternalBeforeAndAfterAWriteStayApart) {
  Random random(0);
  TestGraph graph;
  const weft_id state = graph.define(random.tensor({5}), WEFT_INPUT_OUTPUT);
  const weft_id before = graph.add({.op = WEFT_OP_EXP}, {state});
  graph.operations.push_back({{.op = WEFT_OP_NEGATE}, {state}, {state}});
  graph.output(graph.add({.op = WEFT_OP_SUBTRACT}, {before, graph.add({.op = WEFT_OP_EXP}, {state})}));
  expect_matches_reference(graph);
}

// ---- Quantise and dequantise -------------------------------------------------------------------------------------

weft_id dequantized(Speller& s, weft_id codes) { return s.graph.add({.op = WEFT_OP_CONVERT}, {codes}, {}); }

weft_id rounded(Speller& s, weft_id x) {
  return dequantized(s, s.graph.add({.op = WEFT_OP_CONVERT}, {x}, s.random.encoding(WEFT_QU8, 8)));
}

// An NCHW convolution whose filter is stored as [out, in, height, width]. `bias_error` is in steps of the bias.
weft_id convolution_on_reals(Speller& s, weft_id x, float input_scale, double bias_error) {
  constexpr size_t kChannels = 4;
  Tensor filter = s.random.tensor({kChannels, kChannels, 3, 3}, WEFT_QI8);
  filter.zero_point = 0;
  std::vector<double> bias;
  for (size_t c = 0; c < kChannels; ++c) {
    filter.scales.push_back(static_cast<float>(s.random.real(0.001, 0.003)));
    bias.push_back((s.random.between(0, 999) + bias_error) * (input_scale * filter.scales.back()));
  }
  const weft_id weights = to_nhwc(s, dequantized(s, s.graph.constant(filter)));
  return to_nchw(s, s.graph.add({.op = WEFT_OP_CONVOLUTION_2D, .window = {.padding = WEFT_PADDING_SAME}},
                                {to_nhwc(s, x), weights, s.graph.constant(make_tensor({kChannels}, bias))}));
}

TEST(Simplify, ConversionsAroundAFloatOperatorMakeItAnIntegerOne) {
  for (const double bias_error : {0.0, 0.3}) {
    Random random(3);
    Speller s(random);
    const Tensor codes = random.tensor({1, 4, 5, 6}, WEFT_QU8);
    const weft_id x = dequantized(s, s.input(codes));
    const weft_id y = convolution_on_reals(s, x, codes.scale, bias_error);
    const weft_id active = s.graph.add({.op = WEFT_OP_CLAMP, .bounds = {true, 0, 6}}, {y});
    const weft_id sum = rounded(s, s.add(rounded(s, active), x));
    // A tie may round either way, which is one step of 16 / 255.
    const Names steps = s.checked_steps(sum, {0.07, 0});
    const auto conversions = std::ranges::count_if(steps, [](const std::string& name) { return name == "convert"; });
    EXPECT_EQ(conversions == 1, bias_error == 0) << testing::PrintToString(steps);
  }
}

}  // namespace
}  // namespace weft::test
