// Whole graphs, with optimisations on against off.
#include <cmath>
#include <set>

#include "base/cpu.h"
#include "support/expect.h"
#include "support/layers.h"
#include "support/partition.h"
#include "ukernels/levels.h"

namespace weft::test {
namespace {

// Of an output's length.
constexpr double kOptimizedError = 2e-5;
constexpr weft_bounds kRelu6{true, 0, 6};

// Grows a network block by block from an image.
class NetworkBuilder {
 public:
  NetworkBuilder(Random& random, weft_type type, const Dims& image)
      : random(random), type(type), x(graph.input(random.fill(centred_encoding(2), image))), channels(image[3]) {}

  // A zero point at the end of the range would leave little for later layers to tell apart.
  Tensor centred_encoding(double spread) {
    Tensor encoding = random.encoding(type, spread);
    if (encoding.is_quantized()) {
      encoding.zero_point = static_cast<int32_t>(random.between(100, 150)) - (type == WEFT_QI8 ? 128 : 0);
    }
    return encoding;
  }

  weft_id node(const weft_node& node, const std::vector<weft_id>& inputs) {
    return graph.add(node, inputs, centred_encoding(4));
  }

  // With `outputs` of 0 it is depthwise.
  weft_id convolve(size_t outputs, size_t size, uint32_t stride = 1, weft_bounds bounds = {}) {
    x = add_convolution(graph, random, x, channels, outputs, size, stride, bounds);
    graph.tensors[x].tensor = centred_encoding(4);
    if (outputs) channels = outputs;
    return x;
  }

  void inverted_residual(size_t expansion, size_t outputs, uint32_t stride) {
    const weft_id skip = x;
    const bool adds = stride == 1 && outputs == channels;
    if (expansion > 1) convolve(channels * expansion, 1, 1, kRelu6);
    convolve(0, 3, stride, kRelu6);
    convolve(outputs, 1);
    if (adds) x = node({.op = WEFT_OP_ADD}, {skip, x});
  }

  void basic_residual(size_t outputs, uint32_t stride) {
    const weft_id input = x;
    const size_t inputs = channels;
    const weft_id skip = stride == 1 && outputs == inputs ? input : convolve(outputs, 1, stride);
    x = input;
    channels = inputs;
    convolve(outputs, 3, stride, kRelu6);
    x = node({.op = WEFT_OP_ADD, .bounds = kRelu6}, {skip, convolve(outputs, 3)});
  }

  weft_id global_mean() { return graph.add({.op = WEFT_OP_REDUCE_MEAN, .axes = {2, {1, 2}}, .keep_dims = true}, {x}); }
  void max_pool(uint32_t size, uint32_t stride) {
    x = graph.add({.op = WEFT_OP_MAX_POOLING_2D,
                   .window = {.size = {size, size}, .stride = {stride, stride}, .padding = WEFT_PADDING_SAME}},
                  {x});
  }

  void squeeze_and_excite() {
    const weft_id gated = x;
    x = global_mean();
    x = node({.op = WEFT_OP_MULTIPLY}, {gated, node({.op = WEFT_OP_SIGMOID}, {convolve(channels, 1)})});
  }

  void classify() {
    graph.output(x);
    x = global_mean();
    graph.output(add_weighted(graph, random, {.op = WEFT_OP_FULLY_CONNECTED}, x, {100, channels}, type));
  }

  // Spelt out, as converters do.
  void normalize(bool centred) {
    const weft_node mean{.op = WEFT_OP_REDUCE_MEAN, .axes = {1, {-1}}, .keep_dims = true};
    if (centred) x = node({.op = WEFT_OP_SUBTRACT}, {x, node(mean, {x})});
    const weft_id squares = node(mean, {node({.op = WEFT_OP_SQUARE}, {x})});
    const weft_id under_root = node({.op = WEFT_OP_ADD}, {squares, graph.constant(make_tensor({}, {0.1}))});
    x = node({.op = WEFT_OP_MULTIPLY}, {x, node({.op = WEFT_OP_RSQRT}, {under_root})});
    x = node({.op = WEFT_OP_MULTIPLY}, {x, graph.constant(random.tensor({channels}))});
  }

  // The image's rows are the tokens, and its columns the heads.
  void attend() {
    const weft_node by_head{.op = WEFT_OP_TRANSPOSE, .axes = {4, {0, 2, 1, 3}}};
    const weft_id input = x;
    const auto project = [&] {
      x = input;
      return node(by_head, {convolve(channels, 1)});
    };
    const weft_id scores = node({.op = WEFT_OP_MATRIX_MULTIPLY, .transpose_b = true}, {project(), project()});
    const weft_id scaled = node({.op = WEFT_OP_MULTIPLY}, {scores, graph.constant(make_tensor({}, {0.05}))});
    const weft_id mixed = node({.op = WEFT_OP_MATRIX_MULTIPLY}, {node({.op = WEFT_OP_SOFTMAX}, {scaled}), project()});
    x = node({.op = WEFT_OP_ADD}, {input, node(by_head, {mixed})});
  }

