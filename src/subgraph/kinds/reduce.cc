// Reductions, and the positions of extremes.
#include "operators/reduce/reduce.h"

#include <bit>

#include "operators/movement/rearrange.h"
#include "subgraph/graph/lowering.h"
#include "subgraph/kinds/elementwise.h"
#include "subgraph/kinds/reduce.h"

namespace weft {
namespace {

bool finds_position(weft_op op) { return op == WEFT_OP_ARG_MIN || op == WEFT_OP_ARG_MAX; }
bool finds_extreme(weft_op op) { return op == WEFT_OP_REDUCE_MIN || op == WEFT_OP_REDUCE_MAX; }

Status check_reduce(const NodeView& node) {
  const weft_op op = node.params.op;
  const weft_type x = node.input(0).type, y = node.output().type;
  if (finds_position(op)) {
    if (x == WEFT_BOOL || !is_index(y)) return unsupported_types(node);
    return node.params.bounds.enabled ? invalid("it takes no bounds") : Status{};
  }
  const bool taken = is_real_valued(x) || is_integer(x) || (x == WEFT_BOOL && finds_extreme(op));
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

// For the types that kernels lack. Casts keep the order of codes, and the low bits of sums and products.
void lower_reduce_as_i32(const NodeView& node, Lowering& lowering) {
  const ValueId wide = lower_step(lowering, {.op = WEFT_OP_CAST}, {node.input_id(0)}, {WEFT_I32, node.input(0).shape});
  if (finds_position(node.params.op)) return lowering.lower_as(node.params, {wide}, {node.output_id()});
  weft_node unbounded = node.params;
  unbounded.bounds = {};
  const ValueId result = lower_step(lowering, unbounded, {wide}, {WEFT_I32, node.output().shape});
  // The extreme of no elements is the limit of the type, which saturating keeps.
  const weft_node narrow{.op = WEFT_OP_CAST, .bounds = node.params.bounds, .wrap = !finds_extreme(node.params.op)};
  lowering.lower_as(narrow, {result}, {node.output_id()});
}

// The first element that equals the extreme.
void lower_position_of_i64(const NodeView& node, unsigned axes, Lowering& lowering) {
  const Shape shape = node.input(0).shape;
  TensorInfo extremes{WEFT_I64, shape};
  for (size_t axis = 0; axis < shape.rank; ++axis) {
    if (axes >> axis & 1) extremes.shape[axis] = 1;
  }
  weft_node step = node.params;
  step.op = node.params.op == WEFT_OP_ARG_MAX ? WEFT_OP_REDUCE_MAX : WEFT_OP_REDUCE_MIN;
  const ValueId extreme = lower_step(lowering, step, {node.input_id(0)}, extremes);
  const ValueId matches = lower_step(lowering, {.op = WEFT_OP_EQUAL}, {node.input_id(0), extreme}, {WEFT_BOOL, shape});
  lowering.add(make_reduce(WEFT_OP_ARG_MAX, {WEFT_U8, shape}, axes, node.output(), {}, lowering.kernels()), {matches},
               {node.output_id()});
}

void lower_zeros(const NodeView& node, Lowering& lowering) {
  const Value& output = node.output();
  Rearrangement plan(output);
  Move& move = plan.moves.emplace_back(Move::between(output, output, output.shape));
  move.input = kFillInput;
  for (MoveAxis& axis : move.axes) axis.from = 0;
  lowering.add(make_rearrangement(std::move(plan), lowering.kernels()), node);
}

void lower_reduce(const NodeView& node, Lowering& lowering) {
  constexpr unsigned kHeight = 1 << 1, kWidth = 1 << 2;
  constexpr size_t kLargeImageBytes = 128 << 10, kLeastSide = 8;
  const weft_op op = node.params.op;
  const TensorInfo input = node.input(0), output = node.output();
  const Shape& shape = input.shape;
  const unsigned axes = *reduced_axes(node);
  const Kernels& kernels = lowering.kernels();
  if (shape.elements() == output.shape.elements()) {
    if (finds_position(op)) return lower_zeros(node, lowering);
    const bool squares = op == WEFT_OP_REDUCE_SUM_OF_SQUARES || op == WEFT_OP_REDUCE_MEAN_OF_SQUARES;
    // A bool's byte may be any number, and must become 0 or 1.
    const bool keeps_bytes = input.type != WEFT_BOOL && same_encoding(input, output);
    if (!squares && keeps_bytes && !node.params.bounds.enabled) {
      return lowering.view_or_copy(node.input_id(0), 0, node.output_id());
    }
  }
  if (finds_position(op) && input.type == WEFT_I64) return lower_position_of_i64(node, axes, lowering);
  const bool has_kernels =
      finds_position(op) ? element_size(input.type) != 2 && input.type != WEFT_QI32 : !is_small_integer(input.type);
  if (!has_kernels) return lower_reduce_as_i32(node, lowering);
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

bool permute_reduce(const NodeView& node, TransposeMove& move) {
  const unsigned axes = *reduced_axes(node);
  // A position among several axes depends on their order.
  if (finds_position(node.params.op) && std::popcount(axes) != 1) return false;
  move.params.axes = move.order.sources_of(axes);
  if (!node.params.keep_dims) move.order = move.order.without(axes);
  move.reorders_sums = !finds_position(node.params.op) && !finds_extreme(node.params.op);
  move.costs_nothing = true;
  return true;
}

}  // namespace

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

extern const NodeKind kReduceKind = {.takes_bounds = true,
                                     .check = check_reduce,
                                     .infer = infer_reduce,
                                     .lower = lower_reduce,
                                     .permute = permute_reduce};

}  // namespace weft
