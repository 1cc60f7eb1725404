#include "operators/image/detection.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "operators/pacing.h"
#include "operators/walk.h"

namespace weft {
namespace {

// x1, y1, x2, y2, so that side `axis` runs from [axis] to [axis + 2].
using Corners = std::array<float, 4>;

struct ScoredBox {
  float score;
  uint32_t index;
};

bool takes_part(const weft_suppression& rules, float score) {
  return rules.has_score_threshold ? score > rules.score_threshold : !std::isnan(score);
}

// Greedy suppression, in scratch memory. Boxes leave a heap best first, so those that are never reached are never
// sorted or decoded.
class Suppressor {
 public:
  static size_t scratch_bytes(const weft_suppression& rules, size_t boxes) {
    return group_count(rules, boxes) * sizeof(Group) + boxes * sizeof(ScoredBox);
  }

  // `extra` is added to the length of every side. `score_of(i)` is the score of box i.
  template <class ScoreOf>
  Suppressor(const weft_suppression& rules, float extra, size_t boxes, const Call& call, ScoreOf score_of)
      : rules_(rules),
        extra_(extra),
        groups_(reinterpret_cast<Group*>(call.scratch)),
        heap_(reinterpret_cast<ScoredBox*>(groups_ + group_count(rules, boxes))) {
    Pacer(call).for_each(boxes, [&](size_t i) {
      const float score = score_of(i);
      if (!takes_part(rules, score)) return;
      heap_[waiting_++] = {score, static_cast<uint32_t>(i)};
      std::push_heap(heap_, heap_ + waiting_, kWorse);
    });
  }

  size_t kept() const { return kept_; }
  bool done() const { return waiting_ == 0 || kept_ == rules_.max_boxes; }

  ScoredBox take_best() {
    std::pop_heap(heap_, heap_ + waiting_, kWorse);
    return heap_[--waiting_];
  }

  // Keeps a box unless it overlaps a kept one too much.
  bool keep(const Corners& box) {
    const float area = (box[2] - box[0] + extra_) * (box[3] - box[1] + extra_);
    for (size_t g = 0; g < divide_up(kept_, kGroupSize); ++g) {
      if (overlaps(groups_[g], box, area)) return false;
    }
    Group& group = groups_[kept_ / kGroupSize];
    const size_t lane = kept_++ % kGroupSize;
    if (lane == 0) {
      group = {};
      group.areas.fill(NAN);
    }
    for (size_t i = 0; i < 4; ++i) group.corners[i][lane] = box[i];
    group.areas[lane] = area;
    return true;
  }

 private:
  static constexpr size_t kGroupSize = 32;
  static constexpr auto kWorse = [](ScoredBox a, ScoredBox b) {
    return a.score < b.score || (a.score == b.score && a.index > b.index);
  };

  // Kept boxes, field by field, so that the compiler tests several at once. An unused lane's area is NaN.
  struct Group {
    std::array<float, kGroupSize> corners[4], areas;
  };

  static size_t group_count(const weft_suppression& rules, size_t boxes) {
    return divide_up(std::min<size_t>(rules.max_boxes, boxes), kGroupSize);
  }

  bool overlaps(const Group& group, const Corners box, float area) const {
    int found = 0;
    for (size_t i = 0; i < kGroupSize; ++i) {
      const auto shared = [&](size_t axis) {
        const float low = group.corners[axis][i], high = group.corners[axis + 2][i];
        const float side = (high < box[axis + 2] ? high : box[axis + 2]) - (low > box[axis] ? low : box[axis]) + extra_;
        return (side + std::abs(side)) * 0.5F;  // At least 0, without a branch.
      };
      const float intersection = shared(0) * shared(1);
      found |= intersection / (group.areas[i] + area - intersection) > rules_.iou_threshold;
    }
    return found != 0;
  }