  void add_random_block() {
    const weft_id before = x;
    const size_t kept = channels, width = size_t{8} * random.between(2, 5);
    switch (random.between(0, type == WEFT_F32 ? 13 : 10)) {
      case 0: return inverted_residual(3, random.one_in(2) ? channels : width, 1);
      case 1: return basic_residual(width, 1);
      case 2: return max_pool(random.between(2, 3), random.between(1, 2));
      case 3:
        x = graph.add(
            {.op = WEFT_OP_PAD, .pad = {.before = {0, random.between(0, 2), 1}, .after = {0, 1, random.between(0, 2)}}},
            {x});
        convolve(random.pick<size_t>({0, width}), random.between(2, 5), random.between(1, 2));
        return;
      case 4: x = graph.add({.op = WEFT_OP_CLAMP, .bounds = {true, -1, 2}}, {convolve(width, 1)}); return;
      case 5:
        convolve(0, 5);
        x = node({.op = WEFT_OP_MULTIPLY}, {x, node({.op = WEFT_OP_SIGMOID}, {x})});
        return;
      case 6: x = node({.op = random.pick({WEFT_OP_HARD_SWISH, WEFT_OP_GELU})}, {convolve(width, 3)}); return;
      case 7:
        convolve(width, 1);
        x = node({.op = WEFT_OP_PRELU}, {x, graph.constant(random.tensor({channels}, type, 0.5))});
        return;
      case 8: return squeeze_and_excite();
      case 9:
        convolve(width, 1);
        graph.tensors[x].tensor = Tensor(graph.tensors[before].tensor).resize({});
        x = graph.add({.op = WEFT_OP_CONCATENATE, .axis = -1}, {before, x});
        channels += kept;
        return;
      case 11: return normalize(random.one_in(2));
      case 12: return attend();
      case 13:
        convolve(1, 3);
        x = node({.op = WEFT_OP_MULTIPLY}, {before, node({.op = WEFT_OP_SIGMOID}, {x})});
        channels = kept;
        return;
      default:
        max_pool(2, 2);
        x = add_weighted(
            graph, random,
            {.op = WEFT_OP_TRANSPOSED_CONVOLUTION_2D, .window = {.stride = {2, 2}, .padding = WEFT_PADDING_SAME}}, x,
            {width, 3, 3, channels}, type);
        channels = width;
    }
  }

