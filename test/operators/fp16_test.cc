// The option `fp16_arithmetic`.
#include "ukernels/fp16.h"

#include <cmath>

#include "support/expect.h"
#include "support/layers.h"
#include "ukernels/levels.h"

namespace weft::test {
namespace {

constexpr weft_runtime_options kInFp16{.fp16_arithmetic = true};

bool computes_in_fp16(const char* level) {
  return host_cpu().neon_fp16 && (*select_kernels(host_cpu(), level))->fp16.gemm.run;
}

// Convolutions with every kind of neighbour: fused or not, with an fp16 kernel or without, and outputs in between.
TestGraph mixed_precision_graph(Random& random) {
  TestGraph graph;
  const weft_type type = random.pick({WEFT_F32, WEFT_F32, WEFT_F16});
  size_t channels = random.between(2, 20);
  weft_id x = graph.input(
      random.tensor({random.between(1, 2), random.between(1, 9), random.between(1, 12), channels}, type, 1));
  for (int layer = 0; layer < 3; ++layer) {
    const weft_id before = x;
    const size_t outputs = random.pick<size_t>({0, channels, random.between(2, 40)});
    x = add_convolution(graph, random, x, channels, outputs, random.pick({1, 2, 3, 5}), 1, random.bounds());
    if (random.one_in(3)) graph.output(x);
    const bool keeps_shape = outputs == 0 || outputs == channels;
    if (!keeps_shape) channels = outputs;
    const weft_id other = keeps_shape ? before : graph.constant(random.tensor({channels}, type, 1));
    switch (random.between(0, 3)) {
      case 0:
        x = graph.add(
            {.op = random.pick({WEFT_OP_ADD, WEFT_OP_SUBTRACT, WEFT_OP_MULTIPLY, WEFT_OP_PRELU, WEFT_OP_MAXIMUM})},
            {x, other});
        break;
      case 1:
        x = graph.add({.op = random.pick({WEFT_OP_HARD_SWISH, WEFT_OP_LEAKY_RELU, WEFT_OP_SILU}), .alpha = 0.2F}, {x});
        break;
      case 2:
        x = graph.add({.op = WEFT_OP_CONCATENATE, .axis = -1}, {x, x});
        channels *= 2;
        break;
      default:
        x = graph.add({.op = WEFT_OP_AVERAGE_POOLING_2D, .window = {.size = {2, 2}, .padding = WEFT_PADDING_SAME}},
                      {x});
    }
  }
  graph.output(
      add_weighted(graph, random, {.op = WEFT_OP_FULLY_CONNECTED}, x, {random.between(1, 70), channels}, type));
  return graph;
}

// y = weight * (x[0] + x[1] + ...) for `depth` inputs of `value`.
TestGraph scaled_sum(size_t depth, double value, double weight) {
  TestGraph graph;
  const weft_id x = graph.input(make_tensor({1, depth}, std::vector(depth, value)));
  graph.output(graph.add({.op = WEFT_OP_FULLY_CONNECTED},
                         {x, graph.constant(make_tensor({1, depth}, std::vector(depth, weight)))}));
  return graph;
}

TEST(Fp16Option, ChangesNothingWithoutTheInstructions) {
  for_each_seed(10, [](Random& random) {
    const TestGraph graph = mixed_precision_graph(random);
    for (const char* level : runnable_levels()) {
      if (computes_in_fp16(level)) continue;
      EXPECT_TRUE(same_bits(run(graph, {.max_isa = level, .fp16_arithmetic = true}), run(graph, {.max_isa = level})));
    }
  });
}

class Fp16Arithmetic : public testing::Test {
  void SetUp() override {
    if (!computes_in_fp16(nullptr)) GTEST_SKIP() << "this processor has no fp16 arithmetic";
  }
};

TEST_F(Fp16Arithmetic, IsCloseToTheReferenceAndOnlyUsedOnRequest) {
  std::string plans;
  for_each_seed(100, [&](Random& random) {
    const TestGraph graph = mixed_precision_graph(random);
    weft_runtime_options options = kInFp16;
    options.disabled_optimizations = random.pick({0, int{WEFT_OPTIMIZE_WINOGRAD}, int{WEFT_OPTIMIZE_ALL}});
    expect_matches_reference(graph, {1e-2, 1e-2}, options);
    plans += describe_plan(create_runtime(graph, options).get());
    EXPECT_EQ(describe_plan(create_runtime(graph).get()).find("fp16"), std::string::npos);
  });
  if (!runs_all_seeds()) return;
  for (const char* words :
       {"gemm_fp16", "depthwise_fp16_w3", "depthwise_fp16_taps", "add fp16", "hard_swish fp16", "+silu"}) {
    EXPECT_NE(plans.find(words), std::string::npos) << words << " was never chosen";
  }
}

TEST_F(Fp16Arithmetic, RoundsAndOverflows) {
  EXPECT_EQ(run(scaled_sum(1, 2049, 1), kInFp16)[0].get(0), 2048);
  EXPECT_EQ(run(scaled_sum(2, 40000, 1), kInFp16)[0].get(0), INFINITY);
}

// One running sum of ones would stall at 2048.
TEST_F(Fp16Arithmetic, LongSumsDoNotStall) { EXPECT_EQ(run(scaled_sum(32768, 1, 1), kInFp16)[0].get(0), 32768); }

TEST_F(Fp16Arithmetic, ReductionsStayInFp32) {
  // The product by one puts the node's input in fp16.
  const auto first_result = [](const weft_node& node, size_t count, double value) {
    TestGraph graph;
    const weft_id x = graph.input(make_tensor({count, 1}, std::vector(count, value)));
    const weft_id same = graph.add({.op = WEFT_OP_FULLY_CONNECTED}, {x, graph.constant(make_tensor({1, 1}, {1}))});
    graph.output(graph.add(node, {graph.add({.op = WEFT_OP_RESHAPE, .dims = {1, {-1}}}, {same})}));
    return run(graph, kInFp16)[0].get(0);
  };
  EXPECT_EQ(first_result({.op = WEFT_OP_REDUCE_MEAN}, 65536, 2), 2);
  EXPECT_NEAR(first_result({.op = WEFT_OP_RMS_NORM}, 128, -300), -1, 1e-5);
  EXPECT_EQ(first_result({.op = WEFT_OP_SOFTMAX}, 32768, 0), 0x1p-15);
}

TEST_F(Fp16Arithmetic, ASlopeOutsideItsRangeLeavesPositiveValuesAlone) {
  TestGraph graph;
  const weft_id x = graph.input(make_tensor({1, 1}, {3}));
  const weft_id same = graph.add({.op = WEFT_OP_FULLY_CONNECTED}, {x, graph.constant(make_tensor({1, 1}, {1}))});
  graph.output(graph.add({.op = WEFT_OP_LEAKY_RELU, .alpha = 1e5F}, {same}));
  EXPECT_EQ(run(graph, kInFp16)[0].get(0), 3);
}

TEST_F(Fp16Arithmetic, FollowsAReshape) {
  for_each_seed(30, [](Random& random) {
    TestGraph graph = mixed_precision_graph(random);
    const RuntimeHandle runtime = create_runtime(graph, kInFp16);
    Tensor& image = graph.tensors[0].tensor;
    image = random.tensor({random.between(1, 3), random.between(1, 9), random.between(1, 12), image.dims[3]},
                          image.type, 1);
    EXPECT_TRUE(outputs_match(invoke(runtime.get(), graph), graph.reference_outputs(), {1e-2, 1e-2}));
  });
}

TEST_F(Fp16Arithmetic, WeightsOutsideItsRangeStayInFp32) {
  for (const double weight : {0x1p17, 0x1p-30}) {
    EXPECT_EQ(run(scaled_sum(1, 2049, weight), kInFp16)[0].get(0), 2049 * weight);
  }
}

}  // namespace
}  // namespace weft::test
