// No pixel may reach an output whose window does not hold it, whatever its value.
#include <cmath>

#include "support/expect.h"
#include "support/layers.h"

namespace weft::test {
namespace {

constexpr weft_node kSameConvolution{.op = WEFT_OP_CONVOLUTION_2D, .window = {.padding = WEFT_PADDING_SAME}};

// A layer whose input is tensor 0 and whose filter is tensor 1. A side of 6 gets the small tile, and 15 the large one.
TestGraph guarded_layer(Random& random, size_t side, size_t channels = 27) {
  TestGraph graph;
  const weft_id x = graph.input(random.tensor({1, side, side, channels}));
  const weft_id filter = graph.constant(random.tensor({43, 3, 3, channels}, WEFT_F32, 0.1));
  graph.output(graph.add(kSameConvolution, {x, filter, graph.constant(random.tensor({43}))}));
  return graph;
}

bool uses_kernel(const TestGraph& graph, const char* kernel) {
  return describe_plan(create_runtime(graph, {.max_isa = "scalar"}).get()).find(kernel) != std::string::npos;
}

void multiply_elements(Tensor& tensor, double factor) {
  for (size_t i = 0; i < tensor.size(); ++i) tensor.set(i, tensor.get(i) * factor);
}

// Compares only the outputs whose window does not hold the pixel.
void expect_clean_around(const TestGraph& graph, size_t pixel, double limit) {
  const Tensor wanted = graph.reference_outputs()[0];
  const size_t side = wanted.dims[1], channels = wanted.dims[3];
  const auto near = [](size_t a, size_t b) { return a <= b + 1 && b <= a + 1; };
  for (const char* level : runnable_levels()) {
    const Tensor got = run(graph, {.max_isa = level})[0];
    for (size_t i = 0; i < got.size(); ++i) {
      if (near(i / channels / side, pixel / side) && near(i / channels % side, pixel % side)) continue;
      ASSERT_NEAR(got.get(i), wanted.get(i), limit) << level << ", output pixel " << i / channels;
    }
  }
}

TEST(WinogradGuard, ValuesThatAreNotFiniteGiveWhatPlainSumsGive) {
  for_each_seed(12, [](Random& random) {
    const size_t side = random.pick({6, 15});
    TestGraph graph = guarded_layer(random, side);
    ASSERT_TRUE(uses_kernel(graph, side == 6 ? "winograd2" : "winograd4"));
    Tensor& x = graph.tensors[0].tensor;
    for (const double value : {double{NAN}, double{INFINITY}, -double{INFINITY}}) {
      x.set(random.between(0, x.size() - 1), value);
    }
    graph.operations[0].node.bounds = random.bounds();
    expect_matches_reference(graph, {2e-4, 2e-5});
  });
}

TEST(WinogradGuard, ALargePixelLeavesOtherOutputsClean) {
  for_each_seed(40, [](Random& random) {
    const size_t side = random.pick({6, 15, 15, 15}), pixel = random.between(0, side * side - 1);
    TestGraph graph = guarded_layer(random, side);
    const double value = random.pick({30.0, -300.0, -9999.0, 1e6, 1e20, -3e38});
    const size_t channels = random.pick({1, 27});
    for (size_t c = 0; c < channels; ++c) graph.tensors[0].tensor.set(pixel * 27 + c, value);
    expect_clean_around(graph, pixel, 2e-4);
  });
}

TEST(WinogradGuard, JudgesAPixelAgainstItsNeighboursAndItsWeights) {
  constexpr size_t kPixel = 4 * 15 + 4;
  Random random(1);
  TestGraph tiny = guarded_layer(random, 15);
  multiply_elements(tiny.tensors[0].tensor, 1e-6);
  multiply_elements(tiny.tensors[2].tensor, 1e-6);
  tiny.tensors[0].tensor.set(kPixel * 27, 1);
  expect_clean_around(tiny, kPixel, 1e-9);

  // Channel 1 is large everywhere, with weights to match. That must not hide the pixel in channel 0.
  TestGraph uneven = guarded_layer(random, 15);
  Tensor &x = uneven.tensors[0].tensor, &filter = uneven.tensors[1].tensor;
  for (size_t i = 1; i < x.size(); i += 27) x.set(i, x.get(i) * 1e6);
  for (size_t i = 1; i < filter.size(); i += 27) filter.set(i, filter.get(i) * 1e-6);
  x.set(kPixel * 27, -99999);
  expect_clean_around(uneven, kPixel, 1e-4);
}

// A power of two changes no rounding, so the bits tell whether each tile was computed in the same way.
TEST(WinogradGuard, KeepsAnImageThatIsLargeEverywhere) {
  Random random(2);
  TestGraph graph = guarded_layer(random, 15);
  std::vector<Tensor> wanted = run(graph);
  EXPECT_FALSE(same_bits(wanted, run(graph, {.disabled_optimizations = WEFT_OPTIMIZE_WINOGRAD})));
  for (Tensor* tensor : {&graph.tensors[0].tensor, &graph.tensors[2].tensor, wanted.data()}) {
    multiply_elements(*tensor, 0x1p30);
  }
  EXPECT_TRUE(same_bits(run(graph), wanted));
}

TEST(WinogradGuard, PlainSumsKeepTheEpilogue) {
  Random random(3);
  TestGraph graph = guarded_layer(random, 15);
  const weft_id sums = graph.operations[0].outputs[0];
  graph.tensors[sums].role = WEFT_INTERNAL;
  const weft_id added = graph.add({.op = WEFT_OP_ADD}, {sums, graph.input(random.tensor({1, 15, 15, 43}))});
  graph.output(graph.add({.op = WEFT_OP_TANH}, {added}));
  graph.tensors[0].tensor.set(size_t{27} * 100, NAN);
  expect_matches_reference(graph, {2e-4, 2e-5});
}

}  // namespace
}  // namespace weft::test
