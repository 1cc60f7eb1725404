#include <cmath>

#include "support/expect.h"
#include "support/layers.h"

namespace weft::test {
namespace {

constexpr Tolerance kProductTolerance{3e-5, 3e-5};

TEST(FullyConnected, MatchesTheReference) {
  for_each_seed(500, [](Random& random) {
    WeightedTypes types = random_weighted_types(random);
    if (random.one_in(5)) types.filter = random.pick({WEFT_QI4, WEFT_QU4});
    const size_t depth = random.between(0, 70), outputs = random.between(1, 140);
    Dims input = random.dims(random.between(0, 2), 6);
    input.push_back(depth);
    const weft_node node{.op = WEFT_OP_FULLY_CONNECTED,
                         .bounds = random.bounds(),
                         .transpose_b = random.one_in(3),
                         .dequantize_filter = random.one_in(4),
                         .one_input_range = random.one_in(4)};
    TestGraph graph;
    const weft_id x = graph.input(random.tensor(input, types.input));
    graph.output(add_weighted(graph, random, node, x, node.transpose_b ? Dims{depth, outputs} : Dims{outputs, depth},
                              types.filter));
    for (size_t id = 1; id + 1 < graph.tensors.size(); ++id) {
      const Tensor& tensor = graph.tensors[id].tensor;
      if (tensor.scales.empty() && !shares_bytes(tensor.type) && random.one_in(4)) graph.tensors[id].role = WEFT_INPUT;
    }
    expect_matches_reference(graph, kProductTolerance);
  });
}

TEST(FullyConnected, NoIntermediateSaturates) {
  struct Case {
    weft_type input_type;
    double input, weight;
    size_t depth;
  };
  for (const auto& [type, input, weight, depth] : {Case{WEFT_QI8, 127, 127, 2},
                                                   {WEFT_QU8, 255, 127, 2},
                                                   {WEFT_QI8, -128, -128, 1024},
                                                   {WEFT_QU8, 255, -128, 1024}}) {
    for (const size_t rows : {1, 20}) {
      // The bias leaves 8 only if the sum is exact.
      TestGraph graph;
      const weft_id x = graph.input(make_tensor({rows, depth}, std::vector(rows * depth, input), {type}));
      const weft_id filter = graph.constant(make_tensor({1, depth}, std::vector(depth, weight), {WEFT_QI8}));
      const weft_id bias =
          graph.constant(make_tensor({1}, {8 - input * weight * static_cast<double>(depth)}, {WEFT_I32}));
      graph.output(graph.add({.op = WEFT_OP_FULLY_CONNECTED}, {x, filter, bias}));
      expect_values(graph, std::vector(rows, 8.0));
    }
  }
}

TEST(FullyConnected, ScalesTheBiasByTheScalesOfAnEmptyFilter) {
  TestGraph graph;
  const weft_id x = graph.input(Tensor{WEFT_QI8}.resize({1, 0}));
  const weft_id filter = graph.constant(Tensor{.type = WEFT_QI8, .scales = {0.1F, 0.2F}}.resize({2, 0}));
  graph.output(graph.add({.op = WEFT_OP_FULLY_CONNECTED},
                         {x, filter, graph.constant(make_tensor({2}, {100, 100}, {WEFT_I32}))}));
  expect_values(graph, {10, 20});
}

TEST(FullyConnected, RefusesBadQuantization) {
  const auto with_filter = [](const Tensor& encoding) {
    TestGraph graph;
    const weft_id x = graph.input(Tensor{}.resize({1, 64}));
    graph.output(graph.add({.op = WEFT_OP_FULLY_CONNECTED}, {x, graph.constant(Tensor(encoding).resize({2, 64}))}));
    return graph;
  };
  for (const float scale : {INFINITY, NAN}) {
    expect_refused(with_filter({.type = WEFT_QI8, .scale = scale}), WEFT_INVALID_ARGUMENT, "not finite");
    expect_refused(with_filter({.type = WEFT_QI8, .scales = {1, scale}}), WEFT_INVALID_ARGUMENT, "not finite");
  }
  expect_refused(with_filter({.type = WEFT_QI8, .zero_point = 128}), WEFT_INVALID_ARGUMENT, "zero point 128");
  expect_refused(with_filter({.type = WEFT_QU4, .zero_point = 16}), WEFT_INVALID_ARGUMENT, "zero point 16");
  expect_refused(with_filter({.type = WEFT_QI2, .scales = {1, 1}, .zero_points = {0, 2}}), WEFT_INVALID_ARGUMENT,
                 "zero point 2");
  expect_refused(with_filter({.type = WEFT_QI8, .scales = {1, 1, 1}}), WEFT_INVALID_ARGUMENT,
                 "3 scales are given, but it takes 2");
  expect_refused(with_filter({.type = WEFT_QI4, .scales = {1, 1}, .block_size = 48}), WEFT_INVALID_ARGUMENT,
                 "2 scales are given, but it takes 4");
  expect_refused(with_filter({.type = WEFT_QI8, .scales = std::vector(64, 1.0F), .scale_axis = 1}), WEFT_UNSUPPORTED,
                 "along axis 1");
}

TEST(MatrixMultiply, BroadcastsAndTransposes) {
  for_each_seed(300, [](Random& random) {
    const WeightedTypes types = random_weighted_types(random);
    const weft_node node{.op = WEFT_OP_MATRIX_MULTIPLY,
                         .bounds = random.bounds(),
                         .transpose_a = random.one_in(3),
                         .transpose_b = random.one_in(2)};
    const Dims batch = random.dims(random.between(0, 3), 3);
    const size_t m = random.between(1, 20), k = random.between(0, 30), n = random.between(1, 40);
    const auto operand = [&](size_t rows, size_t columns, bool transposed) {
      Dims dims(batch.begin() + random.between(0, batch.size()), batch.end());
      for (size_t& size : dims) size = random.one_in(3) ? 1 : size;
      dims.insert(dims.end(), {transposed ? columns : rows, transposed ? rows : columns});
      return dims;
    };
    TestGraph graph;
    const weft_id a = graph.input(random.tensor(operand(m, k, node.transpose_a), types.input));
    const weft_id b = graph.define(random.tensor(operand(k, n, node.transpose_b), types.filter, 0.3),
                                   random.pick({WEFT_INPUT, WEFT_CONSTANT}));
    graph.output(graph.add(node, {a, b}, random.encoding(types.input, 4)));
    expect_matches_reference(graph, kProductTolerance);
  });
}

TEST(MatrixMultiply, TakesFewRowsWithoutPacking) {
  for_each_seed(120, [](Random& random) {
    const weft_type type = random.pick({WEFT_F32, WEFT_QI8, WEFT_QU8});
    const weft_node node{.op = WEFT_OP_MATRIX_MULTIPLY, .bounds = random.bounds(), .transpose_b = random.one_in(2)};
    const uint32_t most = random.pick({4U, 150U});
    const size_t m = random.between(1, 6), k = random.between(1, most), n = random.between(1, most);
    TestGraph graph;
    const weft_id a = graph.input(random.tensor({3, m, k}, type));
    const weft_id b = graph.input(random.tensor(node.transpose_b ? Dims{3, n, k} : Dims{3, k, n}, type, 0.3));
    graph.output(graph.add(node, {a, b}, random.encoding(type, 4)));
    EXPECT_NE(describe_plan(create_runtime(graph).get()).find("_direct"), std::string::npos);
    expect_matches_reference(graph, kProductTolerance);
  });
}

TEST(MatrixMultiply, GrowsFromAnEmptyBatch) {
  Random random(2);
  TestGraph graph;
  const weft_id a = graph.input(random.tensor({0, 2, 3})), b = graph.input(random.tensor({0, 3, 4}));
  graph.output(graph.add({.op = WEFT_OP_MATRIX_MULTIPLY}, {a, b}));
  const RuntimeHandle runtime = create_runtime(graph);
  EXPECT_EQ(invoke(runtime.get(), graph)[0].dims, (Dims{0, 2, 4}));
  graph.tensors[a].tensor = random.tensor({2, 2, 3});
  graph.tensors[b].tensor = random.tensor({2, 3, 4});
  EXPECT_TRUE(outputs_match(invoke(runtime.get(), graph), graph.reference_outputs(), {}));
  graph.tensors[b].tensor = random.tensor({2, 5, 4});
  expect_refused(graph, WEFT_INVALID_ARGUMENT, "inner dimensions");
}

}  // namespace
}  // namespace weft::test
