// Rules that recognise attention as converters spell it out.
#include "operators/attention/attention.h"

#include <cmath>
#include <numeric>

#include "subgraph/simplify/rules.h"

namespace weft {
namespace {

weft_list order_or_identity(weft_list order, size_t rank) {
  if (order.count == 0) std::iota(order.values, order.values + (order.count = rank), 0);
  return order;
}

weft_list transpose_order(const Node& transpose) {
  weft_list order = transpose.params.axes;
  for (int64_t& axis : std::span(order.values, order.count))
    axis = static_cast<int64_t>(*resolve_axis(axis, order.count));
  return order;
}

weft_list matrix_order(bool transposed, size_t rank) {
  weft_list order = order_or_identity({}, rank);
  if (transposed) std::swap(order.values[rank - 1], order.values[rank - 2]);
  return order;
}

// The scores as scale * product + mask, and the nodes that they pass through.
struct Scores {
  const Node* product = nullptr;
  float scale = 1;
  ValueId mask = kNoValue;
  std::vector<const Node*> nodes;
};

Scores match_scaled_product(const Rewriter& rewriter, ValueId id) {
  Scores scores;
  if (const auto [multiply, other, factor] = rewriter.with_scalar(id, WEFT_OP_MULTIPLY); multiply) {
    scores = {.scale = factor, .nodes = {multiply}};
    id = other;
  } else if (const auto [divide, dividend, divisor] = rewriter.with_scalar(id, WEFT_OP_DIVIDE); divide) {
    scores = {.scale = 1 / divisor, .nodes = {divide}};
    id = dividend;
  }
  scores.nodes.push_back(scores.product = rewriter.plain_producer(id, WEFT_OP_MATRIX_MULTIPLY));
  return scores;
}

Scores match_scores(const Rewriter& rewriter, ValueId id) {
  const Node* add = rewriter.plain_producer(id, WEFT_OP_ADD);
  if (!add) return match_scaled_product(rewriter, id);
  for (size_t side = 0; side < 2; ++side) {
    Scores scores = match_scaled_product(rewriter, add->inputs[side]);
    scores.mask = add->inputs[1 - side];
    scores.nodes.push_back(add);
    if (scores.product) return scores;
  }
  return {};
}

bool same_heads(const Shape& a, const Shape& b) {
  return a.rank == b.rank && std::equal(a.dims, a.dims + a.rank - 2, b.dims);
}

}  // namespace

void fuse_attention(Rewriter& rewriter, const Node& mix) {
  if (!rewriter.plain_producer(mix.outputs[0], WEFT_OP_MATRIX_MULTIPLY) || mix.params.transpose_a) return;
  const Node* softmax = rewriter.plain_producer(mix.inputs[0], WEFT_OP_SOFTMAX);
  const size_t rank = rewriter.value(mix.outputs[0]).shape.rank;
  if (!softmax || rank < 3 || rewriter.value(mix.inputs[0]).shape.rank != rank) return;
  if (softmax->params.axes.count != 0 && *resolve_axis(softmax->params.axes.values[0], rank) != rank - 1) return;
  Scores scores = match_scores(rewriter, softmax->inputs[0]);
  if (!scores.product || scores.product->params.transpose_a || scores.product->packed || mix.packed) return;
  const float beta = softmax->params.beta != 0 ? softmax->params.beta : 1, scale = scores.scale * beta;
  if (!std::isnormal(scale) || (scores.mask != kNoValue && beta != 1)) return;

  const ValueId query = scores.product->inputs[0], key = scores.product->inputs[1], value = mix.inputs[1];
  const Shape& shape = rewriter.value(scores.product->outputs[0]).shape;
  for (const ValueId id : {query, key, value}) {
    if (!same_heads(shape, rewriter.value(id).shape)) return;
  }
  if (shape != rewriter.value(mix.inputs[0]).shape) return;

  Node attention =
      new_node({.op = WEFT_OP_ATTENTION, .attention = {.scale = scale}}, {query, key, value, scores.mask}, mix);
  auto fusion = std::make_shared<Fusion>();
  fusion->head_orders.inputs[kKeyInput] = matrix_order(!scores.product->params.transpose_b, rank);
  fusion->head_orders.inputs[kValueInput] = matrix_order(mix.params.transpose_b, rank);
  attention.fusion = fusion;
  scores.nodes.push_back(softmax);
  rewriter.replace(scores.nodes, mix, std::move(attention));
}

void fold_input_transposes(Rewriter& rewriter, const Node& attention) {
  for (size_t i = kQueryInput; i <= kValueInput && attention.params.op == WEFT_OP_ATTENTION; ++i) {
    const Node* transpose = rewriter.plain_producer(attention.inputs[i], WEFT_OP_TRANSPOSE);
    if (!transpose) continue;
    const std::shared_ptr<Fusion> fusion = extend_fusion(attention, *transpose);
    const weft_list inner = transpose_order(*transpose);
    weft_list& order = fusion->head_orders.inputs[i] = order_or_identity(fusion->head_orders.inputs[i], inner.count);
    for (int64_t& axis : std::span(order.values, order.count)) axis = inner.values[axis];
    const auto last = static_cast<int64_t>(order.count - 1);
    if (order.values[last] != last && (i == kQueryInput || order.values[last - 1] != last)) continue;
    Node merged = attention;
    merged.inputs[i] = transpose->inputs[0];
    merged.fusion = fusion;
    rewriter.replace({transpose}, attention, std::move(merged));
  }
}

void fold_output_transpose(Rewriter& rewriter, const Node& transpose) {
  if (transpose.params.op != WEFT_OP_TRANSPOSE) return;
  const Node* attention = rewriter.producer(transpose.inputs[0], WEFT_OP_ATTENTION);
  if (!attention || (attention->fusion && attention->fusion->head_orders.output.count != 0)) return;
  const weft_list outer = transpose_order(transpose);
  if (outer.values[outer.count - 1] + 1 != static_cast<int64_t>(outer.count)) return;
  const std::shared_ptr<Fusion> fusion = extend_fusion(*attention, transpose);
  weft_list& order = fusion->head_orders.output = outer;
  for (size_t axis = 0; axis < outer.count; ++axis) order.values[outer.values[axis]] = static_cast<int64_t>(axis);
  Node merged = *attention;
  merged.fusion = fusion;
  rewriter.replace({attention}, transpose, std::move(merged));
}

}  // namespace weft
