// Filters and tables in every encoding: 2, 4 and 8 bits, with scales and zero points by channel and by block.
#include <cmath>

#include "support/expect.h"
#include "support/layers.h"

namespace weft::test {
namespace {

constexpr Tolerance kEncodedTolerance{1e-4, 1e-4};
constexpr weft_node kDense{.op = WEFT_OP_FULLY_CONNECTED};

weft_type any_code_type(Random& random) {
  return random.pick({WEFT_QI2, WEFT_QU2, WEFT_QI4, WEFT_QU4, WEFT_QI8, WEFT_QU8});
}

// Real values of up to about `spread`, with scales along `axis`. Some are zero or negative.
Tensor encoded_tensor(Random& random, const Dims& dims, weft_type type, size_t axis, size_t block = 0,
                      double spread = 0.2) {
  Tensor tensor = Tensor{type}.resize({1});
  tensor.set_code(0, -1000);
  const int64_t least = tensor.code(0);
  tensor.set_code(0, 1000);
  const int64_t count = tensor.code(0) - least + 1;
  const auto any_code = [&] { return static_cast<int32_t>(least + random.between(0, count - 1)); };
  const auto any_scale = [&](weft_type held_as) {
    const double scale = random.one_in(10) ? 0 : random.real(-2, 2) * spread / static_cast<double>(count);
    return static_cast<float>(make_tensor({1}, {scale}, {held_as}).get(0));
  };

  tensor.resize(dims);
  for (size_t i = 0; i < tensor.size(); ++i) tensor.set_code(i, any_code());
  tensor.zero_point = random.one_in(2) ? static_cast<int32_t>(least + count / 2) : any_code();
  tensor.scale = any_scale(WEFT_F32);
  if (block == 0 && random.one_in(4)) return tensor;
  tensor.scale_axis = axis;
  tensor.block_size = block;
  const size_t scales = dims[axis] * (block ? (dims[1 - axis] + block - 1) / block : 1);
  const weft_type held_as = random.pick({WEFT_F32, WEFT_F16, WEFT_BF16});
  const bool has_zero_points = random.one_in(3);
  for (size_t i = 0; i < scales; ++i) {
    tensor.scales.push_back(any_scale(held_as));
    if (has_zero_points) tensor.zero_points.push_back(any_code());
  }
  return tensor;
}

// Adds the node on a quantised or a float input, with any output and bias that suit it.
void add_any_product(TestGraph& graph, Random& random, const weft_node& node, const Dims& input, Tensor filter,
                     size_t outputs) {
  const bool quantized = filter.block_size == 0 && random.one_in(2);
  const weft_id x = graph.input(random.tensor(input, quantized ? random.pick({WEFT_QI8, WEFT_QU8}) : WEFT_F32));
  const weft_type result = quantized ? random.pick({WEFT_QI8, WEFT_QU8, WEFT_F32, WEFT_I32}) : WEFT_F32;
  const bool float_bias = result == WEFT_F32 && (!quantized || random.one_in(2));
  const Tensor bias = float_bias ? random.tensor({outputs}) : random.tensor({outputs}, WEFT_I32, 1000);
  const weft_id w = graph.constant(std::move(filter));
  graph.output(graph.add(node, {x, w, graph.define(bias, random.one_in(6) ? WEFT_INPUT : WEFT_CONSTANT)},
                         random.encoding(result, 4)));
}

TEST(EncodedFilter, ServesFullyConnectedNodes) {
  for_each_seed(400, [](Random& random) {
    const size_t block = random.pick({0, 0, 0, 0, 16, 32, 32, 48, 64, 256, 10});
    const size_t depth = random.between(1, 200), outputs = random.between(1, 70),
                 rows = random.pick({1, 2, 3, 7, 13, 30});
    const weft_node node{.op = WEFT_OP_FULLY_CONNECTED,
                         .transpose_b = random.one_in(3),
                         .dequantize_filter = random.one_in(8),
                         .fine_input = random.one_in(4),
                         .one_input_range = random.one_in(4)};
    const Dims dims = node.transpose_b ? Dims{depth, outputs} : Dims{outputs, depth};
    TestGraph graph;
    add_any_product(graph, random, node, {rows, depth},
                    encoded_tensor(random, dims, any_code_type(random), node.transpose_b, block), outputs);
    expect_matches_reference(graph, kEncodedTolerance);
  });
}

TEST(EncodedFilter, ServesConvolutions) {
  for_each_seed(200, [](Random& random) {
    const weft_node node{.op = random.pick({WEFT_OP_CONVOLUTION_2D, WEFT_OP_DEPTHWISE_CONVOLUTION_2D,
                                            WEFT_OP_TRANSPOSED_CONVOLUTION_2D}),
                         .window = {.stride = {random.between(1, 2), 1}, .padding = WEFT_PADDING_SAME}};
    const bool depthwise = node.op == WEFT_OP_DEPTHWISE_CONVOLUTION_2D;
    const size_t inputs = random.between(1, 20), outputs = depthwise ? inputs : random.between(1, 30),
                 size = random.pick({1, 3});
    const Tensor filter =
        encoded_tensor(random, {depthwise ? 1 : outputs, size, size, inputs}, any_code_type(random), depthwise ? 3 : 0);
    TestGraph graph;
    add_any_product(graph, random, node, {1, random.between(1, 9), random.between(1, 9), inputs}, filter, outputs);
    expect_matches_reference(graph, kEncodedTolerance);
  });
}

TEST(EncodedFilter, StaysNarrowForOneRowAndForMany) {
  Random random(1);
  for (const auto& [type, bits] : {std::pair{WEFT_QI2, 2}, {WEFT_QI4, 4}, {WEFT_QI8, 8}, {WEFT_BF16, 16}}) {
    for (const weft_type input : {WEFT_F32, WEFT_QI8}) {
      if (input == WEFT_QI8 && type == WEFT_BF16) continue;
      const auto bytes_for = [&, type = type](size_t rows) {
        TestGraph graph;
        graph.output(graph.add(kDense, {graph.input(random.tensor({rows, 2048}, input)),
                                        graph.constant(Tensor{type}.resize({64, 2048}))}));
        return info_of(graph).weight_bytes;
      };
      EXPECT_LT(bytes_for(1), 1.05 * 64 * 2048 * bits / 8) << weft_type_name(type);
      EXPECT_EQ(bytes_for(128), bytes_for(1)) << weft_type_name(type);
    }
  }
}

TEST(EncodedFilter, GivesARowTheSameBitsAloneAndAmongMany) {
  for_each_seed(20, [](Random& random) {
    const weft_type type = random.pick({WEFT_QI2, WEFT_QU4, WEFT_QI8, WEFT_F16, WEFT_BF16});
    Tensor filter = random.tensor({50, 96}, type);
    if (type == WEFT_QI8) filter.zero_point = 0;
    TestGraph graph;
    graph.output(graph.add(kDense, {graph.input(random.tensor({40, 96})), graph.constant(filter)}));
    std::vector<uint8_t> first_row = run(graph)[0].bytes;
    first_row.resize(50 * sizeof(float));
    graph.tensors[0].tensor = make_tensor({1, 96}, graph.tensors[0].tensor.values());
    EXPECT_EQ(run(graph)[0].bytes, first_row);
  });
}

// The sums here pass 32 bits.
TEST(EncodedFilter, MayHaveAnyDepth) {
  constexpr size_t kDepth = 140001;
  for (const int32_t zero_point : {0, 127}) {
    const Tensor filter = make_tensor({1, kDepth}, std::vector(kDepth, -128.0 - zero_point),
                                      {.type = WEFT_QI8, .zero_point = zero_point});
    const double sum = -255.0 * (128 + zero_point) * kDepth;
    for (const weft_type input : {WEFT_QU8, WEFT_F32}) {
      TestGraph graph;
      const weft_id x = graph.input(make_tensor({1, kDepth}, std::vector(kDepth, 255.0), {input}));
      graph.output(
          graph.add(kDense, {x, graph.constant(filter)},
                    input == WEFT_F32 ? Tensor{} : Tensor{.type = WEFT_QI8, .scale = static_cast<float>(-sum / 100)}));
      expect_values(graph, {sum}, {0, 1e-3});
    }
  }
}

// With one scale for the row, the small inputs would all round to 0.
TEST(EncodedFilter, AnOutlierCoarsensOnlyItsBlock) {
  for (const weft_type type : {WEFT_QI2, WEFT_QI4, WEFT_QI8}) {
    std::vector<double> x(256, 1), w(256, 1);
    x[0] = 1000;
    std::fill_n(w.begin(), 32, 0);
    TestGraph graph;
    graph.output(
        graph.add(kDense, {graph.input(make_tensor({1, 256}, x)), graph.constant(make_tensor({1, 256}, w, {type}))}));
    expect_values(graph, {224}, {0, 0.01});
  }
}

TEST(EncodedFilter, MixesRowsWithAndWithoutOutliers) {
  for_each_seed(30, [](Random& random) {
    const size_t rows = random.between(1, 40);
    const size_t depth = random.between(130, 400);
    Tensor x = random.tensor({rows, depth});
    for (size_t row = 0; row < rows; ++row) {
      if (random.one_in(2)) x.set(row * depth + random.between(0, depth - 1), 30);
    }
    TestGraph graph;
    graph.output(graph.add(kDense, {graph.input(x), graph.constant(encoded_tensor(random, {70, depth}, WEFT_QI8, 0))}));
    expect_matches_reference(graph, kEncodedTolerance);
  });
}

TEST(EncodedFilter, AnInputThatIsNotFiniteSpoilsOnlyItsRow) {
  for (const weft_type type : {WEFT_QI4, WEFT_QI8}) {
    for (const double bad : {double{NAN}, double{INFINITY}}) {
      TestGraph graph;
      graph.output(graph.add(kDense, {graph.input(make_tensor({3, 2}, {1, bad, 2, 2, 0, 0})),
                                      graph.constant(make_tensor({1, 2}, {1, 1}, {type}))}));
      expect_values(graph, {NAN, 4, 0}, kEncodedTolerance);
    }
  }
}

TEST(EncodedFilter, KeepsItsScalesThroughTransposesAndReshapes) {
  for_each_seed(100, [](Random& random) {
    const size_t a = random.between(2, 5), b = random.between(1, 5), c = random.between(1, 7);
    const bool blocks = random.one_in(3);
    const Tensor stored = blocks ? encoded_tensor(random, {a * b, c}, any_code_type(random), random.between(0, 1), 3)
                                 : encoded_tensor(random, {a, b, c}, any_code_type(random), random.between(0, 2));
    const auto moved = [&](const Tensor& source) {
      TestGraph graph;
      weft_id id = graph.add({.op = WEFT_OP_TRANSPOSE, .axes = blocks ? weft_list{2, {1, 0}} : weft_list{3, {2, 0, 1}}},
                             {graph.constant(source)});
      if (!blocks) id = graph.add({.op = WEFT_OP_RESHAPE, .dims = {3, {1, -1, static_cast<int64_t>(b)}}}, {id});
      graph.output(graph.add({.op = WEFT_OP_CONVERT}, {id}, Tensor{}));
      return graph;
    };
    const std::vector<Tensor> wanted = moved(make_tensor(stored.dims, stored.values())).reference_outputs();
    EXPECT_TRUE(outputs_match(run(moved(stored)), wanted, kExact));
    EXPECT_TRUE(outputs_match(run(moved(stored), {.disabled_optimizations = WEFT_OPTIMIZE_ALL}), wanted, kExact));
  });
}

TEST(EncodedFilter, IsRefusedWhereItsScalesWouldBeLost) {
  const Tensor stored = Tensor{.type = WEFT_QI8, .scales = {1, 2, 3, 4, 5, 6}}.resize({6, 2});
  TestGraph split;
  const weft_id reshaped = split.add({.op = WEFT_OP_RESHAPE, .dims = {3, {2, 3, 2}}}, {split.constant(stored)});
  split.output(split.add({.op = WEFT_OP_CONVERT}, {reshaped}, Tensor{}));
  expect_refused(split, WEFT_UNSUPPORTED, "have no axis");

  TestGraph external;
  external.output(external.add({.op = WEFT_OP_COPY}, {external.constant(stored)}));
  expect_refused(external, WEFT_UNSUPPORTED, "the result is not one");
}

TEST(EncodedTable, IsGatheredWithoutBeingExpanded) {
  for_each_seed(100, [](Random& random) {
    const Dims dims{random.between(1, 300), random.between(1, 300)};
    const Tensor table = random.one_in(5) ? random.tensor(dims, random.pick({WEFT_F16, WEFT_BF16}))
                                          : encoded_tensor(random, dims, any_code_type(random), random.between(0, 1),
                                                           random.pick({0, 0, 32}));
    const weft_node gather{.op = WEFT_OP_GATHER, .axis = static_cast<int32_t>(random.between(0, 1))};
    const Tensor indices = make_tensor({2}, {static_cast<double>(dims[gather.axis] - 1), 0}, {WEFT_I32});
    const Tensor result{random.pick({WEFT_F32, WEFT_F32, table.is_float() ? WEFT_F32 : WEFT_F16})};

    TestGraph converted, direct;
    const weft_id reals = converted.add({.op = WEFT_OP_CONVERT}, {converted.constant(table)}, result);
    converted.output(converted.add(gather, {reals, converted.input(indices)}));
    direct.output(direct.add(gather, {direct.constant(table), direct.input(indices)}, result));
    for (const TestGraph* graph : {&converted, &direct}) {
      EXPECT_TRUE(outputs_match(run(*graph), converted.reference_outputs(), {0, 1e-7}));
      EXPECT_LE(info_of(*graph).weight_bytes, std::max<size_t>(table.bytes.size(), 256));
    }
  });
}

TEST(ComputedFilter, ServesConvolutions) {
  for_each_seed(150, [](Random& random) {
    const WeightedTypes types = random_weighted_types(random);
    const weft_node node{
        .op =
            random.pick({WEFT_OP_CONVOLUTION_2D, WEFT_OP_DEPTHWISE_CONVOLUTION_2D, WEFT_OP_TRANSPOSED_CONVOLUTION_2D}),
        .bounds = random.bounds(),
        .window = {.stride = {random.between(1, 2), random.between(1, 2)}, .padding = WEFT_PADDING_SAME}};
    const size_t inputs = random.between(1, 20), height = random.between(1, 3), width = random.between(1, 3);
    const Dims dims = node.op == WEFT_OP_DEPTHWISE_CONVOLUTION_2D
                          ? Dims{1, height, width, inputs * random.between(1, 2)}
                          : Dims{random.between(1, 30), height, width, inputs};
    TestGraph graph;
    const weft_id x = graph.input(random.tensor({2, random.between(1, 8), random.between(1, 8), inputs}, types.input));
    graph.output(add_weighted(graph, random, node, x, dims, types.filter));
    graph.tensors[1].tensor.scales.clear();
    graph.tensors[1].role = WEFT_INPUT;
    expect_matches_reference(graph, kEncodedTolerance);
  });
}

}  // namespace
}  // namespace weft::test
