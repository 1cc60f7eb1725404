#include "operators/attention/attention.h"

#include <cmath>

#include "subgraph/graph/fusion.h"
#include "subgraph/graph/lowering.h"

namespace weft {
namespace {

Status check_attention(const NodeView& node) {
  for (const Value* value :
       {&node.input(kQueryInput), &node.input(kKeyInput), &node.input(kValueInput), &node.output()}) {
    if (!is_float(value->type)) return unsupported("it takes floats, not ", value->type);
  }
  if (node.has_input(kMaskInput) && !is_float(node.input(kMaskInput).type) &&
      node.input(kMaskInput).type != WEFT_BOOL) {
    return invalid("the mask is ", node.input(kMaskInput).type, ", but must be a float or bool");
  }
  if (node.has_input(kLengthInput) && node.input(kLengthInput).type != WEFT_I32) {
    return invalid("the length is ", node.input(kLengthInput).type, ", but must be i32");
  }
  return std::isfinite(node.params.attention.scale) ? Status{} : invalid("the scale is not finite");
}

Status infer_attention(const NodeView& node, std::span<Shape> outputs) {
  const Shape &query = node.input(kQueryInput).shape, &key = node.input(kKeyInput).shape,
              &value = node.input(kValueInput).shape;
  if (query.rank < 3) return invalid("the query has shape ", query, ", but must be [..., heads, tokens, channels]");
  const size_t last = query.rank - 1, heads = query[last - 2], shared = key.from_end(2);
  Shape wanted = query;
  wanted[last - 2] = shared;
  wanted[last - 1] = key.from_end(1);
  if (key != wanted) return invalid("the key has shape ", key, ", which does not go with the query's ", query);
  wanted[last] = value.channels();
  if (value != wanted) return invalid("the value has shape ", value, ", which does not go with the key's ", key);
  if (heads != 0 && (shared == 0 || heads % shared != 0))
    return invalid(heads, " query heads cannot share ", shared, " key heads");
  if (node.has_input(kMaskInput)) {
    Shape scores = query;
    scores[last] = key.from_end(1);
    WEFT_TRY_LET(masked, broadcast_shapes(scores, node.input(kMaskInput).shape));
    if (masked != scores)
      return invalid("the mask ", node.input(kMaskInput).shape, " is larger than the scores ", scores);
  }
  if (node.has_input(kLengthInput) && node.input(kLengthInput).shape.elements() != 1) {
    return invalid("the length has shape ", node.input(kLengthInput).shape, ", but must be one number");
  }
  outputs[0] = query;
  outputs[0][last] = value.channels();
  return {};
}

void lower_attention(const NodeView& node, Lowering& lowering) {
  const Fusion::HeadOrders orders = node.node.fusion ? node.node.fusion->head_orders : Fusion::HeadOrders{};
  const HeadLayout query(node.input(kQueryInput).shape, orders.inputs[kQueryInput]);
  const TensorInfo mask = node.has_input(kMaskInput) ? TensorInfo(node.input(kMaskInput)) : TensorInfo{};
  const float scale = node.params.attention.scale;
  const AttentionProblem problem{
      .query = query,
      .key = HeadLayout(node.input(kKeyInput).shape, orders.inputs[kKeyInput]),
      .value = HeadLayout(node.input(kValueInput).shape, orders.inputs[kValueInput]),
      .output = HeadLayout(node.output().shape, orders.output),
      .mask = HeadLayout(mask.shape),
      .mask_type = mask.type,
      .scale = scale != 0 ? scale : 1 / std::sqrt(std::max(static_cast<float>(query.channels()), 1.0F)),
      .causal = node.params.attention.causal,
      .without_keys = node.params.attention.nan_without_keys ? NAN : 0.0F};
  lowering.add(make_attention(lowering.kernels(), problem), node);
}

}  // namespace

extern const NodeKind kAttentionKind = {
    .inputs = {3, 5}, .check = check_attention, .infer = infer_attention, .lower = lower_attention};

}  // namespace weft
