// The option `precision`, and products that are large enough for a matrix unit. On x86 without one, the preset `simde`
// gives these a unit to run on.
#include <cmath>

#include "support/expect.h"
#include "support/layers.h"
#include "ukernels/levels.h"
#include "ukernels/matrix.h"

namespace weft::test {
namespace {

const MatrixKernels& matrix_kernels_of(const char* level) { return (*select_kernels(host_cpu(), level))->matrix; }

bool uses_matrix_unit(const TestGraph& graph, const weft_runtime_options& options) {
  return describe_plan(create_runtime(graph, options).get()).find("matrix_gemm") != std::string::npos;
}

// Floats that bf16 holds exactly, so that their products have no error in either precision.
Tensor short_floats(Random& random, const Dims& dims) {
  Tensor tensor = random.tensor(dims);
  for (size_t i = 0; i < tensor.size(); ++i) tensor.set(i, std::round(tensor.get(i) * 64) / 256);
  return tensor;
}

TestGraph large_float_product(Random& random) {
  TestGraph graph;
  const size_t depth = random.between(60, 130), columns = 32 * random.between(2, 3) - random.between(0, 3);
  const weft_role role = random.one_in(3) ? WEFT_INPUT : WEFT_CONSTANT;
  const weft_id x = graph.input(short_floats(random, {1, 9, random.between(15, 18), depth}));
  const weft_id bias = graph.constant(random.tensor({columns}));
  const weft_op op = random.pick({WEFT_OP_FULLY_CONNECTED, WEFT_OP_CONVOLUTION_2D, WEFT_OP_TRANSPOSED_CONVOLUTION_2D});
  const Dims shape = op == WEFT_OP_FULLY_CONNECTED ? Dims{columns, depth} : Dims{columns, 1, 2, depth};
  const weft_id filter = graph.define(short_floats(random, shape), role);
  graph.output(graph.add({.op = op, .bounds = random.bounds()}, {x, filter, bias}));
  return graph;
}

TEST(MatrixUnit, FloatProductsMatchInEachPrecision) {
  for_each_seed(6, [](Random& random) {
    const TestGraph graph = large_float_product(random);
    for (const weft_precision precision : {WEFT_PRECISION_FP32, WEFT_PRECISION_BF16, WEFT_PRECISION_BF16X3}) {
      expect_matches_reference(graph, {}, {.precision = precision});
    }
  });
}

TEST(MatrixUnit, AttentionMatchesInEachPrecision) {
  for_each_seed(3, [](Random& random) {
    TestGraph graph;
    const Dims dims{1, 2, random.between(130, 170), 64};
    const auto input = [&] { return graph.input(random.tensor(dims, WEFT_F32, 1)); };
    graph.output(
        graph.add({.op = WEFT_OP_ATTENTION, .attention = {.causal = random.one_in(2)}}, {input(), input(), input()}));
    expect_matches_reference(graph, {}, {.precision = WEFT_PRECISION_BF16X3});
    expect_matches_reference(graph, {1e-2, 0}, {.precision = WEFT_PRECISION_BF16});
    for (const char* level : runnable_levels()) {
      const MatrixKernels& unit = matrix_kernels_of(level);
      EXPECT_EQ(uses_matrix_unit(graph, {.max_isa = level, .precision = WEFT_PRECISION_BF16}),
                unit.bf16.gemm.run || unit.f32.gemm.run)
          << level;
    }
  });
}

TEST(MatrixUnit, FloatsAreRoundedOnlyOnRequestAndOnlyByAUnit) {
  Random random(1);
  TestGraph graph;
  graph.output(graph.add({.op = WEFT_OP_FULLY_CONNECTED},
                         {graph.input(random.tensor({288, 256})), graph.constant(random.tensor({256, 256}))}));
  for (const char* level : runnable_levels()) {
    const MatrixKernels& unit = matrix_kernels_of(level);
    EXPECT_EQ(uses_matrix_unit(graph, {.max_isa = level}), unit.f32.gemm.run != nullptr) << level;
    const bool is_same =
        same_bits(run(graph, {.max_isa = level}), run(graph, {.max_isa = level, .precision = WEFT_PRECISION_BF16}));
    EXPECT_EQ(is_same, !unit.bf16.gemm.run) << level;
    if (!unit.f32_split.gemm.run) continue;
    EXPECT_TRUE(uses_matrix_unit(graph, {.max_isa = level, .precision = WEFT_PRECISION_BF16X3}));
  }
  if (std::getenv("WEFT_ISA")) return;
  EXPECT_FALSE(uses_matrix_unit(graph, {}));
}

TestGraph integer_product(Random& random, size_t rows, weft_type input, weft_type filter_type) {
  TestGraph graph;
  Tensor filter = random.encoding(filter_type);
  filter.zero_point = 0;
  const weft_id x = graph.input(random.tensor({rows, 288}, input));
  const Tensor result = input == WEFT_F32 ? Tensor{} : random.encoding(input, 60);
  graph.output(
      graph.add({.op = WEFT_OP_FULLY_CONNECTED}, {x, graph.constant(random.fill(filter, {200, 288}))}, result));
  return graph;
}

TEST(MatrixUnit, TakesManyRowsOfIntegersWithTheSameBitsAndLeavesFew) {
  const std::vector<const char*> levels = runnable_levels();
  const char* level = levels.back();
  const MatrixKernels& unit = matrix_kernels_of(level);
  if (!unit.i8.gemm.run) GTEST_SKIP() << "this processor has no matrix unit for integers";
  Random random(1);
  for (const auto& [input, filter] : {std::pair(WEFT_QI8, WEFT_QI8), {WEFT_F32, WEFT_QI8}, {WEFT_F32, WEFT_QI4}}) {
    if (input == WEFT_F32 && !unit.blocks8.gemm.run) continue;
    const TestGraph graph = integer_product(random, 250, input, filter);
    EXPECT_TRUE(uses_matrix_unit(graph, {.max_isa = level})) << input << " by " << filter;
    EXPECT_TRUE(same_bits(run(graph, {.max_isa = level}), run(graph, {.max_isa = levels.end()[-2]})));
    EXPECT_FALSE(uses_matrix_unit(integer_product(random, 1, input, filter), {.max_isa = level}));
  }
}

TEST(MatrixUnit, PrecisionsHaveNames) {
  weft_precision precision{};
  ASSERT_EQ(weft_precision_by_name("bf16x3", &precision), WEFT_OK);
  EXPECT_EQ(weft_precision_by_name("fp8", &precision), WEFT_INVALID_ARGUMENT);
  EXPECT_EQ(precision, WEFT_PRECISION_BF16X3);
  Random random(1);
  EXPECT_THROW(create_runtime(large_float_product(random), {.precision = static_cast<weft_precision>(3)}), StatusError);
}

}  // namespace
}  // namespace weft::test
