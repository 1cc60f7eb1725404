#include "operators/reduce/reduce.h"

#include "subgraph/graph/lowering.h"
#include "subgraph/kinds/elementwise.h"

namespace weft {
namespace {

bool finds_position(weft_op op) { return op == WEFT_OP_ARG_MIN || op == WEFT_OP_ARG_MAX; }
bool finds_extreme(weft_op op) { return op == WEFT_OP_REDUCE_MIN || op == WEFT_OP_REDUCE_MAX; }

// An axis may be named twice, as in TFLite and XNNPACK.
Result<unsigned> reduced_axes(const NodeView& node) {
  const size_t rank = node.input(0).shape.rank;
  if (node.params.axes.count == 0) return (1U << rank) - 1;
  unsigned bits = 0;
  for (const int64_t given : std::span(node.params.axes.values, node.params.axes.count)) {
    WEFT_TRY_LET(axis, resolve_axis(given, rank));
    bits |= 1U << axis;
  }
  return bits;
}

Status check_reduce(const NodeView& node) {
  const weft_op op = node.params.op;
  const weft_type x = node.input(0).type, y = node.output().type;
  if (finds_position(op)) {
    if (x == WEFT_I64 || x == WEFT_BOOL || !is_index(y)) return unsupported_types(node);
    return node.params.bounds.enabled ? invalid("it takes no bounds") : Status{};
  }
  const bool taken = is_real_valued(x) || is_index(x) || (x == WEFT_BOOL && finds_extreme(op));
  return taken && same_type_class(x, y) ? check_bounded_type(node) : unsupported_types(node);
}

Status infer_reduce(const NodeView& node, std::span<Shape> outputs) {
  const TensorInfo& x = node.input(0);
  WEFT_TRY_LET(axes, reduced_axes(node));
  Shape shape;
  size_t count = 1;
  for (size_t axis = 0; axis < x.shape.rank; ++axis) {
    const bool reduced = axes >> axis & 1;
    if (reduced) count *= x.shape[axis];
    if (!reduced || node.params.keep_dims) shape.push_back(reduced ? 1 : x.shape[axis]);
  }
  if (finds_position(node.params.op) && count == 0 && shape.elements() != 0) {
    return invalid("shape ", x.shape, " has no elements to choose from");
  }
  if (finds_position(node.params.op) && count > kMaxDimension) {
    return unsupported("it chooses from ", count, " elements, above the limit of ", kMaxDimension);
  }
  outputs[0] = shape;
  return {};
}

void lower_reduce(const NodeView& node, Lowering& lowering) {
  constexpr unsigned kHeight = 1 << 1, kWidth = 1 << 2;
  constexpr size_t kLargeImageBytes = 128 << 10, kLeastSide = 8;
  const weft_op op = node.params.op;
  const TensorInfo input = node.input(0), output = node.output();
  const Shape& shape = input.shape;
  const unsigned axes = *reduced_axes(node);
  const Kernels& kernels = lowering.kernels();
  const bool squeezes = op == WEFT_OP_REDUCE_MEAN && input.type == WEFT_F32 && shape.rank == 4 &&
                        axes == (kHeight | kWidth) && std::min(shape[1], shape[2]) >= kLeastSide;
  if (!squeezes || input.bytes() < kLargeImageBytes) {
    return lowering.add(make_reduce(op, input, axes, output, node.bounds(), kernels), node);
  }
  // The means of an image's rows can be taken in a chain, by the worker that wrote them, while they are in its cache.
  const TensorInfo rows{WEFT_F32, {shape[0], shape[1], 1, shape[3]}};
  const ValueId means = lowering.temporary(rows);
  lowering.add(make_reduce(op, input, kWidth, rows, {}, kernels), {node.input_id(0)}, {means});
  lowering.add(make_reduce(op, rows, kHeight | kWidth, output, node.bounds(), kernels), {means}, {node.output_id()});
}

}  // namespace

extern const NodeKind kReduceKind = {
    .takes_bounds = true, .check = check_reduce, .infer = infer_reduce, .lower = lower_reduce};

}  // namespace weft
