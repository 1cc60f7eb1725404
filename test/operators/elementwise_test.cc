#include <cmath>

#include "operators/single_node.h"
#include "ukernels/levels.h"
#include "ukernels/unary.h"

namespace weft::test {
namespace {

// Shapes that broadcast together. Some are long and narrow, and some are longer than a staged piece.
std::vector<Dims> broadcasting_dims(size_t count, Random& random) {
  Dims whole = random.dims(random.between(0, 6), 3);
  if (!whole.empty()) whole.back() = random.between(1, 70);
  if (random.one_in(4)) whole = {random.between(30, 400), random.between(1, 6)};
  if (random.one_in(20)) whole = {2, random.between(500, 1100)};
  std::vector<Dims> all;
  for (size_t i = 0; i < count; ++i) {
    Dims& dims =
        all.emplace_back(whole.begin() + (random.one_in(3) ? random.between(0, whole.size()) : 0), whole.end());
    for (size_t& size : dims) size = random.one_in(4) ? 1 : size;
  }
  return all;
}

TestGraph random_binary(weft_op op, weft_type type, Random& random, double spread = 2) {
  const std::vector<Dims> dims = broadcasting_dims(2, random);
  const bool logical = gives_bools(op);
  return single_node({.op = op, .bounds = logical ? weft_bounds{} : random.bounds(spread)},
                     {random.tensor(dims[0], type, spread), random.tensor(dims[1], related_type(type, random), spread)},
                     random.encoding(logical ? WEFT_BOOL : related_type(type, random), 2 * spread));
}

// Every pair of the values, as a column and a row.
std::vector<Tensor> all_pairs(const Tensor& values) {
  Tensor column = values;
  column.dims.push_back(1);
  return {column, values};
}

Tensor extreme_integers(weft_type type) {
  const std::vector<int64_t> codes{INT64_MIN, INT32_MIN, -7, -1, 0, 1, 2, INT32_MAX, INT64_MAX - 1, INT64_MAX};
  Tensor tensor = Tensor{type}.resize({codes.size()});
  for (size_t i = 0; i < codes.size(); ++i) tensor.set_code(i, codes[i]);
  return tensor;
}

TEST(Unary, MatchesOnFloatsAndCodes) {
  for_each_seed(500, [](Random& random) {
    const weft_type type = random.pick({WEFT_F32, WEFT_F32, WEFT_F16, WEFT_QI8, WEFT_QU8});
    const weft_node node{.op = op_between(WEFT_OP_ABS, WEFT_OP_CLAMP, random),
                         .bounds = random.bounds(),
                         .alpha = random.pick({0.0F, 0.2F, 1.7F})};
    const Tensor x = random.tensor({random.between(1, 4), random.between(1, 100)}, type, 5);
    expect_matches_reference(single_node(node, {x}, random.encoding(related_type(type, random), 4)), {3e-6, 1e-6});
  });
}

// As an epilogue calls it: in place, on some columns of longer rows.
TEST(Unary, GivesTheSameBitsInABlockOfAnyShape) {
  const UnaryKernels& kernels = (*select_kernels(host_cpu(), nullptr))->unary;
  const ElementwiseParams params{-INFINITY, INFINITY};
  for_each_seed(200, [&](Random& random) {
    const ElementwiseKernel kernel = random.pick({kernels.sigmoid, kernels.silu, kernels.gelu, kernels.hard_swish});
    const size_t rows = random.between(1, 7), columns = random.between(1, 50), stride = columns + random.between(0, 9);
    std::vector<float> got(rows * stride);
    for (float& x : got) x = static_cast<float>(random.real(-5, 5));
    std::vector<float> wanted = got;
    for (size_t i = 0; i < wanted.size(); ++i) {
      if (i % stride < columns) kernel({1, 1, {{&wanted[i]}}, &wanted[i]}, params);
    }
    kernel({rows, columns, {{got.data(), stride * sizeof(float)}}, got.data(), stride * sizeof(float)}, params);
    EXPECT_EQ(got, wanted);
  });
}

TEST(Unary, WrapsIntegersAndNegatesBools) {
  for (const weft_type type : {WEFT_I32, WEFT_I64}) {
    for (const weft_op op : {WEFT_OP_ABS, WEFT_OP_NEGATE, WEFT_OP_SQUARE, WEFT_OP_SIGN, WEFT_OP_CLAMP}) {
      expect_matches_reference(single_node({.op = op}, {extreme_integers(type)}, {type}));
      expect_matches_reference(single_node({.op = op, .bounds = {true, -3, 5}}, {extreme_integers(type)}, {type}));
    }
  }
  const Tensor truths{.type = WEFT_BOOL, .dims = {4}, .bytes = {0, 1, 2, 255}};
  expect_values(single_node({.op = WEFT_OP_LOGICAL_NOT}, {truths}, truths), {1, 0, 0, 0});
  expect_values(single_node({.op = WEFT_OP_EQUAL}, {truths, vector_of({1}, truths)}, truths), {0, 1, 1, 1});
}

TEST(Unary, TakesHugeAndSpecialValues) {
  expect_values(single_node({.op = WEFT_OP_SIGMOID}, {vector_of({5e29, -5e29, kInf, kNan})}), {1, 0, 1, kNan}, kExact);
  expect_values(single_node({.op = WEFT_OP_LOG}, {vector_of({0, -1, 1})}), {-kInf, kNan, 0}, kExact);
  const Tensor special = vector_of({0, -0.0, 1, -1, 0.5, -2.5, 3e38, -3e38, kInf, -kInf, kNan, -kNan});
  for (int op = WEFT_OP_ABS; op <= WEFT_OP_ATANH; ++op) {
    if (op > WEFT_OP_CLAMP && op < WEFT_OP_ERF) continue;
    if (op == WEFT_OP_TAN && !kLibraryTakesHugeAngles) continue;
    SCOPED_TRACE(weft_op_name(weft_op(op)));
    expect_matches_reference(single_node({.op = weft_op(op), .alpha = 0.5F}, {special}));
  }
}

TEST(Binary, MatchesOnFloats) {
  for_each_seed(400, [](Random& random) {
    const weft_op op = op_between(WEFT_OP_ADD, WEFT_OP_GREATER_EQUAL, random);
    expect_matches_reference(random_binary(op, WEFT_F32, random), {1e-30, 2e-7});
  });
}

TEST(Binary, IsExactOnCodes) {
  for_each_seed(500, [](Random& random) {
    const weft_op op = op_between(WEFT_OP_ADD, random.one_in(2) ? WEFT_OP_MULTIPLY : WEFT_OP_GREATER_EQUAL, random);
    expect_matches_reference(random_binary(op, random.pick({WEFT_QI8, WEFT_QU8}), random));
  });
}

TEST(Binary, MatchesOnIntegersAndBools) {
  for_each_seed(200, [](Random& random) {
    const weft_op op = op_between(WEFT_OP_ADD, WEFT_OP_LOGICAL_OR, random);
    const bool on_bools = op >= WEFT_OP_LOGICAL_AND;
    if (op == WEFT_OP_COPY_SIGN || op == WEFT_OP_PRELU) return;
    expect_matches_reference(random_binary(op, on_bools ? WEFT_BOOL : random.pick({WEFT_I32, WEFT_I64}), random, 9));
  });
}

TEST(Binary, TakesEveryPairOfSpecialValues) {
  const Tensor floats = vector_of({0, -0.0, 1, -1, 2, -3, 0.5, 1e30, -1e30, kInf, -kInf, kNan});
  for (int number = WEFT_OP_ADD; number <= WEFT_OP_GREATER_EQUAL; ++number) {
    const auto op = static_cast<weft_op>(number);
    SCOPED_TRACE(weft_op_name(op));
    const auto result = [&](weft_type type) { return Tensor{gives_bools(op) ? WEFT_BOOL : type}; };
    expect_matches_reference(single_node({.op = op}, all_pairs(floats), result(WEFT_F32)), kExact);
    if (op == WEFT_OP_COPY_SIGN || op == WEFT_OP_PRELU || op == WEFT_OP_POWER) continue;
    for (const weft_type type : {WEFT_I32, WEFT_I64}) {
      expect_matches_reference(single_node({.op = op}, all_pairs(extreme_integers(type)), result(type)));
    }
  }
}

TEST(Binary, TakesRemaindersAnglesAndBitsOfSpecialValues) {
  const Tensor floats = vector_of({0, -0.0, 1, -1, 2, -3, 0.5, 1e30, -1e30, kInf, -kInf, kNan});
  for (const weft_op op : {WEFT_OP_FLOOR_MODULO, WEFT_OP_REMAINDER, WEFT_OP_ATAN2}) {
    expect_matches_reference(single_node({.op = op}, all_pairs(floats)), {0, op == WEFT_OP_ATAN2 ? 3e-7 : 0});
  }
  for (int op = WEFT_OP_FLOOR_MODULO; op <= WEFT_OP_SHIFT_RIGHT; ++op) {
    if (op == WEFT_OP_ATAN2) continue;
    for (const weft_type type : {WEFT_I8, WEFT_U8, WEFT_I16, WEFT_I32, WEFT_I64}) {
      SCOPED_TRACE(testing::Message() << weft_op_name(weft_op(op)) << " " << weft_type_name(type));
      expect_matches_reference(single_node({.op = weft_op(op)}, all_pairs(extreme_integers(type)), {type}));
    }
  }
}

TEST(Binary, WrapsSmallIntegers) {
  for_each_seed(150, [](Random& random) {
    const weft_op op = op_between(WEFT_OP_ADD, WEFT_OP_GREATER_EQUAL, random);
    if (op == WEFT_OP_COPY_SIGN || op == WEFT_OP_PRELU) return;
    expect_matches_reference(random_binary(op, random.pick({WEFT_I8, WEFT_U8, WEFT_I16}), random, 300));
  });
}

TEST(Binary, ChoosesBetweenLikeCodes) {
  for_each_seed(60, [](Random& random) {
    const Tensor codes = random.encoding(random.pick({WEFT_QI8, WEFT_QU8}));
    const std::vector<Dims> dims = broadcasting_dims(2, random);
    const weft_op op = random.pick({WEFT_OP_MINIMUM, WEFT_OP_MAXIMUM, WEFT_OP_SQUARED_DIFFERENCE});
    expect_matches_reference(
        single_node({.op = op}, {random.fill(codes, dims[0]), random.fill(codes, dims[1])}, codes));
  });
}

TEST(Binary, AddsCodesOfEveryShortLength) {
  Random random(1);
  for (size_t length = 1; length <= 65; ++length) {
    const std::vector<Tensor> inputs{random.tensor({length}, WEFT_QI8), random.tensor({length}, WEFT_QI8)};
    expect_matches_reference(single_node({.op = WEFT_OP_ADD}, inputs, random.encoding(WEFT_QI8, 3)));
  }
}

TEST(Binary, SaturatesCodesWhateverTheScales) {
  const Tensor huge = vector_of({-1e30, 0, 1e30}, {.type = WEFT_QI8, .scale = 1e30F});
  const Tensor tiny{.type = WEFT_QI8, .scale = 1e-30F};
  expect_values(single_node({.op = WEFT_OP_ADD}, {huge, huge}, tiny), {-1, 0, 1});
  expect_values(single_node({.op = WEFT_OP_MULTIPLY}, {huge, huge}, tiny), {1, 0, 1});
}

TEST(Binary, PlansInPlaceAgainAfterAReshape) {
  Random random(1);
  TestGraph graph;
  const weft_id a = graph.input(random.tensor({4, 8})), b = graph.input(random.tensor({4, 8}));
  const weft_id sum = graph.add({.op = WEFT_OP_ADD}, {graph.add({.op = WEFT_OP_NEGATE}, {a}), b});
  graph.output(graph.add({.op = WEFT_OP_NEGATE}, {sum}));
  const RuntimeHandle runtime = create_runtime(graph);
  EXPECT_TRUE(outputs_match(invoke(runtime.get(), graph), graph.reference_outputs(), kExact));
  graph.tensors[a].tensor = random.tensor({1, 8});
  EXPECT_TRUE(outputs_match(invoke(runtime.get(), graph), graph.reference_outputs(), kExact));
}

TEST(Select, MatchesOnEveryType) {
  for_each_seed(150, [](Random& random) {
    const weft_type type =
        random.pick({WEFT_F32, WEFT_F16, WEFT_I32, WEFT_I64, WEFT_U8, WEFT_BOOL, WEFT_QI8, WEFT_I16});
    const std::vector<Dims> dims = broadcasting_dims(3, random);
    const weft_node node{.op = WEFT_OP_SELECT, .bounds = type == WEFT_BOOL ? weft_bounds{} : random.bounds(50)};
    const std::vector<Tensor> inputs{random.tensor(dims[0], WEFT_BOOL), random.tensor(dims[1], type, 50),
                                     random.tensor(dims[2], related_type(type, random), 50)};
    expect_matches_reference(single_node(node, inputs, random.encoding(type, 50)), kExact);
  });
}

TEST(Convert, MatchesBetweenAllTypes) {
  Random random(1);
  const Tensor special = vector_of({0.5, 1.5, -2.5, 65519, 65520, 1e-7, 0x1p31, -0x1p31, 0x1p63, kInf, -kInf, kNan});
  for (const weft_op op : {WEFT_OP_CONVERT, WEFT_OP_CAST}) {
    for (const weft_type to : element_types()) {
      if (op == WEFT_OP_CONVERT && to == WEFT_BOOL) continue;
      std::vector<Tensor> inputs{special, extreme_integers(WEFT_I32), extreme_integers(WEFT_I64)};
      for (const weft_type from : element_types()) {
        inputs.push_back(random.tensor({random.between(1, 700)}, from, 300));
        inputs.push_back(random.tensor({random.between(1, 40)}, from, 3));
      }
      for (const Tensor& x : inputs) {
        SCOPED_TRACE(testing::Message() << weft_op_name(op) << " " << x.type << " to " << to);
        const weft_node node{
            .op = op, .bounds = to == WEFT_BOOL ? weft_bounds{} : random.bounds(100), .wrap = random.one_in(2)};
        expect_matches_reference(single_node(node, {x}, random.encoding(to, 200)), kExact);
      }
    }
  }
}

TEST(Convert, WrapsIntegersOnlyWhenAsked) {
  const Tensor x = vector_of({300, -1, 128}, {WEFT_I32});
  expect_values(single_node({.op = WEFT_OP_CAST}, {x}, {WEFT_U8}), {255, 0, 128});
  expect_values(single_node({.op = WEFT_OP_CAST, .wrap = true}, {x}, {WEFT_U8}), {44, 255, 128});
  expect_values(single_node({.op = WEFT_OP_CAST, .wrap = true}, {x}, {WEFT_I8}), {44, -1, -128});
}

TEST(Convert, AppliesTheScaleOfWideCodes) {
  const Tensor x = vector_of({1.5, -20, 1000}, {.type = WEFT_QI32, .scale = 0x1p-10F});
  expect_values(single_node({.op = WEFT_OP_CONVERT}, {x}, {.type = WEFT_QI8, .scale = 0.5F}), {1.5, -20, 63.5});
}

TEST(Convert, RoundsTiesToEvenInBodyAndTail) {
  std::vector<double> reals, codes;
  for (int i = 0; i < 13; ++i) {
    reals.insert(reals.end(), {0.5, 1.5, 2.5, -1.5, 2.7, 300});
    codes.insert(codes.end(), {0, 2, 2, -2, 3, 127});
  }
  expect_values(single_node({.op = WEFT_OP_CONVERT}, {vector_of(reals)}, {WEFT_QI8}), codes);
}

TEST(Convert, RoundsAsTheQuotientDoesBesideEveryTie) {
  for_each_seed(20, [](Random& random) {
    const Tensor codes = random.encoding(random.pick({WEFT_QI8, WEFT_QU8}), std::exp(random.real(-20, 20)));
    // One in each vector, so that no other can send it down the exact path.
    constexpr size_t kSpacing = 64;
    Tensor x = Tensor{}.resize({size_t{512} * kSpacing});
    for (size_t i = 0; i < 512; ++i) {
      const double nudge = random.one_in(2) ? random.real(-2e-7, 2e-7) : random.real(-2e-6, 2e-6);
      x.set(i * kSpacing + i % kSpacing, (static_cast<double>(i) - 255.5) * codes.scale * (1 + nudge));
    }
    for (size_t i = 0; const double special : {kNan, kInf, -kInf, 4e4 * codes.scale}) {
      x.set(i++ * kSpacing + 9, special);
    }
    expect_matches_reference(single_node({.op = WEFT_OP_CONVERT}, {x}, codes));
  });
}

TEST(Convert, ExpandsFilters) {
  for_each_seed(60, [](Random& random) {
    Tensor filter = random.encoding(random.pick({WEFT_QI8, WEFT_QU8, WEFT_QI4, WEFT_QU4}));
    filter.block_size = shares_bytes(filter.type) && random.one_in(2) ? 32 : 0;
    filter = random.fill(filter, filter.block_size ? Dims{3, 96} : random.dims(random.between(1, 3), 7));
    filter.scale_axis = filter.block_size ? 0 : random.between(0, filter.dims.size() - 1);
    filter.scales.resize(filter.block_size ? 9 : random.one_in(4) ? 0 : filter.dims[filter.scale_axis]);
    for (float& scale : filter.scales) scale = static_cast<float>(random.real(0.01, 0.1));
    TestGraph graph;
    graph.output(graph.add({.op = WEFT_OP_CONVERT, .bounds = random.bounds()}, {graph.constant(filter)},
                           {random.pick({WEFT_F32, WEFT_F16})}));
    expect_matches_reference(graph, kExact);
  });
}

TEST(Elementwise, RefusesWhatItCannotDo) {
  const Tensor real = vector_of({1, 2}), whole = vector_of({1, 2}, {WEFT_I32}), truth = vector_of({1, 0}, {WEFT_BOOL});
  expect_refused(single_node({.op = WEFT_OP_EXP}, {whole}, whole), WEFT_UNSUPPORTED, "i32 to i32");
  expect_refused(single_node({.op = WEFT_OP_ABS}, {real}, {WEFT_QI8}), WEFT_UNSUPPORTED, "f32 to qi8");
  expect_refused(single_node({.op = WEFT_OP_ELU, .alpha = NAN}, {real}), WEFT_INVALID_ARGUMENT, "alpha");
  expect_refused(single_node({.op = WEFT_OP_ADD}, {real, whole}), WEFT_UNSUPPORTED, "f32 and i32 to f32");
  expect_refused(single_node({.op = WEFT_OP_LESS}, {real, real}), WEFT_UNSUPPORTED, "to f32");
  expect_refused(single_node({.op = WEFT_OP_LESS, .bounds = {true, 0, 1}}, {real, real}, truth), WEFT_INVALID_ARGUMENT,
                 "no bounds");
  expect_refused(single_node({.op = WEFT_OP_ADD}, {real, vector_of({1, 2, 3})}), WEFT_INVALID_ARGUMENT, "broadcast");
  expect_refused(single_node({.op = WEFT_OP_SELECT}, {real, real, real}), WEFT_INVALID_ARGUMENT, "condition");
  expect_refused(single_node({.op = WEFT_OP_SELECT}, {truth, real, whole}), WEFT_UNSUPPORTED, "f32 and i32");
  expect_refused(single_node({.op = WEFT_OP_CONVERT}, {real}, truth), WEFT_UNSUPPORTED, "cast");
}

}  // namespace
}  // namespace weft::test
