// Tensors with one very long axis: a stop must reach into their work, and the results must stay right.
#include <cmath>

#include "operators/layout_cases.h"
#include "operators/reduce/normalize.h"
#include "operators/single_node.h"
#include "support/partition.h"

namespace weft::test {
namespace {

constexpr uint32_t kLong = (1 << 22) + 2;

Tensor zeros(const Dims& dims, weft_type type = WEFT_F32) { return Tensor{type}.resize(dims); }

void expect_stoppable(const weft_node& node, const std::vector<Tensor>& inputs,
                      const std::vector<Tensor>& outputs = {}) {
  EXPECT_LT(longest_unstoppable_cycles(node_graph(node, inputs, outputs)), kLong / 32) << weft_op_name(node.op);
}

TEST(LongLines, CanBeStoppedInReductionsAndNorms) {
  for (const weft_type type : {WEFT_F32, WEFT_QI8}) {
    const Tensor x = zeros({1, kLong}, type);
    for (const weft_op op : {WEFT_OP_SOFTMAX, WEFT_OP_LOG_SOFTMAX, WEFT_OP_LAYER_NORM, WEFT_OP_RMS_NORM,
                             WEFT_OP_L2_NORM, WEFT_OP_REDUCE_SUM, WEFT_OP_REDUCE_MAX, WEFT_OP_EXP}) {
      expect_stoppable({.op = op}, {x});
    }
    expect_stoppable({.op = WEFT_OP_SOFTMAX, .axes = {1, {0}}}, {zeros({kLong / 2, 2}, type)});
    expect_stoppable({.op = WEFT_OP_REDUCE_MEAN, .axes = {1, {0}}}, {zeros({kLong / 2, 2}, type)});
    expect_stoppable({.op = WEFT_OP_ARG_MAX}, {x}, {{WEFT_I32}});
    expect_stoppable({.op = WEFT_OP_TOP_K, .axis = 1, .count = 3}, {x}, {x, {WEFT_I32}});
    expect_stoppable({.op = WEFT_OP_NONZERO}, {x}, {{WEFT_I32}, {WEFT_I32}});
  }
  expect_stoppable({.op = WEFT_OP_GROUP_NORM}, {zeros({1, kLong})});
  expect_stoppable({.op = WEFT_OP_GROUP_NORM}, {zeros({1, kLong, 1})});
  expect_stoppable({.op = WEFT_OP_CUMULATIVE_SUM}, {zeros({kLong})});
}

TEST(LongLines, CanBeStoppedInImagesAndMovement) {
  const Tensor deep = zeros({1, 1, 1, kLong}), wide = zeros({1, 1, kLong, 1});
  expect_stoppable({.op = WEFT_OP_MAX_POOLING_2D, .window = {{1, kLong}}}, {wide});
  expect_stoppable({.op = WEFT_OP_AVERAGE_POOLING_2D, .window = {{1, 1}}}, {deep});
  expect_stoppable({.op = WEFT_OP_UNPOOLING_2D, .window = {{1, 1}}}, {deep, zeros(deep.dims, WEFT_I32)});
  expect_stoppable({.op = WEFT_OP_RESIZE_NEAREST_2D, .resize = {{1, 2}}}, {deep});
  expect_stoppable({.op = WEFT_OP_RESIZE_BILINEAR_2D, .resize = {{1, 1}}}, {zeros({1, 1, 2, kLong / 2})});
  expect_stoppable({.op = WEFT_OP_TRANSPOSE, .axes = {2, {1, 0}}}, {zeros({2, kLong / 2})});
  expect_stoppable({.op = WEFT_OP_TRANSPOSE, .axes = {2, {1, 0}}}, {zeros({kLong / 2, 2})});
  expect_stoppable({.op = WEFT_OP_CHANNEL_SHUFFLE, .groups = 2}, {deep});
  expect_stoppable({.op = WEFT_OP_DEPTH_TO_SPACE, .block_size = 2}, {zeros({1, 1, 1, kLong - 2})});
  expect_stoppable({.op = WEFT_OP_SPACE_TO_DEPTH, .block_size = 2}, {zeros({1, 2, 2, kLong / 4})});
  expect_stoppable({.op = WEFT_OP_PAD, .pad = {.before = {0, 0, 0, 1}}}, {deep});
  expect_stoppable({.op = WEFT_OP_GATHER}, {deep, zeros({1}, WEFT_I32)});
  expect_stoppable({.op = WEFT_OP_SCATTER_ELEMENTS}, {zeros({1}), zeros({kLong}, WEFT_I32), zeros({kLong})});
  expect_stoppable({.op = WEFT_OP_ROTATE_PAIRS}, {deep, deep, deep});
}

TEST(LongLines, CanBeStoppedInSequencesAndSuppression) {
  expect_stoppable({.op = WEFT_OP_RNN}, {zeros({kLong, 1, 1}), zeros({1, 1}), zeros({1, 1})}, {{}, {}});
  expect_stoppable({.op = WEFT_OP_FOURIER_TRANSFORM}, {zeros({1 << 17, 1})});
  for (const float sigma : {0.0F, 0.5F}) {
    expect_stoppable({.op = WEFT_OP_NON_MAX_SUPPRESSION, .suppression = {.max_boxes = 1, .soft_sigma = sigma}},
                     {zeros({kLong / 4, 4}), zeros({kLong / 4})}, {{WEFT_I32}, {WEFT_I32}});
  }
}

// A line that repeats a short one has the same norms, and a softmax that is smaller by the number of repeats.
TEST(LongLines, HaveTheSoftmaxAndNormsOfShortOnes) {
  constexpr size_t kShort = 5, kRepeats = kLongestFloatLine / kShort + 1;
  const Tensor pattern = vector_of({-1, 0.5, 2, 0, -3});
  Tensor line = zeros({kShort * kRepeats});
  for (size_t i = 0; i < line.bytes.size(); ++i) line.bytes[i] = pattern.bytes[i % pattern.bytes.size()];
  for (const weft_op op :
       {WEFT_OP_SOFTMAX, WEFT_OP_LOG_SOFTMAX, WEFT_OP_LAYER_NORM, WEFT_OP_RMS_NORM, WEFT_OP_L2_NORM}) {
    const weft_node node{.op = op, .beta = -0.7F, .epsilon = 0.1F};
    const Tensor got = run(node_graph(node, {line}))[0], wanted = node_graph(node, {pattern}).reference_outputs()[0];
    const double divisor = op == WEFT_OP_SOFTMAX ? kRepeats : op == WEFT_OP_L2_NORM ? std::sqrt(kRepeats) : 1;
    for (const size_t i : {size_t{0}, size_t{7}, line.size() - 1}) {
      const double expected = wanted.get(i % kShort) / divisor - (op == WEFT_OP_LOG_SOFTMAX ? std::log(kRepeats) : 0);
      EXPECT_NEAR(got.get(i), expected, 1e-5 * std::abs(expected)) << weft_op_name(op);
    }
  }
  EXPECT_EQ(run(node_graph({.op = WEFT_OP_LAYER_NORM}, {zeros(line.dims)}))[0].get(9), 0);
}

TEST(LongLines, ArePooledInOneWindow) {
  for (const weft_type type : {WEFT_F32, WEFT_QI8}) {
    Tensor x = zeros({1, 2, kLong / 2, 1}, type);
    x.set(kLong / 2 + 7, 100);
    x.set(9, 100);
    const weft_window window{{2, kLong / 2}};
    const std::vector<Tensor> found =
        run(node_graph({.op = WEFT_OP_ARGMAX_POOLING_2D, .window = window}, {x}, {x, {WEFT_I32}}));
    EXPECT_EQ(found[0].get(0), 100);
    EXPECT_EQ(found[1].get(0), 7 * 2 + 1);
    const Tensor fine{.type = type, .scale = 0x1p-16F};
    const Tensor mean = run(node_graph({.op = WEFT_OP_AVERAGE_POOLING_2D, .window = window}, {x}, {fine}))[0];
    EXPECT_NEAR(mean.get(0), 200.0 / kLong, type == WEFT_F32 ? 1e-10 : fine.scale / 2);
  }
}

}  // namespace
}  // namespace weft::test
