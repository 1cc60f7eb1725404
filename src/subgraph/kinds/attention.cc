// Attention, on dense operands or on the strided ones that rewrites give it.
#include "subgraph/kinds/attention.h"

#include <algorithm>
#include <cmath>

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
  if (node.params.attention.window != 0 && !node.params.attention.causal) return invalid("a window needs `causal`");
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
  if (heads != 0 && (shared == 0 || heads % shared != 0)) {
    return invalid(heads, " query heads cannot share ", shared, " key heads");
  }
  if (node.has_input(kMaskInput)) {
    Shape scores = query;
    scores[last] = key.from_end(1);
    WEFT_TRY_LET(masked, broadcast_shapes(scores, node.input(kMaskInput).shape));
    if (masked != scores) {
      return invalid("the mask ", node.input(kMaskInput).shape, " is larger than the scores ", scores);
    }
  }
  if (node.has_input(kLengthInput) && node.input(kLengthInput).shape.elements() != 1) {
    return invalid("the length has shape ", node.input(kLengthInput).shape, ", but must be one number");
  }
  outputs[0] = query;
  outputs[0][last] = value.channels();
  return {};
}

AttentionLayouts dense_layouts(const NodeView& node) {
  return {.query = HeadLayout(node.input(kQueryInput).shape),
          .key = HeadLayout(node.input(kKeyInput).shape),
          .value = HeadLayout(node.input(kValueInput).shape),
          .output = HeadLayout(node.output().shape),
          .mask = node.has_input(kMaskInput) ? HeadLayout(node.input(kMaskInput).shape) : HeadLayout()};
}

void lower_attention(const NodeView& node, Lowering& lowering) {
  const Fusion* fusion = node.node.fusion.get();
  const weft_attention& params = node.params.attention;
  AttentionProblem problem{fusion && fusion->attention_views ? *layouts_of(*fusion->attention_views)
                                                             : dense_layouts(node)};
  problem.mask_type = node.has_input(kMaskInput) ? node.input(kMaskInput).type : WEFT_F32;
  problem.scale = attention_scale(params, problem.query.channels());
  problem.causal = params.causal;
  problem.window = params.window;
  problem.without_keys = params.nan_without_keys ? NAN : 0.0F;
  problem.precision = lowering.target().precision;
  if (fusion) problem.quirks = fusion->attention_quirks;
  AttentionOperators operators = make_attention(lowering.kernels(), lowering.machine(), problem);
  if (!operators.second) return lowering.add(std::move(operators.first), node);
  std::vector<ValueId> inputs = node.node.inputs;
  inputs.resize(kLengthInput + 1, kNoValue);
  const ValueId between = lowering.temporary(operators.between);
  lowering.add(std::move(operators.first), std::move(inputs), {between});
  lowering.add(std::move(operators.second), {between}, {node.output_id()});
}

// One of the views, with the size of a head in it.
struct HeadView {
  const StridedView& view;
  size_t tokens, channels;
};

// The axes into which the heads must be cut for every view to step evenly along each.
std::optional<Shape> common_head_axes(std::span<const HeadView> operands, size_t heads) {
  constexpr size_t kMostAxes = kMaxRank - 2;
  Shape axes;
  for (size_t extent = heads; extent > 1;) {
    // The next axis ends where the outermost run of some view does.
    size_t inner = 1;
    for (const HeadView& operand : operands) {
      const StridedView rest = operand.view.part(operand.tokens * operand.channels, extent);
      if (!rest.valid()) return std::nullopt;
      inner = std::max(inner, extent / rest.runs()[0].size);
    }
    if (axes.rank == kMostAxes) return std::nullopt;
    axes.push_back(extent / inner);
    extent = inner;
  }
  return axes.rank == 0 ? Shape{1} : axes;
}

std::optional<HeadLayout> layout_of(const HeadView& operand, const Shape& head_axes) {
  HeadLayout layout;
  layout.shape = head_axes;
  layout.shape.push_back(operand.tokens);
  layout.shape.push_back(operand.channels);
  layout.offset = operand.view.offset;
  for (size_t axis = 0; axis < layout.shape.rank; ++axis) {
    const StridedView along = operand.view.axis(layout.shape, axis);
    if (!along.is_even()) return std::nullopt;
    layout.strides[axis] = along.stride();
  }
  return layout;
}

bool has_contiguous_channels(const HeadLayout& layout) {
  return layout.channels() == 1 || layout.channel_stride() == 1;
}

bool can_be_packed(const HeadLayout& layout) {
  const bool repeats =
      (layout.tokens() > 1 && layout.token_stride() == 0) || (layout.channels() > 1 && layout.channel_stride() == 0);
  return !repeats && (has_contiguous_channels(layout) || layout.token_stride() <= 1);
}

}  // namespace

float attention_scale(const weft_attention& params, size_t depth) {
  return params.scale != 0 ? params.scale : 1 / std::sqrt(std::max(static_cast<float>(depth), 1.0F));
}

std::optional<AttentionLayouts> layouts_of(const AttentionViews& views) {
  const HeadView all[] = {{views.inputs[kQueryInput], views.queries, views.depth},
                          {views.inputs[kKeyInput], views.keys, views.depth},
                          {views.inputs[kValueInput], views.keys, views.width},
                          {views.output, views.queries, views.width},
                          {views.inputs[kMaskInput], views.queries, views.keys}};
  const std::span operands(all, std::size(all) - !views.has_mask);
  const std::optional<Shape> head_axes = common_head_axes(operands, views.heads);
  if (!head_axes) return std::nullopt;
  AttentionLayouts layouts;
  HeadLayout* const places[] = {&layouts.query, &layouts.key, &layouts.value, &layouts.output, &layouts.mask};
  for (size_t i = 0; i < operands.size(); ++i) {
    const std::optional<HeadLayout> layout = layout_of(operands[i], *head_axes);
    if (!layout) return std::nullopt;
    *places[i] = *layout;
  }
  const bool suits = has_contiguous_channels(layouts.query) && has_contiguous_channels(layouts.output) &&
                     can_be_packed(layouts.key) && can_be_packed(layouts.value) && layouts.mask.channel_stride() <= 1;
  return suits ? std::optional(layouts) : std::nullopt;
}

extern const NodeKind kAttentionKind = {
    .inputs = {3, 5}, .check = check_attention, .infer = infer_attention, .lower = lower_attention};

}  // namespace weft
