// Moves arithmetic with constants into the weights of the product before it. The new weights are ordinary constant
// nodes, so they are computed only if the store does not hold them packed already.
#include <algorithm>
#include <cmath>

#include "subgraph/kinds/weighted.h"
#include "subgraph/simplify/rules.h"

namespace weft {
namespace {

// A product with constant weights that nothing else uses, in a form that takes a bias.
struct Layer {
  Node node;
  size_t channel_axis;  // Of the filter.
};

std::optional<Layer> layer_before(const Rewriter& rewriter, ValueId id) {
  const Node* node = rewriter.sole_producer(id);
  if (!node || !is_weighted(*node) || node->params.bounds.enabled) return std::nullopt;
  const NodeView view = rewriter.view(*node);
  const bool is_f32 = view.input(0).type == WEFT_F32 && view.output().type == WEFT_F32 &&
                      (!view.has_input(kBiasInput) || view.input(kBiasInput).type == WEFT_F32);
  // A shared filter is packed once only as long as its readers agree.
  if (!is_f32 || !has_constant_weights(view) || rewriter.readers(node->inputs[kFilterInput]) != 1) return std::nullopt;
  const Shape& filter = view.input(kFilterInput).shape;
  if (filter.elements() == 0) return std::nullopt;

  Layer layer{*node, 0};
  weft_node& params = layer.node.params;
  if (params.op == WEFT_OP_MATRIX_MULTIPLY) {
    if (filter.rank != 2 || params.transpose_a) return std::nullopt;
    params.op = WEFT_OP_FULLY_CONNECTED;
    params.transpose_b = !params.transpose_b;
  }
  if (params.op == WEFT_OP_FULLY_CONNECTED && params.transpose_b) layer.channel_axis = 1;
  if (params.op == WEFT_OP_DEPTHWISE_CONVOLUTION_2D) layer.channel_axis = 3;
  layer.node.inputs.resize(std::max(layer.node.inputs.size(), kBiasInput + 1), kNoValue);
  return layer;
}

// One number for all channels or one for each, which leaves the shape of `result` as it is.
bool follows_channels(const Rewriter& rewriter, ValueId id, ValueId result, size_t channels) {
  const Value& operand = rewriter.value(id);
  if (!operand.constant || operand.type != WEFT_F32 || operand.shape.pixels() != 1) return false;
  if (operand.shape.channels() != 1 && operand.shape.channels() != channels) return false;
  return operand.shape.rank <= 1 ||
         (rewriter.has_fixed_rank(result) && operand.shape.rank <= rewriter.shape(result).rank);
}

// A larger factor could make weights overflow where the products do not. A tiny one, as the dead channels of trained
// networks have, loses only what lies below the smallest float.
bool are_moderate_scales(Rewriter& rewriter, ValueId id, bool divides) {
  constexpr float kLargest = 0x1p40F;
  const auto* scales = static_cast<const float*>(rewriter.contents(id));
  return scales && std::all_of(scales, scales + rewriter.shape(id).elements(),
                               [&](float scale) { return std::abs(divides ? 1 / scale : scale) <= kLargest; });
}

bool fold_operand(Rewriter& rewriter, const Node& last, ValueId result, ValueId operand) {
  std::optional<Layer> layer = layer_before(rewriter, result);
  if (!layer) return false;
  ValueId& filter = layer->node.inputs[kFilterInput];
  ValueId& bias = layer->node.inputs[kBiasInput];
  const Shape filter_shape = rewriter.shape(filter);
  const size_t channels = filter_shape[layer->channel_axis];
  if (!follows_channels(rewriter, operand, result, channels)) return false;

  const weft_node arithmetic{.op = last.params.op};
  const size_t count = rewriter.shape(operand).elements();
  const bool scales = arithmetic.op == WEFT_OP_MULTIPLY || arithmetic.op == WEFT_OP_DIVIDE;
  if (scales) {
    if (rewriter.value(filter).type != WEFT_F32) return false;
    if (!are_moderate_scales(rewriter, operand, arithmetic.op == WEFT_OP_DIVIDE)) return false;
    Shape by_channel{count};
    while (by_channel.rank < filter_shape.rank - layer->channel_axis) by_channel.push_back(1);
    filter = rewriter.add(arithmetic, {filter, rewriter.reshaped(operand, by_channel)});
  } else if (bias == kNoValue) {
    const std::vector<float> zeros(channels);
    bias = rewriter.add_constant({WEFT_F32, {channels}}, zeros.data());
  }
  if (bias != kNoValue) {
    bias = rewriter.add(arithmetic, {rewriter.reshaped(bias, {channels}), rewriter.reshaped(operand, {count})});
  }
  layer->node.params.bounds = last.params.bounds;
  layer->node.fusion = extend_fusion(layer->node, last);
  return rewriter.replace(rewriter.add(std::move(layer->node)).outputs[0]);
}

}  // namespace

void fold_scale_or_shift(Rewriter& rewriter, const Node& last) {
  const weft_op op = last.params.op;
  const bool commutes = op == WEFT_OP_ADD || op == WEFT_OP_MULTIPLY;
  if (!commutes && op != WEFT_OP_SUBTRACT && op != WEFT_OP_DIVIDE) return;
  if (!fold_operand(rewriter, last, last.inputs[0], last.inputs[1]) && commutes) {
    fold_operand(rewriter, last, last.inputs[1], last.inputs[0]);
  }
}

}  // namespace weft
