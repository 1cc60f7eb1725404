// What rewrites merged into a node, beyond what its public parameters can say.
#pragma once

#include <string>

#include "operators/attention/attention.h"
#include "operators/gemm/epilogue.h"
#include "subgraph/graph/strided_view.h"

namespace weft {

// Where attention finds its operands in the node's tensors, whose own shapes then mean nothing. Each view is of
// [heads, tokens, channels], or for the mask of [heads, queries, keys].
struct AttentionViews {
  size_t heads, queries, keys;
  size_t depth, width;  // The channels of keys and of values.
  bool has_mask;
  StridedView inputs[kMaskInput + 1];
  StridedView output;
};

struct Fusion {
  std::string names;  // Of the merged operations, as "+add+clamp".

  // A weighted node's own result and what follows it. A stage's `input` indexes the node's inputs.
  TensorInfo result;
  std::vector<EpilogueStage> stages;

  // An elementwise node that stands for several.
  std::optional<ElementwiseFunction> function;

  AttentionQuirks attention_quirks;
  std::shared_ptr<const AttentionViews> attention_views;
};

}  // namespace weft
