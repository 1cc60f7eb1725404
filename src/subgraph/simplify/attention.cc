// Recognises attention as converters spell it out, and turns the movement around it into strides.
#include "subgraph/kinds/attention.h"

#include <algorithm>
#include <cmath>

#include "subgraph/simplify/formula.h"
#include "subgraph/simplify/movement.h"
#include "subgraph/simplify/rules.h"

namespace weft {
namespace {

// ---- Recognising -------------------------------------------------------------------------------------------------

// Goes back from the weights of the values to the product of queries and keys. Every tensor on the way has as many
// elements as the scores, in the same order, and no other reader: attention would not save it.
class ScoresPath {
 public:
  ScoresPath(const Rewriter& rewriter, ValueId weights) : rewriter_(rewriter), shape(rewriter.shape(weights)) {
    const Node* softmax = take_softmax(weights);
    if (!softmax) return;
    scale = softmax->params.beta != 0 ? softmax->params.beta : 1;
    // A softmax's own scale would apply to a mask too.
    if (!take_product(softmax->inputs[0]) && scale == 1) take_masked_product(softmax->inputs[0]);
  }

 private:
  const Rewriter& rewriter_;

 public:
  const Node* product = nullptr;  // Null if there is no such path.
  Shape shape;                    // Of the scores, as the mask meets them.
  float scale = 1;
  ValueId mask = kNoValue;
  bool mask_hides = false;  // A bool mask is true where a key is hidden, not where it is seen.
  AttentionQuirks quirks;

 private:
  // The node that computes the scores `id`, if `readers` nodes read them.
  const Node* step(ValueId id, weft_op op, size_t readers = 1) const {
    id = before_reshapes(rewriter_, id, true);
    const Node* node = rewriter_.readers(id) == readers ? rewriter_.producer(id, op) : nullptr;
    const bool is_plain = node && !node->params.bounds.enabled && rewriter_.value(id).type == WEFT_F32;
    return is_plain && has_scores_form(rewriter_.shape(id)) ? node : nullptr;
  }

  bool has_scores_form(const Shape& other) const {
    return other.elements() == shape.elements() && other.channels() == shape.channels() &&
           other.from_end(1) == shape.from_end(1);
  }

  // PyTorch follows the softmax with select(p != p, 0, p), for queries that see no key.
  const Node* take_softmax(ValueId weights) {
    const Node* softmax = step(weights, WEFT_OP_SOFTMAX);
    if (const Node* guard = step(weights, WEFT_OP_SELECT)) {
      const ValueId guarded = guard->inputs[2];
      const Node* test = rewriter_.producer(guard->inputs[0], WEFT_OP_NOT_EQUAL);
      if (!test || test->inputs != std::vector{guarded, guarded}) return nullptr;
      if (rewriter_.number(guard->inputs[1], guarded) != 0) return nullptr;
      constexpr size_t kReadsByGuard = 3;
      softmax = step(guarded, WEFT_OP_SOFTMAX, kReadsByGuard);
      quirks.zeroes_nan = true;
    }
    if (!softmax || !rewriter_.view(*softmax).is_all_f32()) return nullptr;
    const size_t rank = rewriter_.shape(softmax->inputs[0]).rank;
    const weft_list& axes = softmax->params.axes;
    return axes.count == 0 || *resolve_axis(axes.values[0], rank) + 1 == rank ? softmax : nullptr;
  }

  bool take_product(ValueId id) {
    constexpr size_t kMostFactors = 3;
    float factor = 1;
    for (size_t count = 0; count <= kMostFactors; ++count) {
      product = step(id, WEFT_OP_MATRIX_MULTIPLY);
      const Node* arithmetic = step(id, WEFT_OP_MULTIPLY);
      if (!arithmetic) arithmetic = step(id, WEFT_OP_DIVIDE);
      const std::optional<Scaled> scaled = arithmetic ? scaling_of(rewriter_, *arithmetic) : std::nullopt;
      if (!scaled) break;
      id = scaled->value;
      factor *= scaled->factor;
    }
    if (product) scale *= factor;
    return product;
  }

