// Choosing among overlapping boxes.
#pragma once

#include <memory>

#include "base/shape.h"
#include "operators/operator.h"

namespace weft {

// Both work on dense fp32 tensors, laid out as weft.h says.

std::unique_ptr<Operator> make_suppression(const weft_suppression& suppression, const Shape& boxes, const Shape& scores,
                                           bool gives_scores);

struct ProposalGrid {
  size_t batch, height, width, anchors;

  size_t boxes_per_image() const { return height * width * anchors; }
};

std::unique_ptr<Operator> make_proposals(const weft_proposals& proposals, const weft_suppression& suppression,
                                         const ProposalGrid& grid);

}  // namespace weft
