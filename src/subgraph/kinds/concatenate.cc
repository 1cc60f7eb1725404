// Concatenation, and stacking along a new axis.
#include <algorithm>

#include "subgraph/kinds/elementwise.h"
#include "subgraph/kinds/layout.h"

namespace weft {
namespace {

Status check_concatenate(const NodeView& node) {
  const weft_type output = node.output().type;
  for (size_t i = 0; i < node.input_count(); ++i) {
    const weft_type input = node.input(i).type;
    if (!same_type_class(input, output)) return invalid("input ", i, " is ", input, ", but the output is ", output);
  }
  if (!node.params.bounds.enabled) return {};
  if (node.params.op == WEFT_OP_STACK) return invalid("it takes no bounds");
  return is_real_valued(output) ? Status{} : unsupported("it takes no bounds on ", output);
}

Status infer_concatenate(const NodeView& node, std::span<Shape> outputs) {
  const bool stacks = node.params.op == WEFT_OP_STACK;
  const Shape& first = node.input(0).shape;
  if (first.rank + stacks > kMaxRank) return unsupported("the rank would be above ", kMaxRank);
  WEFT_TRY_LET(axis, resolve_axis(node.params.axis, first.rank + stacks));
  uint64_t total = 0;
  for (size_t i = 0; i < node.input_count(); ++i) {
    const Shape& given = node.input(i).shape;
    Shape wanted = first;
    if (!stacks) wanted[axis] = given[axis];
    if (given != wanted) return invalid("input ", i, " has shape ", given, ", which does not go with ", first);
    total += stacks ? 1 : given[axis];
  }
  Shape& shape = outputs[0];
  shape = first;
  if (stacks) {
    shape.push_back(0);
    std::rotate(shape.dims + axis, shape.dims + first.rank, shape.dims + shape.rank);
  }
  shape[axis] = saturated_size(total);
  return {};
}

bool bounds_matter(Bounds bounds, const TensorInfo& tensor) {
  if (!is_quantized8(tensor.type)) return !bounds.are_open();
  const CodeRange kept = bounds.codes(tensor), all = code_range(tensor.type);
  return kept.min > all.min || kept.max < all.max;
}

// An input as the output will hold it: in its type and quantisation, and within the bounds.
ValueId prepared_part(const NodeView& node, size_t i, Lowering& lowering) {
  const Value &input = node.input(i), &output = node.output();
  const bool alike = same_encoding(input, output);
  if (alike && !bounds_matter(node.bounds(), output)) return node.input_id(i);
  const ValueId prepared = lowering.temporary({output.type, input.shape, output.quantization});
  lowering.lower_as({.op = alike ? WEFT_OP_CLAMP : WEFT_OP_CONVERT, .bounds = node.params.bounds}, {node.input_id(i)},
                    {prepared});
  return prepared;
}

// Whether the part's producer has written it straight into the output.
bool already_in_place(const Value& part, const Move& move, const NodeView& node) {
  const Value& output = node.output();
  return part.owner == (output.owner == kNoValue ? node.output_id() : output.owner) &&
         part.offset == output.offset + move.to;
}

void lower_concatenate(const NodeView& node, Lowering& lowering) {
  const Value& output = node.output();
  const size_t axis = *resolve_axis(node.params.axis, output.shape.rank);
  const bool stacks = node.params.op == WEFT_OP_STACK;
  Rearrangement plan(output);
  if (!stacks && axis + 1 == output.shape.rank) plan.reads = same_pixels;
  std::vector<ValueId> parts;
  for (size_t i = 0, position = 0; i < node.input_count(); ++i) {
    if (node.input(i).shape.elements() == 0) continue;
    const ValueId id = prepared_part(node, i, lowering);
    const Value& part = lowering.value(id);
    Move move = move_into(part, output, axis, position);
    position = move.axes[axis].cells.end;
    if (already_in_place(part, move, node)) {
      plan.reads = nullptr;  // In a chain the output would be another buffer, which lacks this part.
      continue;
    }
    if (part.shape.elements() == output.shape.elements() && part.dense() && output.dense()) {
      return lowering.view_or_copy(id, 0, node.output_id());
    }
    move.input = parts.size();
    parts.push_back(id);
    plan.moves.push_back(std::move(move));
  }
  if (parts.empty()) return;
  lowering.add(make_rearrangement(std::move(plan), lowering.kernels()), std::move(parts), {node.output_id()});
}

bool permute_concatenate(const NodeView& node, TransposeMove& move) {
  if (node.params.op != WEFT_OP_CONCATENATE) return false;
  move.params.axis = move.order.source_of(node.params.axis);
  move.permuted_inputs = TransposeMove::kAllInputs;
  return true;
}

}  // namespace

extern const NodeKind kConcatenateKind = {.inputs = {1, kAnyCount},
                                          .takes_bounds = true,
                                          .takes_halves = true,
                                          .takes_pixel_strides = true,
                                          .check = check_concatenate,
                                          .infer = infer_concatenate,
                                          .lower = lower_concatenate,
                                          .permute = permute_concatenate};

}  // namespace weft