  weft_suppression rules_;
  float extra_;
  Group* groups_;
  ScoredBox* heap_;
  size_t waiting_ = 0, kept_ = 0;
};

double suppression_cycles(const weft_suppression& rules, size_t boxes) {
  const auto kept = static_cast<double>(std::min<size_t>(rules.max_boxes, boxes));
  return 15 * static_cast<double>(boxes) + kept * (400 + 2 * kept);
}

// From any two opposite corners.
Corners ordered_corners(const float* given) {
  Corners box{given[0], given[1], given[2], given[3]};
  for (size_t axis = 0; axis < 2; ++axis) {
    if (box[axis] > box[axis + 2]) std::swap(box[axis], box[axis + 2]);
  }
  return box;
}

// 0 where it would not be a number.
float overlap_between(const Corners& a, const Corners& b) {
  const auto shared = [&](size_t axis) {
    return std::max(std::min(a[axis + 2], b[axis + 2]) - std::max(a[axis], b[axis]), 0.0F);
  };
  const auto area = [](const Corners& box) { return (box[2] - box[0]) * (box[3] - box[1]); };
  const float intersection = shared(0) * shared(1), overlap = intersection / (area(a) + area(b) - intersection);
  return std::isnan(overlap) ? 0 : overlap;
}

// Its rows are the lists of scores. A list is one piece of work, since each box depends on all those before it.
class SuppressionOperator final : public Operator {
 public:
  SuppressionOperator(const weft_suppression& rules, const Shape& boxes, const Shape& scores, bool gives_scores)
      : rules_(rules),
        boxes_(scores.channels()),
        lists_(leading_axes(scores, 1)),
        box_strides_(Walk::broadcast_strides(boxes, scores.rank + 1)),
        gives_scores_(gives_scores) {}

  Work work() const override {
    const auto lists = static_cast<double>(lists_.elements());
    return {.rows = lists_.elements(), .cycles = lists * suppression_cycles(rules_, boxes_)};
  }
  std::string kernel_name() const override { return "suppression"; }
  size_t scratch_bytes() const override { return Suppressor::scratch_bytes(rules_, boxes_); }

  Fault run(Region region, const Call& call) const noexcept override {
    const size_t most = rules_.max_boxes;
    Walk walk(lists_, box_strides_, region.rows.begin);
    for (size_t row = region.rows.begin; row < region.rows.end; ++row, walk.advance()) {
      List list{.boxes = call.input<float>(0) + walk.offset(),
                .scores = call.input<float>(1) + row * boxes_,
                .kept_indices = call.output<int32_t>(0) + row * most,
                .kept_scores = gives_scores_ ? call.output<float>(2) + row * most : nullptr};
      if (rules_.soft_sigma > 0) {
        suppress_softly(list, call);
      } else {
        suppress(list, call);
      }
      call.output<int32_t>(1)[row] = static_cast<int32_t>(list.kept);
      Pacer(call).for_each(most - list.kept, [&](size_t /*unused*/) { list.keep({}); });
    }
    return {};
  }

 private:
  struct List {
    const float *boxes, *scores;
    int32_t* kept_indices;
    float* kept_scores;  // May be null.
    size_t kept = 0;

    Corners corners(ScoredBox box) const { return ordered_corners(boxes + size_t{4} * box.index); }
    void keep(ScoredBox box) {
      if (kept_scores) kept_scores[kept] = box.score;
      kept_indices[kept++] = static_cast<int32_t>(box.index);
    }
  };

  void suppress(List& list, const Call& call) const {
    Suppressor suppressor(rules_, 0, boxes_, call, [&](size_t i) { return list.scores[i]; });
    Pacer pacer(call);
    while (!suppressor.done() && !pacer.stops_after(kHeapSteps + list.kept)) {
      const ScoredBox best = suppressor.take_best();
      if (suppressor.keep(list.corners(best))) list.keep(best);
    }
  }

  // Each kept box lowers the scores of all that still wait.
  void suppress_softly(List& list, const Call& call) const {
    auto* waiting = reinterpret_cast<ScoredBox*>(call.scratch);
    size_t count = 0, best = 0;
    const auto keep_waiting = [&](ScoredBox box) {
      if (!takes_part(rules_, box.score)) return;
      waiting[count] = box;
      if (box.score > waiting[best].score) best = count;
      ++count;
    };
    Pacer pacer(call);
    pacer.for_each(boxes_, [&](size_t i) { keep_waiting({list.scores[i], static_cast<uint32_t>(i)}); });
    while (count != 0 && list.kept < rules_.max_boxes && !pacer.stopped()) {
      const size_t chosen = std::exchange(best, 0);
      const Corners kept = list.corners(waiting[chosen]);
      list.keep(waiting[chosen]);
      pacer.for_each(std::exchange(count, 0), [&](size_t i) {
        ScoredBox box = waiting[i];
        const float overlap = overlap_between(kept, list.corners(box));
        if (i == chosen || overlap > rules_.iou_threshold) return;
        if (overlap > 0) box.score *= std::exp(-0.5F / rules_.soft_sigma * overlap * overlap);
        keep_waiting(box);
      });
    }
  }

  static constexpr size_t kHeapSteps = 64;  // About what taking one box from the heap costs.

