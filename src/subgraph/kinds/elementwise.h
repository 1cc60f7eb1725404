#pragma once

#include "operators/elementwise_function.h"
#include "subgraph/node_kind.h"

namespace weft {

extern const NodeKind kUnaryKind, kBinaryKind;

// The function of a checked node whose operands are not 16-bit floats. Rewrites use these to build epilogues.
ElementwiseFunction unary_function(const NodeView& node, const Kernels& kernels);
ElementwiseFunction binary_function(const NodeView& node, const Kernels& kernels);

}  // namespace weft
