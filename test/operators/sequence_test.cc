// Scans, recurrent layers, the Fourier transform, group norm, and movement by single indices.
#include "operators/layout_cases.h"
#include "operators/single_node.h"
#include "support/operations.h"
#include "support/random_node.h"

namespace weft::test {
namespace {

void expect_random_nodes_match(std::initializer_list<weft_op> ops, Tolerance tolerance) {
  for (const weft_op op : ops) {
    SCOPED_TRACE(weft_op_name(op));
    for_each_seed(40, [&](Random& random) {
      expect_matches_reference(random_node(op, random_subject(op, random), random), tolerance);
    });
  }
}

TEST(Scan, MatchesReference) {
  expect_random_nodes_match({WEFT_OP_CUMULATIVE_SUM, WEFT_OP_CUMULATIVE_PRODUCT, WEFT_OP_TOP_K, WEFT_OP_NONZERO},
                            kExact);
}

TEST(Scan, TopKPutsNanFirstAndKeepsTheOrderOfEquals) {
  const Tensor x = vector_of({1, -0.0, kNan, 1, 0, kInf});
  const auto positions = [&](bool smallest) {
    return run(node_graph({.op = WEFT_OP_TOP_K, .count = 5, .reverse = smallest}, {x}, {x, {WEFT_I32}}))[1].values();
  };
  EXPECT_EQ(positions(false), (std::vector<double>{2, 5, 0, 3, 1}));
  EXPECT_EQ(positions(true), (std::vector<double>{1, 4, 0, 3, 5}));
  expect_refused(node_graph({.op = WEFT_OP_TOP_K, .count = 7}, {x}, {x, {WEFT_I32}}), WEFT_INVALID_ARGUMENT,
                 "7 elements");
}

TEST(Scan, NonzeroTakesEmptyTensorsAndScalars) {
  for (const Tensor& x : {Tensor{}.resize({2, 0}), make_tensor({}, {3})}) {
    expect_matches_reference(node_graph({.op = WEFT_OP_NONZERO}, {x}, {{WEFT_I64}, {WEFT_I32}}));
  }
}

TEST(Reduce, TakesEveryIntegerType) {
  expect_random_nodes_match({WEFT_OP_REDUCE_MEAN, WEFT_OP_REDUCE_MIN, WEFT_OP_ARG_MIN, WEFT_OP_ARG_MAX}, {});
}

TEST(Addressing, MatchesReference) {
  expect_random_nodes_match({WEFT_OP_GATHER, WEFT_OP_GATHER_ND, WEFT_OP_GATHER_ELEMENTS, WEFT_OP_SCATTER_ELEMENTS,
                             WEFT_OP_SCATTER_ND, WEFT_OP_BITCAST, WEFT_OP_RANGE, WEFT_OP_PAD},
                            kExact);
}

TEST(Addressing, RefusesIndicesOutOfRange) {
  const Tensor x = vector_of({1, 2, 3}), update = vector_of({9});
  for (const auto& [index, from_end] : {std::pair{3.0, true}, {-4.0, true}, {-1.0, false}}) {
    const Tensor element = vector_of({index}, {WEFT_I64}), row = make_tensor({1, 1}, {index}, {WEFT_I32});
    for (const TestGraph& graph :
         {single_node({.op = WEFT_OP_GATHER_ELEMENTS, .negative_indices = from_end}, {x, element}),
          single_node({.op = WEFT_OP_SCATTER_ELEMENTS, .negative_indices = from_end}, {x, element, update}),
          single_node({.op = WEFT_OP_SCATTER_ND, .negative_indices = from_end}, {x, row, update})}) {
      expect_refused(graph, WEFT_INVALID_DATA, "out of range");
    }
  }
}

TEST(Pad, CropsAndPadsByKnownMargins) {
  for (const weft_pad_mode mode : {WEFT_PAD_CONSTANT, WEFT_PAD_REFLECT, WEFT_PAD_EDGE, WEFT_PAD_WRAP}) {
    const Tensor x = Random(1).tensor({4, 5}, WEFT_I64, 99);
    const TestGraph graph = node_graph({.op = WEFT_OP_PAD, .pad = {.mode = mode}}, {x, vector_of({0x1p40 + 1}, x)});
    expect_matches_reference(with_known_input(graph, {-1, 2, 2, -2}));
    expect_refused(with_known_input(graph, {-3, 0, -2, 0}), WEFT_INVALID_ARGUMENT, "crop more");
  }
}

TEST(Recurrent, MatchesReference) { expect_random_nodes_match({WEFT_OP_RNN, WEFT_OP_GRU, WEFT_OP_LSTM}, {}); }

TEST(Recurrent, RoundsQuantisedStateAtEveryStep) {
  Random random(1);
  const Tensor hidden{.type = WEFT_QI8, .scale = 0.125F, .zero_point = 3}, cell{.type = WEFT_QI16, .scale = 0.0625F};
  const std::vector<Tensor> inputs{random.tensor({4, 18, 12}), random.tensor({12, 3}, WEFT_QI8), random.tensor({18, 3}),
                                   random.tensor({18, 3})};
  expect_matches_reference(node_graph({.op = WEFT_OP_LSTM}, inputs, {hidden, hidden, cell}));
}

TEST(Recurrent, RefusesALengthPastTheSteps) {
  Random random(1);
  const std::vector<Tensor> inputs{random.tensor({2, 1, 3}), random.tensor({3, 1}), random.tensor({1, 1}),
                                   random.tensor({1}), vector_of({3}, {WEFT_I32})};
  expect_refused(node_graph({.op = WEFT_OP_GRU}, inputs, {{}, {}}), WEFT_INVALID_DATA, "a length");
}

TEST(Fourier, MatchesReferenceAtEveryKindOfLength) {
  Random random(1);
  for (const size_t length : {1, 2, 3, 4, 7, 8, 12, 31, 37, 64, 74, 90, 101, 400}) {
    for (const bool inverse : {false, true}) {
      SCOPED_TRACE(length);
      const weft_node node{.op = WEFT_OP_FOURIER_TRANSFORM, .count = random.between(0, length), .reverse = inverse};
      const Tensor x = random.tensor({random.between(1, 6), length, random.between(1, 2)});
      expect_matches_reference(single_node(node, {x}), {2e-5, 1e-6});
    }
  }
}

TEST(GroupNorm, MatchesReference) {
  expect_random_nodes_match({WEFT_OP_GROUP_NORM}, {});
  Random random(1);
  // Several bands, short last rows, and rows longer than a kernel's call.
  for (const Dims& dims : {Dims{2, 4500, 3}, Dims{1, 9001, 1}, Dims{1, 15, 20, 66}, Dims{2, 5, 600}}) {
    const weft_node node{.op = WEFT_OP_GROUP_NORM, .groups = dims.back() % 3 ? 1U : 3U, .epsilon = 1e-5F};
    expect_matches_reference(single_node(node, {random.tensor(dims), random.tensor({dims.back()})}));
  }
}

TEST(GroupNorm, KeepsASmallVarianceBesideALargeMean) {
  Tensor x = Tensor{}.resize({1, 300, 64});
  for (size_t i = 0; i < x.size(); ++i) x.set(i, i % 64 < 32 ? 10000 + static_cast<double>(i / 64 % 2) : 77.7);
  expect_matches_reference(single_node({.op = WEFT_OP_GROUP_NORM, .groups = 2, .epsilon = 1e-5F}, {x}));
}

TEST(RotatePairs, MatchesReference) { expect_random_nodes_match({WEFT_OP_ROTATE_PAIRS}, {}); }

TEST(Attention, GivesNanWithoutKeysOnlyWhenAsked) {
  const Tensor x = make_tensor({1, 2, 1}, {1, 1}), mask = make_tensor({2, 2}, {-kInf, -kInf, 0, 0});
  expect_values(single_node({.op = WEFT_OP_ATTENTION}, {x, x, x, mask}), {0, 1});
  expect_values(single_node({.op = WEFT_OP_ATTENTION, .attention = {.nan_without_keys = true}}, {x, x, x, mask}),
                {kNan, 1});
}

TEST(Suppression, TakesManyListsAndSoftensScores) {
  for_each_seed(40, [](Random& random) {
    weft_node node{.op = WEFT_OP_NON_MAX_SUPPRESSION, .suppression = random_suppression(random)};
    node.suppression.soft_sigma = random.pick({0.0F, 0.5F});
    const size_t boxes = random.between(0, 30);
    const std::vector<Tensor> inputs{random.tensor({2, random.pick({1U, 3U}), boxes, 4}), random.tensor({2, 3, boxes})};
    expect_matches_reference(node_graph(node, inputs, {{WEFT_I32}, {WEFT_I32}, {}}));
  });
}

}  // namespace
}  // namespace weft::test