  void take_masked_product(ValueId id) {
    const Node* add = step(id, WEFT_OP_ADD);
    for (size_t side = 0; add && side < 2; ++side) {
      if (!rewriter_.view(*add).is_all_f32() || !take_product(add->inputs[side])) continue;
      mask = add->inputs[1 - side];
      shape = rewriter_.shape(add->outputs[0]);
      return;
    }
    const Node* select = step(id, WEFT_OP_SELECT);
    for (size_t side = 1; select && side < 3; ++side) {
      const std::optional<float> fill = rewriter_.number(select->inputs[3 - side], select->outputs[0]);
      if (!fill || !take_product(select->inputs[side])) continue;
      mask = select->inputs[0];
      mask_hides = side == 2;
      quirks.hidden_score = *fill;
      shape = rewriter_.shape(select->outputs[0]);
      return;
    }
  }
};

Shape with_matrix(const Shape& batched, size_t rows, size_t columns) {
  Shape shape;
  // Attention has at least one axis of heads.
  for (size_t i = std::max<size_t>(batched.rank, 3); i-- > 2;) shape.push_back(batched.from_end(i));
  shape.push_back(rows);
  shape.push_back(columns);
  return shape;
}

// An operand of a product, as [the heads of `scores`, tokens, channels].
ValueId head_operand(Rewriter& rewriter, const Node& product, size_t input, bool swapped, const Shape& scores) {
  const Shape& given = rewriter.shape(product.inputs[input]);
  const Shape whole = with_matrix(rewriter.shape(product.outputs[0]), given.from_end(1), given.channels());
  ValueId id = product.inputs[input];
  if (whole.elements() != given.elements()) {
    weft_node broadcast{.op = WEFT_OP_BROADCAST, .dims = {whole.rank}};
    std::copy_n(whole.dims, whole.rank, broadcast.dims.values);
    id = rewriter.add(broadcast, {id});
  }
  const Shape shape = with_matrix(scores, given.from_end(1), given.channels());
  id = rewriter.reshaped(id, shape);
  return swapped ? rewriter.transposed(id, Permutation::last_two_swapped(shape.rank)) : id;
}

bool is_float_product(const Rewriter& rewriter, const Node& node) {
  return node.params.op == WEFT_OP_MATRIX_MULTIPLY && !node.packed && rewriter.view(node).is_all_f32() &&
         rewriter.shape(node.inputs[0]).elements() != 0 && rewriter.shape(node.inputs[1]).elements() != 0;
}

// ---- Strides -----------------------------------------------------------------------------------------------------

// The view of an input over all heads, given the view of its own elements.
StridedView view_over_heads(const NodeView& attention, size_t input, const StridedView& own) {
  const Shape& given = attention.input(input).shape;
  Shape all = attention.input(kQueryInput).shape;
  if (input == kQueryInput) return own;
  if (input == kMaskInput) {
    all[all.rank - 1] = attention.input(kKeyInput).shape.from_end(1);
    return own.broadcast(given, all);
  }
  const size_t sharers = all.from_end(2) / given.from_end(2);
  const size_t head = given.from_end(1) * given.channels();
  const size_t heads = given.elements() / head;
  return own.broadcast({heads, 1, head}, {heads, sharers, head});
}

}  // namespace

void recognise_attention(Rewriter& rewriter, const Node& mix) {
  if (!is_float_product(rewriter, mix) || mix.params.transpose_a) return;
  const ScoresPath path(rewriter, mix.inputs[0]);
  if (!path.product || !is_float_product(rewriter, *path.product)) return;
  const Shape& result = rewriter.shape(mix.outputs[0]);
  if (result.pixels() != path.shape.pixels() || !std::isnormal(path.scale)) return;

  const Node& product = *path.product;
  Node attention{.name = mix.name, .index = mix.index};
  attention.params = {.op = WEFT_OP_ATTENTION, .attention = {.scale = path.scale, .nan_without_keys = true}};
  attention.inputs = {head_operand(rewriter, product, 0, product.params.transpose_a, path.shape),
                      head_operand(rewriter, product, 1, !product.params.transpose_b, path.shape),
                      head_operand(rewriter, mix, 1, mix.params.transpose_b, path.shape),
                      path.mask_hides ? rewriter.add({.op = WEFT_OP_LOGICAL_NOT}, {path.mask}) : path.mask};
  attention.outputs = mix.outputs;
  attention.fusion = std::make_shared<Fusion>(Fusion{.attention_quirks = path.quirks});
  replace_within_bounds(rewriter, mix, rewriter.reshaped(rewriter.add(std::move(attention)).outputs[0], result));
}

void absorb_input_movement(Rewriter& rewriter, const Node& attention) {
  if (attention.params.op != WEFT_OP_ATTENTION || (attention.fusion && attention.fusion->attention_views)) return;
  const NodeView node = rewriter.view(attention);
  const size_t count = node.has_input(kMaskInput) ? kMaskInput + 1 : kMaskInput;
  const Shape& query = node.input(kQueryInput).shape;
  const Shape& value = node.input(kValueInput).shape;
  if (query.elements() == 0 || value.elements() == 0) return;

  AttentionViews views{.heads = query.product(0, query.rank - 2),
                       .queries = query.from_end(1),
                       .keys = value.from_end(1),
                       .depth = query.channels(),
                       .width = value.channels(),
                       .has_mask = node.has_input(kMaskInput),
                       .output = StridedView::dense(node.output().shape.elements())};
  for (size_t i = 0; i < count; ++i) {
    views.inputs[i] = view_over_heads(node, i, StridedView::dense(node.input(i).shape.elements()));
  }
  if (!layouts_of(views)) return;

  Node merged = attention;
  float& scale = merged.params.attention.scale;
  scale = attention_scale(attention.params.attention, views.depth);
  if (!std::isnormal(scale)) return;
  Fusion fusion = attention.fusion ? *attention.fusion : Fusion{};
  for (size_t i = 0; i < count; ++i) {
    const bool takes_factor = i <= kKeyInput && rewriter.target().allows(WEFT_OPTIMIZE_ALGEBRA);
    const Movement movement = takes_factor ? Movement::kScaled : Movement::kAny;
    find_trace(rewriter, attention.inputs[i], movement, [&](const Trace& trace) {
      views.inputs[i] = view_over_heads(node, i, trace.view);
      if (!std::isnormal(scale * trace.factor) || !layouts_of(views)) return false;
      scale *= trace.factor;
      merged.inputs[i] = trace.source;
      if (trace.transposes != 0) fusion.names += "+transpose";
      return true;
    });
  }
  fusion.attention_views = std::make_shared<const AttentionViews>(views);
  merged.fusion = std::make_shared<const Fusion>(std::move(fusion));
  rewriter.merge(std::move(merged));
}

void absorb_output_movement(Rewriter& rewriter, const Node& transpose) {
  if (transpose.params.op != WEFT_OP_TRANSPOSE) return;
  const ValueId result = before_reshapes(rewriter, transpose.inputs[0], true);
  const Node* attention = rewriter.sole_producer(result);
  if (!attention || !attention->fusion || !attention->fusion->attention_views) return;
  AttentionViews views = *attention->fusion->attention_views;
  if (!views.output.is_dense()) return;
  views.output = view_after(rewriter, transpose, transpose.outputs[0], views.output).inverse();
  if (!layouts_of(views)) return;

  Node merged = *attention;
  const std::shared_ptr<Fusion> fusion = extend_fusion(*attention, transpose);
  fusion->attention_views = std::make_shared<const AttentionViews>(views);
  merged.fusion = fusion;
  rewriter.merge(std::move(merged));
}

}  // namespace weft
