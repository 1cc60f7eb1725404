#include <algorithm>

#include "operators/elementwise/elementwise.h"
#include "subgraph/kinds/layout.h"

namespace weft {
namespace {

Status check_update_slice(const NodeView& node) {
  if (!same_encoding(node.input(0), node.input(1))) {
    return invalid("the update (", node.input(1).type, ") differs from x (", node.input(0).type,
                   ") in type or quantisation");
  }
  WEFT_TRY(check_index_input(node, 2, "start"));
  return check_moved(node);
}

Status infer_update_slice(const NodeView& node, std::span<Shape> outputs) {
  const Shape &x = node.input(0).shape, &update = node.input(1).shape, &start = node.input(2).shape;
  if (update.rank != x.rank || !std::equal(update.dims, update.dims + x.rank, x.dims, std::less_equal{})) {
    return invalid("an update of shape ", update, " does not fit in shape ", x);
  }
  if (start != Shape{x.rank}) return invalid("the start has shape ", start, ", but must be [", x.rank, "]");
  outputs[0] = x;
  return {};
}

void lower_update_slice(const NodeView& node, Lowering& lowering) {
  const Value& output = node.output();
  const auto is_output = [&](size_t i) { return output.is_external() && node.input(i).external == output.external; };
  const auto safe_from_writes = [&](size_t i) {
    if (!is_output(i)) return node.input_id(i);
    const Value& input = node.input(i);
    const ValueId saved = lowering.temporary({input.type, input.shape, input.quantization});
    lowering.add(make_copy(input, lowering.value(saved)), {node.input_id(i)}, {saved});
    return saved;
  };
  const ValueId update = safe_from_writes(1), start = safe_from_writes(2);
  // Where an internal x ends here, the planner gives the output its memory and this copy moves nothing.
  if (!is_output(0)) lowering.add(make_copy(node.input(0), output), {node.input_id(0)}, {node.output_id()});
  if (node.input(1).shape.elements() == 0) return;
  lowering.add(make_slice_update(lowering.value(update), node.input(2).type, output, lowering.kernels()),
               {update, start}, {node.output_id()});
}

}  // namespace

extern const NodeKind kUpdateSliceKind = {.inputs = {3, 3},
                                          .takes_halves = true,
                                          .takes_pixel_strides = true,
                                          .overwrites_inputs = true,
                                          .check = check_update_slice,
                                          .infer = infer_update_slice,
                                          .lower = lower_update_slice};

}  // namespace weft
