#include <cmath>

#include "operators/layout_cases.h"

namespace weft::test {
namespace {

TestGraph suppression_graph(const weft_suppression& rules, const Tensor& boxes, const Tensor& scores) {
  return node_graph({.op = WEFT_OP_NON_MAX_SUPPRESSION, .suppression = rules}, {boxes, scores},
                    {{WEFT_I32}, {WEFT_I32}});
}

TEST(Suppression, MatchesReference) {
  for_each_seed(40, [](Random& random) {
    const size_t count = random.one_in(10) ? 0 : random.between(1, 200);
    const weft_type type = random.pick({WEFT_F32, WEFT_F32, WEFT_BF16, WEFT_QU8});
    expect_matches_reference(
        suppression_graph(random_suppression(random), random.tensor({count, 4}, type), random.tensor({count}, type)));
  });
}

TEST(Suppression, KeepsAnOverlapAtTheThresholdAndSkipsNan) {
  // Box 1 covers half of box 2. Box 3 repeats box 2 with its corners exchanged and an equal score.
  const Tensor boxes = make_tensor({5, 4}, {9, 9, 10, 10, 0, 0, 1, 2, 0, 0, 2, 2, 2, 2, 0, 0, 5, 5, 6, 6});
  const Tensor scores = make_tensor({5}, {NAN, 1, 2, 2, -INFINITY});
  expect_values(suppression_graph({.max_boxes = 4, .iou_threshold = 0.5F}, boxes, scores), {2, 1, 4, 0});
  expect_values(suppression_graph({.max_boxes = 4, .iou_threshold = 0.49F}, boxes, scores), {2, 4, 0, 0});
  expect_values(suppression_graph({4, 0.5F, true, 1}, boxes, scores), {2, 0, 0, 0});
}

TEST(Proposals, MatchReference) {
  for_each_seed(50, [](Random& random) {
    const size_t batch = random.between(0, 3), height = random.between(1, 6), width = random.between(0, 7);
    const size_t count = random.between(1, 4);
    const weft_node node = random_proposals(random);
    const auto dims = [&](size_t c) {
      return node.proposals.nchw ? Dims{batch, c, height, width} : Dims{batch, height, width, c};
    };
    const weft_type type = random.pick({WEFT_F32, WEFT_F32, WEFT_F16, WEFT_QI8, WEFT_QU8});
    const Tensor scores = random.tensor(dims(count), type);
    const Tensor anchors = random_anchors(random, count);
    const Tensor deltas = random.tensor(dims(4 * count), type, random.pick({0.5, 6.0}));
    expect_matches_reference(node_graph(node, {scores, deltas, anchors}, {{}, scores, {WEFT_I32}}), {1e-3, 1e-5});
  });
}

TEST(Proposals, ShiftGrowAndClipAnAnchor) {
  const weft_node node{.op = WEFT_OP_REGION_PROPOSALS,
                       .suppression = {.max_boxes = 3, .iou_threshold = 1},
                       .proposals = {.image_size = {10, 40}, .anchor_stride = {1, 16}}};
  const Tensor scores = make_tensor({1, 1, 2, 1}, {1, 2}), anchors = make_tensor({1, 4}, {0, 0, 8, 8});
  const Tensor deltas = make_tensor({1, 1, 2, 4}, {0, 0, 0, 0, 0.5, 0, 0, std::log(2)});
  expect_values(node_graph(node, {scores, deltas, anchors}, {{}, {}, {WEFT_I32}}),
                {20, 0, 28, 10, 0, 0, 8, 8, 0, 0, 0, 0});
}

TEST(Detection, RefusesWhatDoesNotFit) {
  Random random(1);
  const Tensor boxes = random.tensor({3, 4}), scores = random.tensor({3});
  expect_refused(suppression_graph({1, 1.5F}, boxes, scores), WEFT_INVALID_ARGUMENT, "outside [0, 1]");
  expect_refused(suppression_graph({1, 0.5F}, boxes, random.tensor({4})), WEFT_INVALID_ARGUMENT, "must be [..., n, 4]");
  expect_refused(suppression_graph({1, 0.5F}, boxes, random.tensor({3}, WEFT_I32)), WEFT_UNSUPPORTED, "input 1");
  const auto proposals = [&](float image_side, size_t deltas, size_t anchors) {
    return node_graph({.op = WEFT_OP_REGION_PROPOSALS, .proposals = {{image_side, image_side}, {1, 1}}},
                      {random.tensor({1, 2, 2, 3}), random.tensor({1, 2, 2, deltas}), random.tensor({anchors, 4})},
                      {{}, {}, {WEFT_I32}});
  };
  expect_refused(proposals(0, 12, 3), WEFT_INVALID_ARGUMENT, "not positive");
  expect_refused(proposals(9, 8, 3), WEFT_INVALID_ARGUMENT, "the deltas have shape");
  expect_refused(proposals(9, 12, 2), WEFT_INVALID_ARGUMENT, "the anchors have shape");
}

}  // namespace
}  // namespace weft::test
