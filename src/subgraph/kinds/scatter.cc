// Scatters, and the gather of single elements.
#include "operators/movement/scatter.h"

#include <cmath>

#include "operators/elementwise/elementwise.h"
#include "operators/elementwise/integer.h"
#include "subgraph/kinds/elementwise.h"
#include "subgraph/kinds/layout.h"
#include "ukernels/binary.h"

namespace weft {
namespace {

IndexedPlaces places_of(const NodeView& node) {
  const Value &x = node.input(0), &indices = node.input(1);
  return {x.shape, indices.shape, indices.type, node.params.negative_indices, element_size(x.type)};
}

// The axis whose coordinates the indices replace.
Result<size_t> replaced_axis(const NodeView& node) {
  const Shape &x = node.input(0).shape, &indices = node.input(1).shape;
  WEFT_TRY_LET(replaced, resolve_axis(node.params.axis, x.rank));
  bool fits = indices.rank == x.rank;
  for (size_t axis = 0; fits && axis < x.rank; ++axis) fits = axis == replaced || indices[axis] <= x[axis];
  if (!fits) return invalid("indices of shape ", indices, " do not fit in shape ", x);
  return replaced;
}

Status check_gather_elements(const NodeView& node) {
  WEFT_TRY(check_index_input(node, 1, "indices"));
  return check_moved(node);
}

Status infer_gather_elements(const NodeView& node, std::span<Shape> outputs) {
  outputs[0] = node.input(1).shape;
  return replaced_axis(node).status();
}

void lower_gather_elements(const NodeView& node, Lowering& lowering) {
  lowering.add(make_element_gather(places_of(node), *replaced_axis(node)), node);
}

Status check_scatter(const NodeView& node) {
  const weft_combine combine = node.params.combine;
  const Value &x = node.input(0), &updates = node.input(2);
  if (combine < WEFT_COMBINE_REPLACE || combine > WEFT_COMBINE_MAXIMUM) {
    return invalid("the way to combine, ", int{combine}, ", is unknown");
  }
  if (!same_encoding(x, updates)) {
    return invalid("the updates (", updates.type, ") differ from x (", x.type, ") in type or quantisation");
  }
  if (combine != WEFT_COMBINE_REPLACE && !is_float(x.type) && !is_integer(x.type)) {
    return unsupported("it cannot combine elements of type ", x.type);
  }
  return check_gather_elements(node);
}

Status infer_scatter(const NodeView& node, std::span<Shape> outputs) {
  const Shape &x = node.input(0).shape, &indices = node.input(1).shape, &updates = node.input(2).shape;
  Shape wanted = indices;
  if (node.params.op == WEFT_OP_SCATTER_ND) {
    const size_t depth = indices.channels();
    if (indices.rank == 0 || depth > x.rank || indices.rank - 1 + x.rank - depth > kMaxRank) {
      return invalid("indices of shape ", indices, " cannot address shape ", x);
    }
    wanted.dims[--wanted.rank] = 0;
    for (size_t axis = depth; axis < x.rank; ++axis) wanted.push_back(x[axis]);
  } else {
    WEFT_TRY(replaced_axis(node).status());
  }
  if (updates != wanted) return invalid("the updates have shape ", updates, ", but must be ", wanted);
  if (x.elements() == 0 && updates.elements() != 0) return invalid("shape ", x, " has no place for updates");
  outputs[0] = x;
  return {};
}

ElementwiseFunction combining_function(weft_combine combine, weft_type type, const Kernels& kernels) {
  if (combine == WEFT_COMBINE_REPLACE) return {};
  const BinaryKernels& floats = kernels.binary;
  const std::pair<weft_op, ElementwiseKernel> ways[] = {{WEFT_OP_ADD, floats.add},
                                                        {WEFT_OP_MULTIPLY, floats.multiply},
                                                        {WEFT_OP_MINIMUM, floats.minimum},
                                                        {WEFT_OP_MAXIMUM, floats.maximum}};
  const auto [op, kernel] = ways[combine - WEFT_COMBINE_ADD];
  if (is_integer(type)) return integer_function(op, type, {}, kernels);
  return {kernel, {-INFINITY, INFINITY}, weft_op_name(op)};
}

void lower_scatter(const NodeView& node, Lowering& lowering) {
  // Where an internal x ends here, the planner gives the output its memory and this copy moves nothing.
  lowering.add(make_copy(node.input(0), node.output()), {node.input_id(0)}, {node.output_id()});
  if (node.input(2).shape.elements() == 0) return;
  const IndexedPlaces places = places_of(node);
  const ElementwiseFunction combine = combining_function(node.params.combine, node.input(0).type, lowering.kernels());
  lowering.add(node.params.op == WEFT_OP_SCATTER_ND ? make_slice_scatter(places, combine)
                                                    : make_element_scatter(places, *replaced_axis(node), combine),
               {node.input_id(1), node.input_id(2)}, {node.output_id()});
}

}  // namespace

extern const NodeKind kGatherElementsKind = {.inputs = {2, 2},
                                             .takes_halves = true,
                                             .check = check_gather_elements,
                                             .infer = infer_gather_elements,
                                             .lower = lower_gather_elements};

extern const NodeKind kScatterKind = {
    .inputs = {3, 3}, .check = check_scatter, .infer = infer_scatter, .lower = lower_scatter};

}  // namespace weft
