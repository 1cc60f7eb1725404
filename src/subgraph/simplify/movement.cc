#include "subgraph/simplify/movement.h"

#include <algorithm>

#include "subgraph/kinds/elementwise.h"
#include "subgraph/kinds/slice.h"
#include "subgraph/kinds/weighted.h"
#include "subgraph/simplify/rules.h"

namespace weft {
namespace {

// Converters write up to six in a row. A limit keeps the work on a long chain linear.
constexpr size_t kMostTracedNodes = 10;

bool is_movement(const Node& node, Movement movement) {
  const weft_op op = node.params.op;
  if (is_reshape(node) || op == WEFT_OP_TRANSPOSE) return true;
  return movement != Movement::kPermutations &&
         (op == WEFT_OP_BROADCAST || op == WEFT_OP_SLICE || op == WEFT_OP_SPLIT || op == WEFT_OP_UNSTACK);
}

StridedView view_of_slice(const NodeView& slice, StridedView view) {
  Shape shape = slice.input(0).shape;
  const std::vector<SlicedAxis> axes = *sliced_axes(slice);
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    if (axes[axis].stride < 0) return StridedView::invalid();
    view = view.sliced(shape, axis, axes[axis].first, axes[axis].stride, axes[axis].count);
    shape[axis] = axes[axis].count;
  }
  return view;
}

StridedView view_of_part(const NodeView& split, ValueId output, const StridedView& view) {
  constexpr size_t kMostParts = 16;  // Each part's place is a sum over the earlier ones.
  if (split.output_count() > kMostParts) return StridedView::invalid();
  const Shape& shape = split.input(0).shape;
  const size_t axis = *resolve_axis(split.params.axis, shape.rank);
  const auto length = [&](size_t i) { return split.params.op == WEFT_OP_SPLIT ? split.output(i).shape[axis] : 1; };
  size_t index = 0;
  size_t first = 0;
  for (; split.output_id(index) != output; ++index) first += length(index);
  return view.sliced(shape, axis, first, 1, length(index));
}

// The shape in which `operand` broadcasts to `other` as it does to `shape`, which has as many elements.
std::optional<Shape> matching_operand_shape(const Shape& operand, const Shape& shape, const Shape& other) {
  const StridedView view = StridedView::dense(operand.elements()).broadcast(operand, shape);
  Shape matching;
  for (size_t axis = 0; axis < other.rank; ++axis) {
    const StridedView along = view.axis(other, axis);
    if (!along.is_even()) return std::nullopt;
    const size_t size = along.stride() == 0 ? 1 : other[axis];
    if (size != 1 || matching.rank != 0) matching.push_back(size);
  }
  return matching;
}

// Whether an elementwise node right after this one could join it or pass it.
bool draws_elementwise(const Node* node) {
  if (!node) return false;
  const weft_op op = node->params.op;
  return is_weighted(*node) || op == WEFT_OP_TRANSPOSE || op == WEFT_OP_LAYER_NORM || op == WEFT_OP_RMS_NORM ||
         op == WEFT_OP_GROUP_NORM;
}

bool lift_over_reshapes(Rewriter& rewriter, const Node& elementwise, size_t side) {
  const ValueId reshaped = elementwise.inputs[side];
  const ValueId source = before_reshapes(rewriter, reshaped, true);
  const Shape& shape = rewriter.shape(elementwise.outputs[0]);
  if (source == reshaped || !draws_elementwise(rewriter.sole_producer(source))) return false;
  if (shape.elements() == 0 || shape.elements() != rewriter.shape(source).elements()) return false;

  Node lifted = elementwise;
  for (size_t i = 0; i < lifted.inputs.size(); ++i) {
    const ValueId operand = lifted.inputs[i];
    const std::optional<Shape> matching =
        matching_operand_shape(rewriter.shape(operand), shape, rewriter.shape(source));
    if (!matching) return false;
    lifted.inputs[i] = i == side ? source : rewriter.reshaped(before_reshapes(rewriter, operand), *matching);
  }
  return rewriter.replace(rewriter.reshaped(rewriter.add(std::move(lifted)).outputs[0], shape));
}

}  // namespace

ValueId before_reshapes(const Rewriter& rewriter, ValueId id, bool sole) {
  for (size_t count = 0; count < kMostTracedNodes; ++count) {
    const Node* node = sole ? rewriter.sole_producer(id) : rewriter.producer(id);
    if (!node || !is_reshape(*node)) break;
    id = node->inputs[0];
  }
  return id;
}

StridedView view_after(const Rewriter& rewriter, const Node& node, ValueId output, const StridedView& input) {
  if (is_reshape(node)) return input;
  const Shape& shape = rewriter.shape(node.inputs[0]);
  switch (node.params.op) {
    case WEFT_OP_TRANSPOSE: return input.transposed(shape, Permutation(node.params.axes));
    case WEFT_OP_BROADCAST: return input.broadcast(shape, rewriter.shape(output));
    case WEFT_OP_SLICE: return view_of_slice(rewriter.view(node), input);
    case WEFT_OP_SPLIT:
    case WEFT_OP_UNSTACK: return view_of_part(rewriter.view(node), output, input);
    default: return StridedView::invalid();
  }
}

