// Lets a plan follow an input that is only reduced, without being made again. A language model's attention mask grows
// with every token, and the model only sums it.
#pragma once

#include <optional>

#include "subgraph/plan/plan.h"

namespace weft {

// What must change in a plan for new shapes.
struct Refit {
  struct NewStep {
    size_t index;
    std::shared_ptr<const Operator> op;
  };
  std::vector<NewStep> steps;
};

// Remembers all shapes of one plan, and infers again only what an input's new shape reaches.
class Refitter {
 public:
  // Whether a refit can succeed at all, which is far cheaper to tell than a refitter is to make.
  static bool may_serve(const PreparedGraph& prepared, std::span<const Shape> before, std::span<const Shape> after);

  // For the plan that these input shapes gave.
  Refitter(const PreparedGraph& prepared, std::span<const Shape> input_shapes);

  // Nothing if the plan must be made again, and this refitter is then of no more use.
  std::optional<Refit> refit(const Plan& plan, std::span<const Shape> input_shapes);

 private:
  bool follow(const SharedNode& node, const Plan& plan, Refit& refit);
  bool lower_again(const SharedNode& reduction, const Plan& plan, Refit& refit);

  const PreparedGraph& prepared_;
  Graph inferred_;
  std::vector<bool> changed_;  // By value.
};

}  // namespace weft