  Random& random;
  weft_type type;
  TestGraph graph;
  weft_id x;
  size_t channels;
};

double relative_distance(const Tensor& got, const Tensor& wanted) {
  double difference = 0, length = 0;
  for (size_t i = 0, size = wanted.size(); i < size; ++i) {
    difference += std::pow(got.get(i) - wanted.get(i), 2);
    length += std::pow(wanted.get(i), 2);
  }
  return std::sqrt(difference / std::max(length, 1e-30));
}

TEST(Optimizations, ChangeNothingButRounding) {
  std::string plans[2];
  for_each_seed(64, [&](Random& random) {
    const weft_type type = random.pick({WEFT_F32, WEFT_F32, WEFT_QI8, WEFT_QU8});
    // Either small enough for Winograd's smaller tile, or large enough to outgrow a core's cache, so that chains form.
    const bool small = random.one_in(2);
    const uint32_t side = small ? random.between(4, 6) : type == WEFT_F32 ? 70 : 140;
    NetworkBuilder net(
        random, type, {random.between(1, 2), random.between(side / 2, side), random.between(side, side + side / 8), 3});
    net.convolve(32, 3);
    if (small) net.convolve(32, 3);
    for (int block = 0; block < 5; ++block) {
      net.add_random_block();
      if (random.one_in(8)) net.graph.output(net.x);
    }
    net.graph.output(net.x);

    // What is worth choosing differs between levels.
    const std::vector<const char*> levels = runnable_levels();
    const char* level = random.one_in(2) ? levels.back() : levels[random.bits() % levels.size()];
    const RuntimeHandle runtime = create_runtime(net.graph, {.max_isa = level});
    const std::string plan = describe_plan(runtime.get());
    plans[type != WEFT_F32] += plan;
    const std::vector<Tensor> optimized = invoke(runtime.get(), net.graph);
    ASSERT_TRUE(
        same_bits(optimized, run(net.graph, {.max_isa = level, .disabled_optimizations = WEFT_OPTIMIZE_CHAINS})))
        << plan;
    ASSERT_TRUE(same_bits(optimized, run_in_random_pieces(net.graph, {.max_isa = level}, random))) << plan;
    const std::vector<Tensor> plain = run(net.graph, {.max_isa = level, .disabled_optimizations = WEFT_OPTIMIZE_ALL});
    for (size_t i = 0; i < plain.size(); ++i) {
      EXPECT_LE(relative_distance(optimized[i], plain[i]), type == WEFT_F32 ? kOptimizedError : 0) << plan;
    }
  });
  if (!runs_all_seeds()) return;
  for (const std::string& plan : plans) {
    for (const char* words : {"+pad", "+clamp", "+add", "+silu", "+hard_swish", "+gelu", "+prelu", "chain("}) {
      EXPECT_NE(plan.find(words), std::string::npos)
          << words << " was never chosen for " << (&plan == plans ? "floats" : "8 bits");
    }
  }
  for (const char* words : {"winograd4", "winograd2", "layer_norm", "rms_norm", "attention+transpose", "x1\n"}) {
    EXPECT_NE(plans[0].find(words), std::string::npos) << words << " was never chosen";
  }
}

TEST(Optimizations, FewChannelsTakeShorterVectors) {
  if (!(*select_kernels(host_cpu(), nullptr))->narrower) GTEST_SKIP() << "this level has one width";
  Random random(0);
  NetworkBuilder net(random, WEFT_F32, {1, 9, 9, 4});
  net.convolve(8, 1);
  net.convolve(0, 3);
  net.graph.output(net.convolve(64, 1));
  const std::string plan = describe_plan(create_runtime(net.graph).get());
  EXPECT_LT(plan.find("gemm_f32_8x8"), plan.find("gemm_f32_6x64")) << plan;
  EXPECT_NE(plan.find("gemm_f32_6x64"), std::string::npos) << plan;
  expect_matches_reference(net.graph);
}

TEST(Optimizations, ConcatenateWithoutCopying) {
  Random random(0);
  NetworkBuilder net(random, WEFT_F32, {1, 9, 9, 4});
  const weft_id first = net.convolve(16, 1);
  net.x = net.graph.add({.op = WEFT_OP_CONCATENATE, .axis = 3}, {first, net.convolve(0, 3)});
  net.channels = 32;
  net.graph.output(net.convolve(5, 3));
  expect_matches_reference(net.graph);
  EXPECT_EQ(describe_plan(create_runtime(net.graph).get()).find("concatenate"), std::string::npos);
}

TEST(Optimizations, SqueezeAndExciteWithoutAPassOfTheirOwn) {
  Random random(0);
  // Twice the size of a core's cache.
  NetworkBuilder net(random, WEFT_F32, {2, host_cpu().l2_bytes / (sizeof(float) * 40 * 32) + 1, 40, 3});
  net.convolve(32, 1);
  net.convolve(0, 3);
  net.squeeze_and_excite();
  net.convolve(8, 1);
  net.graph.output(net.x);
  const RuntimeHandle runtime = create_runtime(net.graph);
  const std::string plan = describe_plan(runtime.get());
  EXPECT_NE(plan.find("depthwise_f32_w3s1 > reduce_mean f32)"), std::string::npos) << plan;
  EXPECT_NE(plan.find("chain(multiply > gemm"), std::string::npos) << plan;
  EXPECT_TRUE(
      same_bits(invoke(runtime.get(), net.graph), run(net.graph, {.disabled_optimizations = WEFT_OPTIMIZE_CHAINS})));
  expect_matches_reference(net.graph);
}

void expect_exact_and_varied(const TestGraph& graph) {
  expect_matches_reference(graph, kExact);
  for (const Tensor& output : run(graph)) EXPECT_GT(std::set(output.bytes.begin(), output.bytes.end()).size(), 20);
}

TEST(QuantizedNetworks, MobileNetV2IsExact) {
  Random random(1);
  NetworkBuilder net(random, WEFT_QI8, {1, 96, 96, 3});
  net.convolve(32, 3, 2, kRelu6);
  const uint32_t stages[][4] = {{1, 16, 1, 1}, {6, 24, 2, 2},  {6, 32, 3, 2}, {6, 64, 4, 2},
                                {6, 96, 3, 1}, {6, 160, 3, 2}, {6, 320, 1, 1}};
  for (const auto& [expansion, outputs, blocks, stride] : stages) {
    for (size_t block = 0; block < blocks; ++block) net.inverted_residual(expansion, outputs, block == 0 ? stride : 1);
  }
  net.convolve(1280, 1, 1, kRelu6);
  net.classify();
  expect_exact_and_varied(net.graph);
}

TEST(QuantizedNetworks, ResNet18IsExact) {
  Random random(2);
  NetworkBuilder net(random, WEFT_QI8, {1, 64, 64, 3});
  net.convolve(64, 7, 2, kRelu6);
  net.max_pool(3, 2);
  for (size_t block = 0; block < 8; ++block) net.basic_residual(64 << block / 2, block >= 2 && block % 2 == 0 ? 2 : 1);
  net.classify();
  expect_exact_and_varied(net.graph);
}

}  // namespace
}  // namespace weft::test
