#include <cmath>

#include "operators/single_node.h"

namespace weft::test {
namespace {

// Small, but for one axis that is sometimes longer than a kernel takes at once.
Dims dims_with_a_long_axis(size_t least_rank, Random& random) {
  const bool very_long = random.one_in(8);
  Dims dims = random.dims(random.between(least_rank, very_long ? 2 : 6), 3);
  if (dims.empty()) return dims;
  dims[random.one_in(2) ? dims.size() - 1 : random.between(0, dims.size() - 1)] =
      random.between(1, very_long ? random.pick({700, 5000}) : 80);
  return dims;
}

Tensor filled_with(double value, const Dims& dims, weft_type type = WEFT_F32) {
  return make_tensor(dims, std::vector<double>(count_of(dims), value), {type});
}

TEST(Reduce, MatchesOverAnyAxes) {
  for_each_seed(500, [](Random& random) {
    const weft_op op = op_between(WEFT_OP_REDUCE_SUM, WEFT_OP_REDUCE_MEAN_OF_SQUARES, random);
    const weft_type type = random.pick({WEFT_F32, WEFT_F32, WEFT_F32, WEFT_QI8, WEFT_QU8, WEFT_I32, WEFT_I64});
    const double spread = type == WEFT_I32 || type == WEFT_I64 ? 1e9 : 2;
    Tensor x = random.tensor(dims_with_a_long_axis(0, random), type, spread);
    if (op == WEFT_OP_REDUCE_PRODUCT && x.is_float()) {
      for (size_t i = 0; i < x.size(); ++i) x.set(i, std::copysign(std::exp(random.real(-0.1, 0.1)), x.get(i)));
    }
    weft_node node = random_reduction(op, x.dims.size(), random);
    node.bounds = random.bounds(spread);
    const Tensor y = random.encoding(related_type(type, random), random.pick({0.5, 2.0, 30.0}));
    expect_matches_reference(single_node(node, {x}, y), {op == WEFT_OP_REDUCE_SUM ? 1e-4 : 1e-6, 2e-5});
  });
}

TEST(Reduce, TakesAnAxisNamedTwice) {
  expect_values(single_node({.op = WEFT_OP_REDUCE_SUM, .axes = {2, {1, -1}}}, {filled_with(1, {2, 3})}), {3, 3});
}

TEST(Reduce, FindsTheFirstExtreme) {
  for_each_seed(300, [](Random& random) {
    const weft_type type = random.pick({WEFT_F32, WEFT_F32, WEFT_I32, WEFT_I8, WEFT_QI8, WEFT_QU8});
    Tensor x = random.tensor(dims_with_a_long_axis(0, random), type, 20);
    for (uint32_t i = random.between(0, 6); i > 0; --i) {
      x.set(random.between(0, x.size() - 1), random.pick({kNan, kInf, -kInf, 0.0, -0.0}));
    }
    const weft_node node = random_reduction(random.pick({WEFT_OP_ARG_MIN, WEFT_OP_ARG_MAX}), x.dims.size(), random);
    expect_matches_reference(single_node(node, {x}, {random.pick({WEFT_I32, WEFT_I64})}));
  });
}

TEST(Reduce, KeepsNanInExtremesAndTakesBools) {
  Random random(1);
  Tensor reals = random.tensor({9, 41});
  reals.set(0, kNan);
  reals.set(100, kNan);
  for (const weft_op op : {WEFT_OP_REDUCE_MIN, WEFT_OP_REDUCE_MAX}) {
    for (const int64_t axis : {0, 1}) {
      const weft_node node{.op = op, .axes = {1, {axis}}};
      expect_matches_reference(single_node(node, {reals}), kExact);
      expect_matches_reference(single_node(node, {random.tensor({3, 20, 2}, WEFT_BOOL)}, {WEFT_BOOL}));
    }
  }
}

TEST(Reduce, GivesIdentitiesForNoElements) {
  expect_values(single_node({.op = WEFT_OP_REDUCE_SUM, .axes = {1, {1}}}, {filled_with(0, {3, 0})}), {0, 0, 0}, kExact);
  for (const weft_type type : {WEFT_F32, WEFT_I32, WEFT_I64}) {
    for (int op = WEFT_OP_REDUCE_SUM; op <= WEFT_OP_REDUCE_MEAN_OF_SQUARES; ++op) {
      expect_matches_reference(
          single_node({.op = weft_op(op), .axes = {1, {1}}}, {filled_with(0, {3, 0, 2}, type)}, {type}));
    }
  }
}

TEST(Reduce, KeepsLongSumsPrecise) {
  const weft_node mean{.op = WEFT_OP_REDUCE_MEAN, .axes = {2, {1, 2}}};
  expect_values(single_node(mean, {filled_with(2, {1, 256, 256, 8}, WEFT_F16)}, {WEFT_F16}), std::vector(8, 2.0),
                kExact);
  // The sum of these squares is past 32 bits.
  expect_values(single_node({.op = WEFT_OP_REDUCE_MEAN_OF_SQUARES}, {filled_with(255, {70000}, WEFT_QU8)},
                            {.type = WEFT_QU8, .scale = 255}),
                {255 * 255});
}

TEST(Reduce, RefusesWhatItCannotDo) {
  const Tensor x = filled_with(1, {2, 3});
  expect_refused(single_node({.op = WEFT_OP_REDUCE_SUM, .axes = {1, {2}}}, {x}), WEFT_INVALID_ARGUMENT, "axis 2");
  expect_refused(single_node({.op = WEFT_OP_ARG_MAX}, {x}), WEFT_UNSUPPORTED, "f32 to f32");
  expect_refused(single_node({.op = WEFT_OP_ARG_MAX}, {filled_with(0, {0})}, {WEFT_I32}), WEFT_INVALID_ARGUMENT,
                 "no elements");
}

TEST(Softmax, MatchesAlongAnyAxis) {
  for_each_seed(300, [](Random& random) {
    const weft_type type = random.pick({WEFT_F32, WEFT_F32, WEFT_QI8, WEFT_QU8});
    const Dims dims =
        random.one_in(5) ? Dims{random.between(1, 200), random.between(1, 9)} : dims_with_a_long_axis(1, random);
    weft_node node{.op = random.pick({WEFT_OP_SOFTMAX, WEFT_OP_LOG_SOFTMAX}),
                   .beta = random.pick({0.0F, 0.3F, 4.0F, -1.5F})};
    if (random.one_in(2)) node.axes = {1, {random.between(0, dims.size() - 1)}};
    TestGraph graph;
    const weft_id x = graph.add({.op = WEFT_OP_NEGATE}, {graph.input(random.tensor(dims, type, 6))});
    const Tensor encoding = random.encoding(type, node.op == WEFT_OP_SOFTMAX ? 0.3 : 10);
    // Between two internal tensors, so that it runs in place.
    graph.output(graph.add({.op = WEFT_OP_NEGATE}, {graph.add(node, {x}, encoding)}));
    expect_matches_reference(graph, {node.op == WEFT_OP_SOFTMAX ? 1e-30 : 2e-6, 1e-5});
  });
}

TEST(Softmax, TakesMasksAndHugeValues) {
  const weft_node softmax{.op = WEFT_OP_SOFTMAX};
  expect_values(single_node(softmax, {vector_of({0, -kInf, 0, -kInf})}), {0.5, 0, 0.5, 0}, kExact);
  expect_values(single_node(softmax, {vector_of({3e38, -3e38})}), {1, 0}, kExact);
  expect_values(single_node(softmax, {filled_with(0, {32768}, WEFT_F16)}, {WEFT_F16}), std::vector(32768, 0x1p-15),
                kExact);
  for (const double special : {kNan, kInf, -kInf}) {
    for (const size_t length : {3, 45}) {
      Tensor x = Random(1).tensor({2, length});
      x.set(1, special);
      expect_matches_reference(single_node(softmax, {x}));
      expect_matches_reference(single_node({.op = WEFT_OP_LOG_SOFTMAX}, {x}));
    }
  }
}

TEST(Norm, MatchesWithAndWithoutScaleAndShift) {
  for_each_seed(300, [](Random& random) {
    const weft_type type = random.pick({WEFT_F32, WEFT_F32, WEFT_QI8, WEFT_QU8});
    const weft_node node{.op = op_between(WEFT_OP_LAYER_NORM, WEFT_OP_L2_NORM, random),
                         .epsilon = random.pick({1e-3F, 3.0F})};
    const size_t channels = random.between(1, 140);
    TestGraph graph;
    std::vector<weft_id> inputs{graph.input(random.tensor({random.between(1, 11), channels}, type))};
    for (int i = 0; i < 2 && node.op != WEFT_OP_L2_NORM; ++i) {
      inputs.push_back(random.one_in(3)
                           ? WEFT_NO_ID
                           : graph.constant(random.tensor({channels}, random.pick({WEFT_F32, WEFT_F16, WEFT_QI8}))));
    }
    graph.output(graph.add(node, inputs, random.encoding(related_type(type, random))));
    expect_matches_reference(graph);
  });
}

TEST(Norm, KeepsPrecisionInHalvesAndFarFromZero) {
  std::vector<double> values, signs, far;
  for (int i = 0; i < 128; ++i) {
    signs.push_back(i % 2 ? 1 : -1);
    values.push_back(300 * signs.back());
    far.push_back(30000 + signs.back());
  }
  expect_values(single_node({.op = WEFT_OP_RMS_NORM}, {vector_of(values, {WEFT_F16})}, {WEFT_F16}), signs, kExact);
  expect_values(single_node({.op = WEFT_OP_LAYER_NORM}, {vector_of(far)}), signs);
  expect_values(single_node({.op = WEFT_OP_L2_NORM}, {vector_of({0, 0})}), {0, 0}, kExact);
}

TEST(Norm, AndSoftmaxRefuseWhatTheyCannotDo) {
  const Tensor x = filled_with(1, {2, 3}), scalar = filled_with(1, {});
  expect_refused(single_node({.op = WEFT_OP_SOFTMAX, .axes = {2, {0, 1}}}, {x}), WEFT_INVALID_ARGUMENT, "one axis");
  expect_refused(single_node({.op = WEFT_OP_SOFTMAX}, {scalar}), WEFT_INVALID_ARGUMENT, "rank 0");
  expect_refused(single_node({.op = WEFT_OP_SOFTMAX, .beta = INFINITY}, {x}), WEFT_INVALID_ARGUMENT, "beta");
  expect_refused(single_node({.op = WEFT_OP_LAYER_NORM}, {x, vector_of({1, 2})}), WEFT_INVALID_ARGUMENT, "scale");
  expect_refused(single_node({.op = WEFT_OP_RMS_NORM, .epsilon = -1}, {x}), WEFT_INVALID_ARGUMENT, "epsilon");
  expect_refused(single_node({.op = WEFT_OP_L2_NORM}, {scalar}), WEFT_INVALID_ARGUMENT, "scalar");
}

// Narrow rows are joined, strips overlap, and 16-bit sums are emptied in time.
TEST(Reduce, TakesCodesOfEveryWidthAndLongRuns) {
  for_each_seed(120, [](Random& random) {
    const size_t channels = random.one_in(3) ? random.between(60, 600) : random.between(1, 40);
    Dims dims{random.between(1, 2), random.one_in(4) ? 20000 / channels : random.between(1, 300), channels};
    const int64_t axis = random.between(1, 2);
    if (axis == 2 && random.one_in(3)) std::swap(dims[1], dims[2]);
    Tensor x = random.tensor(dims, random.pick({WEFT_QI8, WEFT_QU8}));
    if (random.one_in(4)) std::ranges::fill(x.bytes, x.type == WEFT_QI8 ? 127 : 255);
    const weft_op op = random.pick({WEFT_OP_REDUCE_MEAN, WEFT_OP_REDUCE_MAX, WEFT_OP_REDUCE_MIN});
    expect_matches_reference(single_node({.op = op, .axes = {1, {axis}}}, {x}, random.encoding(x.type)));
  });
}

}  // namespace
}  // namespace weft::test
