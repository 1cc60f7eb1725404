#pragma once

#include <string>

#include "operators/gemm/epilogue.h"

namespace weft {

// What rewrites merged into a node, beyond what its public parameters can say.
struct Fusion {
  std::string names;  // Of the merged operations, as "+add+clamp".

  // A weighted node's own result and what follows it. A stage's `input` indexes the node's inputs.
  TensorInfo result;
  std::vector<EpilogueStage> stages;

  // An elementwise node that stands for several.
  std::optional<ElementwiseFunction> function;

  // Attention: the transposes that would bring its stored operands to their usual forms. An empty one does nothing.
  struct HeadOrders {
    weft_list inputs[3], output;
  } head_orders{};
};

}  // namespace weft
