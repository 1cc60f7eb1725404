#include <algorithm>
#include <cmath>

#include "reference/reference.h"

namespace weft::test {
namespace {

struct Detection {
  double x1, y1, x2, y2, score;
  size_t index;
};

double overlap_of(const Detection& a, const Detection& b, double extra) {
  const auto area = [&](double x1, double y1, double x2, double y2) {
    return std::max(x2 - x1 + extra, 0.0) * std::max(y2 - y1 + extra, 0.0);
  };
  const double shared = area(std::max(a.x1, b.x1), std::max(a.y1, b.y1), std::min(a.x2, b.x2), std::min(a.y2, b.y2));
  return shared / (area(a.x1, a.y1, a.x2, a.y2) + area(b.x1, b.y1, b.x2, b.y2) - shared);
}

std::vector<Detection> surviving(std::vector<Detection> boxes, const weft_suppression& rules, size_t candidates,
                                 double extra) {
  std::erase_if(boxes, [&](const Detection& box) {
    return std::isnan(box.score) || (rules.has_score_threshold && box.score <= rules.score_threshold);
  });
  std::stable_sort(boxes.begin(), boxes.end(),
                   [](const Detection& a, const Detection& b) { return a.score > b.score; });
  if (candidates && boxes.size() > candidates) boxes.resize(candidates);
  std::vector<Detection> kept;
  while (!boxes.empty() && kept.size() < rules.max_boxes) {
    kept.push_back(boxes.front());
    boxes.erase(boxes.begin());
    std::erase_if(boxes,
                  [&](const Detection& box) { return overlap_of(kept.back(), box, extra) > rules.iou_threshold; });
    if (rules.soft_sigma == 0) continue;
    for (Detection& box : boxes) {
      const double overlap = overlap_of(kept.back(), box, extra);
      if (overlap > 0) box.score *= std::exp(-overlap * overlap / 2 / rules.soft_sigma);
    }
    std::erase_if(
        boxes, [&](const Detection& box) { return rules.has_score_threshold && box.score <= rules.score_threshold; });
    std::sort(boxes.begin(), boxes.end(), [](const Detection& a, const Detection& b) {
      return a.score > b.score || (a.score == b.score && a.index < b.index);
    });
  }
  return kept;
}

void suppression_reference(const Evaluation& e) {
  const Tensor &corners = e.input(0), &scores = e.input(1);
  const size_t count = scores.dims.back(), most = e.node.suppression.max_boxes;
  Dims dims(scores.dims.begin(), scores.dims.end() - 1);
  Tensor& counts = e.output(1).resize(dims);
  std::vector<double> kept_indices, kept_scores;
  for (size_t list = 0; list < counts.size(); ++list) {
    std::vector<Detection> boxes;
    for (size_t i = 0; i < count; ++i) {
      Dims index = counts.index(list);
      index.insert(index.end(), {i, 0});
      const auto at = [&](size_t k) { return corners.get(corners.broadcast_offset(index) + k); };
      boxes.push_back({std::min(at(0), at(2)), std::min(at(1), at(3)), std::max(at(0), at(2)), std::max(at(1), at(3)),
                       scores.get(list * count + i), i});
    }
    std::vector<Detection> kept = surviving(boxes, e.node.suppression, 0, 0);
    counts.set_code(list, std::ssize(kept));
    kept.resize(most);
    for (const Detection& box : kept) {
      kept_indices.push_back(static_cast<double>(box.index));
      kept_scores.push_back(box.score);
    }
  }
  dims.push_back(most);
  e.output(0) = make_tensor(dims, kept_indices, e.output(0));
  if (e.outputs.size() > 2) e.output(2) = make_tensor(dims, kept_scores, e.output(2));
}

Detection proposed_box(const Evaluation& e, size_t n, size_t y, size_t x, size_t a) {
  const weft_proposals& p = e.node.proposals;
  const auto read = [&](size_t input, size_t c) {
    return e.input(input).get(e.input(input).offset(p.nchw ? Dims{n, c, y, x} : Dims{n, y, x, c}));
  };
  const auto anchor = [&](size_t k) { return e.input(2).get(4 * a + k); };
  const double extra = p.inclusive_corners, limit = std::log(1000.0 / 16);
  const double width = anchor(2) - anchor(0) + extra, height = anchor(3) - anchor(1) + extra;
  const double cx = anchor(0) + static_cast<double>(x) * p.anchor_stride[1] + width * (0.5 + read(1, 4 * a));
  const double cy = anchor(1) + static_cast<double>(y) * p.anchor_stride[0] + height * (0.5 + read(1, 4 * a + 1));
  const double w = width * std::exp(std::min(read(1, 4 * a + 2), limit));
  const double h = height * std::exp(std::min(read(1, 4 * a + 3), limit));
  const auto clip = [&](double at, size_t axis) { return std::clamp(at, 0.0, p.image_size[axis] - extra); };
  return {clip(cx - w / 2, 1), clip(cy - h / 2, 0), clip(cx + w / 2, 1), clip(cy + h / 2, 0), read(0, a), 0};
}

void proposals_reference(const Evaluation& e) {
  const weft_proposals& p = e.node.proposals;
  const Dims& d = e.input(0).dims;
  const Tensor grid{.dims = p.nchw ? Dims{d[2], d[3], d[1]} : Dims{d[1], d[2], d[3]}};
  const size_t most = e.node.suppression.max_boxes;
  const double extra = p.inclusive_corners;
  std::vector<double> corners, scores, counts;
  for (size_t n = 0; n < d[0]; ++n) {
    std::vector<Detection> boxes;
    for (size_t i = 0; i < grid.size(); ++i) {
      const Dims at = grid.index(i);
      const Detection box = proposed_box(e, n, at[0], at[1], at[2]);
      if (box.x2 - box.x1 + extra >= p.min_size && box.y2 - box.y1 + extra >= p.min_size) boxes.push_back(box);
    }
    std::vector<Detection> kept = surviving(boxes, e.node.suppression, p.candidates, extra);
    counts.push_back(static_cast<double>(kept.size()));
    kept.resize(most);
    for (const Detection& box : kept) {
      corners.insert(corners.end(), {box.x1, box.y1, box.x2, box.y2});
      scores.push_back(box.score);
    }
  }
  e.output(0) = make_tensor({d[0], most, 4}, corners, e.output(0));
  e.output(1) = make_tensor({d[0], most}, scores, e.output(1));
  e.output(2) = make_tensor({d[0]}, counts, e.output(2));
}

const ReferenceFor kDetectionReferences[] = {{{WEFT_OP_NON_MAX_SUPPRESSION}, suppression_reference},
                                             {{WEFT_OP_REGION_PROPOSALS}, proposals_reference}};

}  // namespace
}  // namespace weft::test
