// Rules that recognise layer norm and RMS norm as converters spell them out.
#include <algorithm>
#include <cmath>

#include "subgraph/simplify/rules.h"

namespace weft {
namespace {

// Matches parts of the pattern, and remembers the nodes that it has passed. A failed part gives kNoValue or false.
class NormMatcher {
 public:
  explicit NormMatcher(const Rewriter& rewriter) : rewriter_(rewriter) {}

  // The inputs of the node that computes `id`, if it is of this operation.
  std::pair<ValueId, ValueId> operands(ValueId id, weft_op op) {
    const Node* node = rewriter_.plain_producer(id, op);
    if (!node) return {kNoValue, kNoValue};
    nodes.push_back(node);
    return {node->inputs.front(), node->inputs.back()};
  }

  // The operand beside `known` in the product `id`.
  ValueId cofactor(ValueId id, ValueId known) {
    const auto [a, b] = operands(id, WEFT_OP_MULTIPLY);
    return a == known ? b : b == known ? a : kNoValue;
  }

  // x, where `id` is x's mean over its last axis.
  ValueId averaged(ValueId id) {
    const Node* mean = rewriter_.plain_producer(id, WEFT_OP_REDUCE_MEAN);
    if (!mean || !mean->params.keep_dims || mean->params.axes.count != 1) return kNoValue;
    const size_t rank = rewriter_.value(id).shape.rank;
    return *resolve_axis(mean->params.axes.values[0], rank) + 1 == rank ? operands(id, WEFT_OP_REDUCE_MEAN).first
                                                                        : kNoValue;
  }

  // The squares s, where `id` is mean(s) + epsilon.
  ValueId squares_under(ValueId id) {
    const auto [add, mean, number] = rewriter_.with_scalar(id, WEFT_OP_ADD);
    if (!add || !std::isfinite(number) || number < 0) return kNoValue;
    nodes.push_back(add);
    epsilon = number;
    return averaged(mean);
  }

  bool is_square_of(ValueId id, ValueId x) { return operands(id, WEFT_OP_SQUARE).first == x || cofactor(id, x) == x; }

  bool are_squared_deviations(ValueId id, ValueId x, ValueId mean) {
    const auto pair = operands(id, WEFT_OP_SQUARED_DIFFERENCE);
    return pair == std::pair{x, mean} || pair == std::pair{mean, x};
  }

  std::vector<const Node*> nodes;
  float epsilon = 0;

 private:
  const Rewriter& rewriter_;
};

bool is_channel_vector(const Rewriter& rewriter, ValueId id, ValueId x) {
  return id != kNoValue && rewriter.value(id).shape == Shape{rewriter.value(x).shape.channels()};
}

bool propose_norm(Rewriter& rewriter, const NormMatcher& match, const Node& last, weft_op op,
                  std::vector<ValueId> inputs) {
  if (rewriter.value(inputs[0]).shape != rewriter.value(last.outputs[0]).shape) return false;
  return rewriter.replace(match.nodes, last, new_node({.op = op, .epsilon = match.epsilon}, std::move(inputs), last));
}

// y * rsqrt(mean(y^2) + epsilon), or y / sqrt(...), where y is x or x - mean(x).
bool fuse_quotient(Rewriter& rewriter, const Node& last, ValueId y, ValueId root) {
  NormMatcher match(rewriter);
  const ValueId squares =
      match.squares_under(match.operands(root, last.params.op == WEFT_OP_DIVIDE ? WEFT_OP_SQRT : WEFT_OP_RSQRT).first);
  if (squares == kNoValue) return false;
  NormMatcher centred = match;
  const auto [x, mean] = centred.operands(y, WEFT_OP_SUBTRACT);
  if (x != kNoValue && centred.averaged(mean) == x &&
      (centred.is_square_of(squares, y) || centred.are_squared_deviations(squares, x, mean)) &&
      propose_norm(rewriter, centred, last, WEFT_OP_LAYER_NORM, {x})) {
    return true;
  }
  return match.is_square_of(squares, y) && propose_norm(rewriter, match, last, WEFT_OP_RMS_NORM, {y});
}

// Keras: x * g + (shift - mean(x) * g), where g = rsqrt(variance + epsilon) * scale.
bool fuse_distributed(Rewriter& rewriter, const Node& last, ValueId scaled, ValueId offset) {
  for (size_t order = 0; order < 4; ++order) {
    NormMatcher match(rewriter);
    auto [x, gain] = match.operands(scaled, WEFT_OP_MULTIPLY);
    if (order & 1) std::swap(x, gain);
    auto [root, scale] = match.operands(gain, WEFT_OP_MULTIPLY);
    if (order & 2) std::swap(root, scale);
    const auto [shift, scaled_mean] = match.operands(offset, WEFT_OP_SUBTRACT);
    const ValueId mean = match.cofactor(scaled_mean, gain);
    if (root != kNoValue && match.averaged(mean) == x && is_channel_vector(rewriter, scale, x) &&
        is_channel_vector(rewriter, shift, x) &&
        match.are_squared_deviations(match.squares_under(match.operands(root, WEFT_OP_RSQRT).first), x, mean)) {
      return propose_norm(rewriter, match, last, WEFT_OP_LAYER_NORM, {x, scale, shift});
    }
  }
  return false;
}

// A product with a vector becomes the norm's scale, and a sum with one its shift.
bool fuse_affine(Rewriter& rewriter, const Node& last, ValueId normalized, ValueId vector) {
  const Node* norm = rewriter.plain_producer(normalized, WEFT_OP_LAYER_NORM);
  if (!norm) norm = rewriter.plain_producer(normalized, WEFT_OP_RMS_NORM);
  const size_t slot = last.params.op == WEFT_OP_MULTIPLY ? 1 : 2;
  if (!norm || !is_channel_vector(rewriter, vector, normalized) || rewriter.view(*norm).has_input(slot) ||
      rewriter.view(*norm).has_input(2)) {
    return false;
  }
  Node merged = *norm;
  merged.inputs.resize(3, kNoValue);
  merged.inputs[slot] = vector;
  merged.fusion = extend_fusion(*norm, last);
  return rewriter.replace({norm}, last, std::move(merged));
}

}  // namespace

void fuse_norm(Rewriter& rewriter, const Node& last) {
  const weft_op op = last.params.op;
  if ((op != WEFT_OP_MULTIPLY && op != WEFT_OP_DIVIDE && op != WEFT_OP_ADD) ||
      !rewriter.plain_producer(last.outputs[0], op))
    return;
  for (size_t side = 0; side < (op == WEFT_OP_DIVIDE ? 1 : 2); ++side) {
    const ValueId a = last.inputs[side], b = last.inputs[1 - side];
    if (op == WEFT_OP_ADD ? fuse_distributed(rewriter, last, a, b) : fuse_quotient(rewriter, last, a, b)) return;
    if (op != WEFT_OP_DIVIDE && fuse_affine(rewriter, last, a, b)) return;
  }
}

}  // namespace weft
