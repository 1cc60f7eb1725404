// Moves transposes toward the outputs until they meet and cancel. A graph whose convolutions are each wrapped in two
// transposes thereby becomes one that is NHWC throughout.
#include <algorithm>

#include "subgraph/graph/strided_view.h"
#include "subgraph/simplify/rules.h"

namespace weft {
namespace {

// What moving a transpose past one node would change.
struct Balance {
  size_t freed = 0;      // Transposes before the node that would go.
  size_t kept = 0;       // Those that stay for other readers.
  size_t inverted = 0;   // Other operands that would have to be transposed at invoke.
  size_t constants = 0;  // And those that would be transposed at create.
};

// A transpose that fails on hints may have any axes.
std::optional<Permutation> order_of(const Node* transpose) {
  if (!transpose || !resolve_axes(transpose->params.axes, transpose->params.axes.count).ok()) return std::nullopt;
  return Permutation(transpose->params.axes);
}

std::optional<Permutation> order_before(const Rewriter& rewriter, ValueId id) {
  return order_of(rewriter.producer(id, WEFT_OP_TRANSPOSE));
}

Shape with_rank(const Shape& shape, size_t rank) {
  Shape longer;
  for (size_t i = rank; i-- > 0;) longer.push_back(shape.from_end(i));
  return longer;
}

bool inverts_for_free(const Rewriter& rewriter, ValueId id, const Permutation& order) {
  if (!rewriter.shapes_are_final() && !rewriter.value(id).constant) return false;
  const Shape shape = with_rank(rewriter.shape(id), order.rank());
  return StridedView::dense(shape.elements()).transposed(shape, order.inverse()).is_dense();
}

// Nothing if some operand could not follow.
std::optional<Balance> balance_of(const Rewriter& rewriter, std::span<const ValueId> operands,
                                  const Permutation& order) {
  Balance balance;
  for (const ValueId id : operands) {
    if (order_before(rewriter, id) == order) {
      const auto reads_here = static_cast<size_t>(std::ranges::count(operands, id));
      ++(rewriter.readers(id) == reads_here ? balance.freed : balance.kept);
    } else if (!rewriter.has_fixed_rank(id) || rewriter.shape(id).rank > order.rank()) {
      return std::nullopt;
    } else if (!inverts_for_free(rewriter, id, order)) {
      ++(rewriter.shapes_are_final() || !rewriter.value(id).constant ? balance.inverted : balance.constants);
    }
  }
  return balance;
}

// The operand that the transpose `order` would turn into this one.
ValueId untransposed(Rewriter& rewriter, ValueId id, const Permutation& order) {
  if (order_before(rewriter, id) == order) return rewriter.producer(id)->inputs[0];
  const size_t rank = rewriter.shape(id).rank;
  if (rank == 0) return id;
  if (rank < order.rank()) {
    id = rewriter.add({.op = WEFT_OP_EXPAND_DIMS, .axes = Permutation::identity(order.rank() - rank).list()}, {id});
  }
  return rewriter.transposed(id, order.inverse());
}

// `awaited` tells that another transpose follows, with which this one may cancel.
bool pays(const Balance& balance, const Permutation& order, bool awaited, bool costs_nothing) {
  // A transposed constant is not turned back for each plan, so it would hold the transpose there for good.
  if (balance.kept == 0 && balance.inverted == 0) return awaited || (costs_nothing && balance.constants == 0);
  // One that leaves the last axis in place is cheap, and usually part of attention, which takes it as strides.
  return awaited && !order.keeps_last_axis() && balance.inverted <= balance.freed;
}

bool sink_operand(Rewriter& rewriter, const Node& node, size_t input, bool awaited) {
  const std::optional<Permutation> order = order_before(rewriter, node.inputs[input]);
  if (!order || order->rank() == 0) return false;
  TransposeMove move{.params = node.params, .order = *order, .shapes_are_final = rewriter.shapes_are_final()};
  if (!node.kind->permute(rewriter.view(node), move) || input >= move.permuted_inputs) return false;
  if (move.reorders_sums && !rewriter.target().allows(WEFT_OPTIMIZE_ALGEBRA)) return false;
  const size_t permuted = std::min(move.permuted_inputs, node.inputs.size());
  const std::optional<Balance> balance = balance_of(rewriter, {node.inputs.data(), permuted}, *order);
  if (!balance || !pays(*balance, *order, awaited, move.costs_nothing)) return false;

  Node moved = node;
  moved.params = move.params;
  moved.inputs.resize(std::min(move.kept_inputs, node.inputs.size()));
  for (size_t i = 0; i < permuted; ++i) moved.inputs[i] = untransposed(rewriter, node.inputs[i], *order);
  std::vector<ValueId> results = rewriter.add(std::move(moved)).outputs;
  for (ValueId& id : results) id = rewriter.transposed(id, move.order);
  return rewriter.replace(results);
}

void sink_transpose(Rewriter& rewriter, const Node& node, bool awaited) {
  // Each operand is compared with all others, so only the first few of a concatenation lead, and a very wide one stays.
  constexpr size_t kMostInputs = 128, kMostLeaders = 4;
  if (!node.kind->permute || node.inputs.size() > kMostInputs || !rewriter.shape(node.outputs[0]).known()) return;
  for (size_t input = 0; input < std::min(node.inputs.size(), kMostLeaders); ++input) {
    if (sink_operand(rewriter, node, input, awaited)) return;
  }
}

// By value: whether a transpose reads it, or a node that passes transposes on toward one.
std::vector<bool> find_awaited(const Rewriter& rewriter) {
  std::vector<bool> awaited(rewriter.value_count());
  for (size_t n = rewriter.nodes().size(); n-- > 0;) {
    const Node& node = *rewriter.nodes()[n];
    const bool passes =
        node.kind->permute && std::ranges::any_of(node.outputs, [&](ValueId id) { return awaited[id]; });
    if (!rewriter.is_live(node) || (node.params.op != WEFT_OP_TRANSPOSE && !passes)) continue;
    for (const ValueId id : node.inputs) {
      if (id != kNoValue) awaited[id] = true;
    }
  }
  return awaited;
}

}  // namespace

void merge_transposes(Rewriter& rewriter, const Node& transpose) {
  if (transpose.params.op != WEFT_OP_TRANSPOSE) return;
  const std::optional<Permutation> outer = order_of(&transpose);
  const std::optional<Permutation> inner = order_before(rewriter, transpose.inputs[0]);
  if (!outer || !inner || inner->rank() != outer->rank()) return;
  const ValueId source = rewriter.producer(transpose.inputs[0])->inputs[0];
  rewriter.replace(rewriter.transposed(source, inner->then(*outer)));
}

void sink_transpose_for_free(Rewriter& rewriter, const Node& node) { sink_transpose(rewriter, node, false); }

Rewriter::Rule transpose_sinker(const Rewriter& rewriter) {
  return [awaited = find_awaited(rewriter)](Rewriter& running, const Node& node) {
    const auto is_awaited = [&](ValueId id) { return id < awaited.size() && awaited[id]; };
    sink_transpose(running, node, std::ranges::any_of(node.outputs, is_awaited));
  };
}

}  // namespace weft
