// Cumulative sums and products, top-k and nonzero.
#include "operators/reduce/scan.h"

#include "subgraph/kinds/elementwise.h"
#include "subgraph/kinds/layout.h"

namespace weft {
namespace {

Result<size_t> scanned_axis(const NodeView& node) { return resolve_axis(node.params.axis, node.input(0).shape.rank); }

Status check_cumulation(const NodeView& node) {
  const weft_type x = node.input(0).type;
  return (is_float(x) || is_index(x)) && same_type_class(x, node.output().type) ? Status{} : unsupported_types(node);
}

Status infer_cumulation(const NodeView& node, std::span<Shape> outputs) {
  WEFT_TRY(scanned_axis(node).status());
  return infer_same_shape(node, outputs);
}

void lower_cumulation(const NodeView& node, Lowering& lowering) {
  const Value& x = node.input(0);
  lowering.add(make_cumulation(node.params, x.type, {x.shape, *scanned_axis(node)}), node);
}

Status check_top_k(const NodeView& node) {
  const Value &x = node.input(0), &values = node.output(0);
  const bool alike = same_encoding(x, values) || (is_float(x.type) && is_float(values.type));
  if (x.type == WEFT_BOOL || !alike) return unsupported_types(node);
  WEFT_TRY(check_index_input(node, 1, "count"));
  return is_index(node.output(1).type) ? Status{}
                                       : invalid("the positions must be i32 or i64, not ", node.output(1).type);
}

Status infer_top_k(const NodeView& node, std::span<Shape> outputs) {
  Shape shape = node.input(0).shape;
  WEFT_TRY_LET(axis, scanned_axis(node));
  WEFT_TRY_LET(given, node.known_list(1, "count", {1, {node.params.count}}));
  if (given.count != 1) return invalid("the count has ", given.count, " entries, but must be one number");
  const int64_t count = given.values[0];
  if (count < 0 || static_cast<uint64_t>(count) > shape[axis]) {
    return invalid("it takes ", count, " elements from axis ", axis, " of shape ", shape);
  }
  shape[axis] = static_cast<size_t>(count);
  outputs[0] = outputs[1] = shape;
  return {};
}

void lower_top_k(const NodeView& node, Lowering& lowering) {
  const Value& x = node.input(0);
  const size_t axis = *scanned_axis(node), count = node.output().shape[axis];
  lowering.add(make_top_k(x.type, {x.shape, axis}, count, node.params.reverse, node.output(1).type), {node.input_id(0)},
               node.node.outputs);
}

Status check_nonzero(const NodeView& node) {
  if (!is_index(node.output(0).type)) return invalid("the coordinates must be i32 or i64, not ", node.output(0).type);
  return node.output(1).type == WEFT_I32 ? Status{} : invalid("the count must be i32, not ", node.output(1).type);
}

Status infer_nonzero(const NodeView& node, std::span<Shape> outputs) {
  const Shape& x = node.input(0).shape;
  outputs[0] = {x.elements(), x.rank};
  outputs[1] = {};
  return {};
}

void lower_nonzero(const NodeView& node, Lowering& lowering) {
  const TensorInfo x = node.input(0);
  // A cast alone would take a code for the real value.
  ValueId truths = is_quantized(x.type) ? converted_input(node, 0, {}, lowering) : node.input_id(0);
  if (x.type != WEFT_BOOL) truths = lower_step(lowering, {.op = WEFT_OP_CAST}, {truths}, {WEFT_BOOL, x.shape});
  lowering.add(make_nonzero(x.shape, node.output(0).type), {truths}, node.node.outputs);
}

}  // namespace

extern const NodeKind kCumulationKind = {
    .check = check_cumulation, .infer = infer_cumulation, .lower = lower_cumulation};
extern const NodeKind kTopKKind = {
    .inputs = {1, 2}, .outputs = {2, 2}, .check = check_top_k, .infer = infer_top_k, .lower = lower_top_k};
extern const NodeKind kNonzeroKind = {
    .outputs = {2, 2}, .check = check_nonzero, .infer = infer_nonzero, .lower = lower_nonzero};

}  // namespace weft
