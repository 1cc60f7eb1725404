// Transposes and reshapes of a constant with a filter's encoding: under 8 bits, or several scales. The result inherits
// that encoding, with the scales following their axis, so a front end can bring a filter to Weft's layout by nodes.
#pragma once

#include "subgraph/graph/graph.h"

namespace weft {

// Whether the operation leaves every element at its row-major position.
constexpr bool only_reshapes(weft_op op) {
  return op == WEFT_OP_COPY || op == WEFT_OP_RESHAPE || op == WEFT_OP_SQUEEZE || op == WEFT_OP_EXPAND_DIMS;
}

bool moves_filter(const NodeView& node);

// These are for a node that moves a filter. The first stands in for its kind's check; the others need its shapes.
Status check_moved_filter(const NodeView& node);
Result<Quantization> moved_quantization(const NodeView& node);
// For codes of under 8 bits, which the kind's own operators cannot address.
std::unique_ptr<Operator> make_code_move(const NodeView& node);

}  // namespace weft