std::optional<Scaled> scaling_of(const Rewriter& rewriter, const Node& node) {
  const bool divides = node.params.op == WEFT_OP_DIVIDE;
  if (!divides && node.params.op != WEFT_OP_MULTIPLY) return std::nullopt;
  if (node.params.bounds.enabled || !rewriter.view(node).is_all_f32()) return std::nullopt;
  for (size_t side = divides ? 1 : 0; side < 2; ++side) {
    const std::optional<float> number = rewriter.number(node.inputs[side], node.outputs[0]);
    if (number) return Scaled{node.inputs[1 - side], divides ? 1 / *number : *number};
  }
  return std::nullopt;
}

bool find_trace(const Rewriter& rewriter, ValueId id, Movement movement,
                const std::function<bool(const Trace&)>& accept) {
  if (rewriter.shape(id).elements() == 0) return false;
  // Node i computes value i from value i + 1.
  std::array<const Node*, kMostTracedNodes> nodes{};
  std::array<ValueId, kMostTracedNodes + 1> values{id};
  std::array<std::optional<float>, kMostTracedNodes> factors{};
  size_t count = 0;
  for (; count < kMostTracedNodes; ++count) {
    nodes[count] = rewriter.producer(values[count]);
    if (!nodes[count]) break;
    const std::optional<Scaled> scaled =
        movement == Movement::kScaled ? scaling_of(rewriter, *nodes[count]) : std::nullopt;
    if (!scaled && !is_movement(*nodes[count], movement)) break;
    values[count + 1] = scaled ? scaled->value : nodes[count]->inputs[0];
    if (scaled) factors[count] = scaled->factor;
  }
  for (++count; count-- > 0;) {
    Trace trace{values[count], StridedView::dense(rewriter.shape(values[count]).elements())};
    for (size_t i = count; i-- > 0;) {
      if (!factors[i]) trace.view = view_after(rewriter, *nodes[i], values[i], trace.view);
      trace.factor *= factors[i].value_or(1);
      trace.transposes += nodes[i]->params.op == WEFT_OP_TRANSPOSE;
      trace.sole &= rewriter.readers(values[i]) == 1;
    }
    if (trace.view.valid() && accept(trace)) return true;
  }
  return false;
}

ValueId add_permutation(Rewriter& rewriter, ValueId source, const StridedView& view, const Shape& shape) {
  if (view.is_dense()) return rewriter.reshaped(source, shape);
  Shape stored;
  Permutation order;
  stored.rank = view.runs().size();
  for (const StridedView::Run& run : view.runs()) {
    const size_t axis = std::ranges::count_if(view.runs(), [&](auto other) { return other.stride > run.stride; });
    stored[axis] = run.size;
    order.push_back(axis);
  }
  return rewriter.reshaped(rewriter.transposed(rewriter.reshaped(source, stored), order), shape);
}

void merge_movement(Rewriter& rewriter, const Node& transpose) {
  if (transpose.params.op != WEFT_OP_TRANSPOSE) return;
  const ValueId output = transpose.outputs[0];
  const Shape& shape = rewriter.shape(output);
  const auto is_shorter = [&](const Trace& trace) {
    const StridedView view = view_after(rewriter, transpose, output, trace.view);
    const bool saves_one = trace.sole && trace.transposes != 0 && view.valid() && view.runs().size() <= kMaxRank;
    return (view.is_dense() || saves_one) && rewriter.replace(add_permutation(rewriter, trace.source, view, shape));
  };
  find_trace(rewriter, transpose.inputs[0], Movement::kPermutations, is_shorter);
}

void absorb_operand_transpose(Rewriter& rewriter, const Node& product) {
  if (product.params.op != WEFT_OP_MATRIX_MULTIPLY || product.packed) return;
  const Permutation swap = Permutation::last_two_swapped(rewriter.shape(product.inputs[1]).rank);
  Shape stored = rewriter.shape(product.inputs[1]);
  std::swap(stored[stored.rank - 2], stored[stored.rank - 1]);
  const StridedView wanted = StridedView::dense(stored.elements()).transposed(stored, swap);
  find_trace(rewriter, product.inputs[1], Movement::kPermutations, [&](const Trace& trace) {
    if (trace.transposes == 0 || !(trace.view == wanted)) return false;
    Node merged = product;
    merged.inputs[1] = rewriter.reshaped(trace.source, stored);
    merged.params.transpose_b = !product.params.transpose_b;
    return rewriter.merge(std::move(merged));
  });
}

void sink_reshapes(Rewriter& rewriter, const Node& elementwise) {
  if (elementwise.kind != &kUnaryKind && elementwise.kind != &kBinaryKind) return;
  for (size_t side = 0; side < elementwise.inputs.size(); ++side) {
    if (lift_over_reshapes(rewriter, elementwise, side)) return;
  }
}

}  // namespace weft