  weft_suppression rules_;
  size_t boxes_;
  Shape lists_;
  Walk::Strides box_strides_;
  bool gives_scores_;
};

// Its rows are the images of the batch. Boxes are numbered as in NHWC, whatever the layout.
class ProposalsOperator final : public Operator {
 public:
  ProposalsOperator(const weft_proposals& proposals, const weft_suppression& rules, const ProposalGrid& grid)
      : proposals_(proposals), rules_(rules), grid_(grid), extra_(proposals.inclusive_corners ? 1 : 0) {}

  Work work() const override {
    return {.rows = grid_.batch,
            .cycles = static_cast<double>(grid_.batch) * suppression_cycles(rules_, grid_.boxes_per_image())};
  }
  std::string kernel_name() const override { return "region_proposals"; }
  size_t scratch_bytes() const override { return Suppressor::scratch_bytes(rules_, grid_.boxes_per_image()); }

  Fault run(Region region, const Call& call) const noexcept override {
    for (size_t image = region.rows.begin; image < region.rows.end; ++image) propose(image, call);
    return {};
  }

 private:
  // Where field `field` of a box lies in a tensor that has `fields` of them for each box.
  size_t position(size_t image, size_t box, size_t field, size_t fields) const {
    const size_t first = image * grid_.boxes_per_image() * fields;
    if (!proposals_.nchw) return first + box * fields + field;
    return first + (box % grid_.anchors * fields + field) * grid_.height * grid_.width + box / grid_.anchors;
  }

  // Nothing if the box is too small, or not a number.
  std::optional<Corners> decode(size_t image, size_t box, const Call& call) const {
    constexpr float kMostGrowth = 4.1351666F;  // log(1000 / 16), as in Faster R-CNN.
    const float* anchor = call.input<float>(2) + 4 * (box % grid_.anchors);
    const size_t pixel = box / grid_.anchors, cell[] = {pixel % grid_.width, pixel / grid_.width};
    Corners corners;
    for (size_t axis = 0; axis < 2; ++axis) {
      const float shift = call.input<float>(1)[position(image, box, axis, 4)];
      const float growth = std::min(call.input<float>(1)[position(image, box, axis + 2, 4)], kMostGrowth);
      const float start = anchor[axis] + static_cast<float>(cell[axis]) * proposals_.anchor_stride[1 - axis];
      const float side = anchor[axis + 2] - anchor[axis] + extra_;
      const float centre = start + 0.5F * side + shift * side, half = 0.5F * side * std::exp(growth);
      const float last = std::max(proposals_.image_size[1 - axis] - extra_, 0.0F);
      corners[axis] = std::clamp(centre - half, 0.0F, last);
      corners[axis + 2] = std::clamp(centre + half, 0.0F, last);
      if (!(corners[axis + 2] - corners[axis] + extra_ >= proposals_.min_size)) return std::nullopt;
    }
    return corners;
  }

  void propose(size_t image, const Call& call) const {
    float* boxes = call.output<float>(0) + image * rules_.max_boxes * 4;
    float* scores = call.output<float>(1) + image * rules_.max_boxes;
    Suppressor suppressor(rules_, extra_, grid_.boxes_per_image(), call,
                          [&](size_t box) { return call.input<float>(0)[position(image, box, 0, 1)]; });
    size_t candidates = proposals_.candidates ? proposals_.candidates : SIZE_MAX;
    while (candidates > 0 && !suppressor.done() && !call.stopped()) {
      const ScoredBox best = suppressor.take_best();
      const std::optional<Corners> corners = decode(image, best.index, call);
      if (!corners) continue;
      --candidates;
      if (!suppressor.keep(*corners)) continue;
      boxes = std::ranges::copy(*corners, boxes).out;
      *scores++ = best.score;
    }
    const size_t unused = rules_.max_boxes - suppressor.kept();
    std::fill_n(boxes, 4 * unused, 0.0F);
    std::fill_n(scores, unused, 0.0F);
    call.output<int32_t>(2)[image] = static_cast<int32_t>(suppressor.kept());
  }

  weft_proposals proposals_;
  weft_suppression rules_;
  ProposalGrid grid_;
  float extra_;
};

}  // namespace

std::unique_ptr<Operator> make_suppression(const weft_suppression& suppression, const Shape& boxes, const Shape& scores,
                                           bool gives_scores) {
  return std::make_unique<SuppressionOperator>(suppression, boxes, scores, gives_scores);
}

std::unique_ptr<Operator> make_proposals(const weft_proposals& proposals, const weft_suppression& suppression,
                                         const ProposalGrid& grid) {
  return std::make_unique<ProposalsOperator>(proposals, suppression, grid);
}

}  // namespace weft
