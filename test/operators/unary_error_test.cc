// Measures the error of each float function over all magnitudes, and holds it to the bound in docs/operators.md.
// With --gtest_output=xml the report has the measured errors.
#include <bit>
#include <cmath>

#include "operators/single_node.h"

namespace weft::test {
namespace {

// Both signs of 64 numbers in each binade, and an even grid where activations bend.
Tensor all_magnitudes() {
  Random random(1);
  std::vector<double> values;
  for (uint32_t bits = 1U << 23; bits < 255U << 23; bits += 1U << 17) {
    const double x = std::bit_cast<float>(bits + random.between(0, (1U << 17) - 1));
    values.insert(values.end(), {x, -x});
  }
  for (int i = -12000; i < 12000; ++i) values.push_back(i * (i % 4 ? 0.00071 : 0.0077));
  return vector_of(values);
}

struct ErrorBound {
  weft_op op;
  double most;
  double floor = 0;  // The error is relative to the larger of this and the result's size.
};

void expect_within(const TestGraph& graph, const ErrorBound& bound) {
  const std::vector<double> wanted = graph.reference_outputs()[0].values();
  double worst = 0;
  for (const char* level : runnable_levels()) {
    const std::vector<double> got = run(graph, {.max_isa = level})[0].values();
    for (size_t i = 0; i < got.size(); ++i) {
      if (bound.op == WEFT_OP_TAN && !kLibraryTakesHugeAngles && std::abs(graph.tensors[0].tensor.get(i)) > 1e8) {
        continue;
      }
      // Results near the smallest normal float may be flushed to zero.
      if (std::abs(got[i] - wanted[i]) < 2e-38 || got[i] == wanted[i] ||
          (std::isnan(got[i]) && std::isnan(wanted[i]))) {
        continue;
      }
      const double error = std::abs(got[i] - wanted[i]) / std::max(std::abs(wanted[i]), bound.floor);
      if (!(error <= bound.most)) {
        FAIL() << weft_op_name(bound.op) << " of " << graph.tensors[0].tensor.get(i) << " is off by " << error
               << " at level " << level;
      }
      worst = std::max(worst, error);
    }
  }
  testing::Test::RecordProperty(weft_op_name(bound.op), (testing::Message() << worst).GetString());
}

TEST(UnaryError, IsWithinItsBound) {
  const Tensor x = all_magnitudes();
  constexpr ErrorBound kBounds[] = {
      {WEFT_OP_ABS, 0},
      {WEFT_OP_NEGATE, 0},
      {WEFT_OP_SQUARE, 0},
      {WEFT_OP_SQRT, 0},
      {WEFT_OP_FLOOR, 0},
      {WEFT_OP_CEIL, 0},
      {WEFT_OP_ROUND, 0},
      {WEFT_OP_TRUNCATE, 0},
      {WEFT_OP_SIGN, 0},
      {WEFT_OP_LEAKY_RELU, 0},
      {WEFT_OP_CLAMP, 0},
      {WEFT_OP_RSQRT, 2e-7},
      {WEFT_OP_EXP, 3e-7},
      {WEFT_OP_LOG, 3e-7},
      {WEFT_OP_SIN, 2e-7, 1},
      {WEFT_OP_COS, 2e-7, 1},
      {WEFT_OP_TANH, 4e-7},
      {WEFT_OP_SIGMOID, 2e-7, 1},
      {WEFT_OP_ELU, 3e-7},
      {WEFT_OP_GELU, 8e-7, 1},
      {WEFT_OP_GELU_TANH, 3e-7, 1},
      {WEFT_OP_SILU, 3e-7, 1},
      {WEFT_OP_HARD_SWISH, 3e-7, 1},
      {WEFT_OP_ERF, 3e-7},
      {WEFT_OP_SOFTPLUS, 5e-7},
      {WEFT_OP_ATAN, 3e-7},
      {WEFT_OP_TAN, 5e-7},
      {WEFT_OP_ASIN, 0},
      {WEFT_OP_ACOS, 0},
      {WEFT_OP_SINH, 0},
      {WEFT_OP_COSH, 0},
      {WEFT_OP_ASINH, 0},
      {WEFT_OP_ACOSH, 0},
      {WEFT_OP_ATANH, 0},
  };
  for (const ErrorBound& bound : kBounds) expect_within(single_node({.op = bound.op, .alpha = 0.3F}, {x}), bound);
}

TEST(UnaryError, OfSigmoidIsAlsoSmallBesideATinyResult) {
  expect_within(single_node({.op = WEFT_OP_SIGMOID}, {all_magnitudes()}), {WEFT_OP_SIGMOID, 5e-6});
}

TEST(UnaryError, OfPowerIsWithinItsBound) {
  const Tensor x = all_magnitudes();
  expect_within(single_node({.op = WEFT_OP_POWER}, {x, Random(2).tensor(x.dims, WEFT_F32, 4)}),
                {WEFT_OP_POWER, 1.2e-7});
  expect_values(single_node({.op = WEFT_OP_POWER}, {vector_of({3, -3, 10, 81}), vector_of({2, 3, 7, 0.5})}),
                {9, -27, 1e7, 9}, kExact);
}

TEST(UnaryError, OfAConstantPowerIsWithinItsBound) {
  Tensor x = all_magnitudes();
  for (size_t i = 0; const double special : {-0.0, 0.0, kInf, -kInf, kNan}) x.set(i++, special);
  for (const double exponent : {0.5, 1.0, 2.0, 3.0, 16.0}) {
    TestGraph graph = single_node({.op = WEFT_OP_POWER}, {x, make_tensor({}, {exponent})});
    graph.tensors[1].role = WEFT_CONSTANT;
    expect_within(graph, {WEFT_OP_POWER, 1.2e-7});
  }
}

TEST(UnaryError, OfFunctionsOfTwoNumbersIsWithinItsBound) {
  const Tensor x = all_magnitudes();
  // Tenths make quotients that round to whole numbers.
  Tensor tenths = x, divisors = Random(3).tensor(x.dims, WEFT_F32, 4);
  for (size_t i = 0; i < x.size(); ++i) {
    tenths.set(i, 0.1 * static_cast<double>(i % 1001) - 50);
    if (i % 2) divisors.set(i, 0.1 * static_cast<double>(i % 7) - 0.3);
  }
  constexpr ErrorBound kBounds[] = {
      {WEFT_OP_FLOOR_DIVIDE, 0}, {WEFT_OP_REMAINDER, 0}, {WEFT_OP_FLOOR_MODULO, 0}, {WEFT_OP_ATAN2, 3e-7}};
  for (const ErrorBound& bound : kBounds) {
    expect_within(single_node({.op = bound.op}, {x, divisors}), bound);
    expect_within(single_node({.op = bound.op}, {tenths, divisors}), bound);
  }
  expect_values(single_node({.op = WEFT_OP_FLOOR_DIVIDE}, {vector_of({1, 6}), vector_of({0.1, 2})}), {9, 3}, kExact);
}

}  // namespace
}  // namespace weft::test
