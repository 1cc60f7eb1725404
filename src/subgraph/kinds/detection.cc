// Non-maximum suppression and region proposals.
#include "operators/image/detection.h"

#include <cmath>

#include "operators/walk.h"
#include "subgraph/graph/lowering.h"
#include "subgraph/kinds/elementwise.h"

namespace weft {
namespace {

// The inputs and a run of the outputs hold real values, and the other outputs integers.
Status check_detection(const NodeView& node, Range real_outputs) {
  for (size_t i = 0; i < node.input_count(); ++i) {
    if (!is_real_valued(node.input(i).type)) return unsupported("input ", i, " cannot be ", node.input(i).type);
  }
  for (size_t i = 0; i < node.output_count(); ++i) {
    const weft_type type = node.output(i).type;
    if (i >= real_outputs.begin && i < real_outputs.end ? !is_real_valued(type) : type != WEFT_I32) {
      return unsupported("output ", i, " cannot be ", type);
    }
  }
  const weft_suppression& rules = node.params.suppression;
  if (std::isnan(rules.iou_threshold) || rules.iou_threshold < 0 || rules.iou_threshold > 1) {
    return invalid("the overlap threshold ", rules.iou_threshold, " is outside [0, 1]");
  }
  if (rules.has_score_threshold && std::isnan(rules.score_threshold)) return invalid("the score threshold is NaN");
  return {};
}

Status check_suppression(const NodeView& node) {
  const float sigma = node.params.suppression.soft_sigma;
  if (!std::isfinite(sigma) || sigma < 0) return invalid("sigma is ", sigma, ", which is negative or not finite");
  return check_detection(node, {2, 3});
}

Status infer_suppression(const NodeView& node, std::span<Shape> outputs) {
  const Shape &boxes = node.input(0).shape, &scores = node.input(1).shape;
  bool fits = boxes.rank >= 2 && boxes.rank <= scores.rank + 1;
  fits &= boxes.channels() == 4 && boxes.from_end(1) == scores.channels();
  for (size_t i = 2; i < boxes.rank; ++i) fits &= boxes.from_end(i) == 1 || boxes.from_end(i) == scores.from_end(i - 1);
  if (!fits) {
    return invalid("the boxes have shape ", boxes, " and the scores ", scores,
                   ", but must be [..., n, 4] and [..., n]");
  }
  outputs[0] = outputs[1] = leading_axes(scores, 1);
  outputs[0].push_back(node.params.suppression.max_boxes);
  if (outputs.size() > 2) outputs[2] = outputs[0];
  return {};
}

void lower_suppression(const NodeView& node, Lowering& lowering) {
  const bool gives_scores = node.output_count() > 2;
  add_on_floats(make_suppression(node.params.suppression, node.input(0).shape, node.input(1).shape, gives_scores), node,
                lowering);
}

Status check_proposals(const NodeView& node) {
  const weft_proposals& proposals = node.params.proposals;
  for (const float length :
       {proposals.image_size[0], proposals.image_size[1], proposals.anchor_stride[0], proposals.anchor_stride[1]}) {
    if (std::isfinite(length) && length > 0) continue;
    return invalid("the image size or anchor stride ", length, " is not positive and finite");
  }
  if (std::isnan(proposals.min_size) || proposals.min_size < 0) {
    return invalid("the least size ", proposals.min_size, " is not 0 or more");
  }
  return check_detection(node, {0, 2});
}

ProposalGrid proposal_grid(const NodeView& node) {
  const Shape& scores = node.input(0).shape;
  return node.params.proposals.nchw ? ProposalGrid{scores[0], scores[2], scores[3], scores[1]}
                                    : ProposalGrid{scores[0], scores[1], scores[2], scores[3]};
}

Status infer_proposals(const NodeView& node, std::span<Shape> outputs) {
  const Shape &scores = node.input(0).shape, &deltas = node.input(1).shape, &anchors = node.input(2).shape;
  if (scores.rank != 4) return invalid("the scores have shape ", scores, ", but must have rank 4");
  const ProposalGrid grid = proposal_grid(node);
  Shape wanted = scores;
  wanted[node.params.proposals.nchw ? 1 : 3] *= 4;
  if (deltas != wanted) return invalid("the deltas have shape ", deltas, ", but must be ", wanted);
  wanted = {grid.anchors, 4};
  if (anchors != wanted) return invalid("the anchors have shape ", anchors, ", but must be ", wanted);
  if (grid.boxes_per_image() > kMaxDimension) return unsupported("an image has more than ", kMaxDimension, " boxes");
  const size_t most = node.params.suppression.max_boxes;
  outputs[0] = {grid.batch, most, 4};
  outputs[1] = {grid.batch, most};
  outputs[2] = Shape{grid.batch};
  return {};
}

void lower_proposals(const NodeView& node, Lowering& lowering) {
  add_on_floats(make_proposals(node.params.proposals, node.params.suppression, proposal_grid(node)), node, lowering);
}

}  // namespace

extern const NodeKind kSuppressionKind = {.inputs = {2, 2},
                                          .outputs = {2, 3},
                                          .check = check_suppression,
                                          .infer = infer_suppression,
                                          .lower = lower_suppression};

extern const NodeKind kProposalsKind = {
    .inputs = {3, 3}, .outputs = {3, 3}, .check = check_proposals, .infer = infer_proposals, .lower = lower_proposals};

}  // namespace weft
