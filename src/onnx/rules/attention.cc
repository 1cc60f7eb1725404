#include "onnx/rules/attention.h"

#include <cmath>
#include <utility>

namespace weft::onnx {
namespace {

constexpr int64_t kHeadAxis = 1, kTokenAxis = 2;

void apply_reach(Attention& attention) {
  if (!attention.reach_before && !attention.reach_after) return;
  const Value first = reshape(attention.first_position, Integers{-1, 1, 1, 1});
  const Value queries = first + expand_dims(position_vector(attention.query, kTokenAxis), {1});
  const Value distance = queries - position_vector(attention.key, kTokenAxis);
  if (attention.reach_before) attention.limit_to(less_equal(distance, static_cast<double>(*attention.reach_before)));
  if (attention.reach_after) attention.limit_to(greater_equal(distance, -static_cast<double>(*attention.reach_after)));
}

Value hide(Value visible, Value scores) {
  return visible ? select(visible, convert(scores, WEFT_F32), -INFINITY) : scores;
}

Value attend_fused(Attention attention) {
  const bool causal = attention.queries_are_last && attention.reach_after == 0;
  uint32_t window = 0;
  if (causal) attention.reach_after.reset();
  if (causal && attention.reach_before >= 0 && attention.reach_before < INT32_MAX) {
    window = static_cast<uint32_t>(*std::exchange(attention.reach_before, std::nullopt) + 1);
  }
  apply_reach(attention);
  // The node would take a scale of 0 for the default.
  if (attention.scale == 0.0F) attention.query = attention.query * 0.0;
  const Value mask = attention.bias ? hide(attention.visible, attention.bias) : attention.visible;
  const weft_node node{.op = WEFT_OP_ATTENTION,
                       .attention = {.scale = attention.scale.value_or(0), .causal = causal, .window = window}};
  return attention.query.builder().node(node,
                                        {attention.query, attention.key, attention.value, mask, attention.keys_in_use});
}

// Multiplies each head of `x` by the matrix of the head that it shares.
Value multiply_by_group(Value x, Value shared, bool transposed) {
  const int64_t heads = x.size(kHeadAxis), groups = shared.size(kHeadAxis);
  if (groups == 0 || heads % groups != 0) invalid(heads, " heads cannot share ", groups, " of keys and values");
  const Value grouped = reshape_axes(x, kHeadAxis, kHeadAxis + 1, {groups, heads / groups});
  const Value product = matrix_multiply(grouped, expand_dims(shared, {kHeadAxis + 1}), false, transposed);
  return reshape_axes(product, kHeadAxis, kHeadAxis + 2, {heads});
}

Value weights_of(Value scores, Value sinks) {
  Builder& builder = scores.builder();
  if (sinks) {
    const Value column = concatenate({sizes_of(scores, 0, kTokenAxis + 1), builder.integers({1})}, 0);
    const Value all = concatenate({scores, broadcast(reshape(sinks, Integers{-1, 1, 1}), column)}, -1);
    return slice(builder.node({.op = WEFT_OP_SOFTMAX}, {all}), -1, 0, -1);
  }
  const Value sees_nothing = equal(reduce(WEFT_OP_REDUCE_MAX, scores, {-1}, true), -INFINITY);
  return select(sees_nothing, 0.0, builder.node({.op = WEFT_OP_SOFTMAX}, {scores}));
}

Attended attend_in_steps(Attention attention) {
  apply_reach(attention);
  Attended result;
  const auto reach_step = [&](Scores step, Value scores) {
    if (attention.wanted_scores == step) result.scores = scores;
    return scores;
  };
  const double scale =
      attention.scale ? *attention.scale : 1 / std::sqrt(static_cast<double>(attention.query.size(-1)));
  Value scores = reach_step(Scores::kScaled, multiply_by_group(attention.query, attention.key, true) * scale);
  if (attention.softcap > 0) scores = unary(WEFT_OP_TANH, scores / attention.softcap) * attention.softcap;
  reach_step(Scores::kCapped, scores);
  scores = reach_step(Scores::kMasked, hide(attention.visible, attention.bias ? scores + attention.bias : scores));
  const Value weights = reach_step(Scores::kWeights, weights_of(scores, attention.sinks));
  result.output = multiply_by_group(weights, attention.value, false);
  return result;
}

}  // namespace

Value split_heads(Value x, int64_t heads) {
  if (x.rank() != 3) invalid("an input must have 3 dimensions, but has ", x.rank());
  const int64_t channels = x.size(2);
  if (heads <= 0 || channels % heads != 0) invalid(channels, " channels do not make ", heads, " heads");
  return reshape_axes(x, 2, 3, {heads, channels / heads});
}

Value swap_heads_and_tokens(Value x) { return transpose(x, {0, 2, 1, 3}); }

Value join_heads(Value x) { return reshape_axes(swap_heads_and_tokens(x), 2, 4, {x.size(kHeadAxis) * x.size(-1)}); }

bool holds(Value condition) { return condition.integer() != 0; }

Value pad_end(Value x, int64_t axis, Value count, float value) {
  Builder& builder = x.builder();
  const size_t place = x.rank() + x.axis(axis);
  const Value before = builder.integers(Integers(place)), after = builder.integers(Integers(2 * x.rank() - place - 1));
  return builder.node({.op = WEFT_OP_PAD, .pad = {.value = value}}, {x, {}, concatenate({before, count, after}, 0)});
}

Value rotate_channels(Value x, Value cos, Value sin, int64_t width, bool interleaved) {
  const int64_t channels = x.size(-1);
  if (width <= 0 || width > channels || cos.size(-1) * 2 != width) {
    invalid(cos.size(-1), " angles cannot turn ", width, " of ", channels, " channels");
  }
  const weft_node node{.op = WEFT_OP_ROTATE_PAIRS, .interleaved = interleaved};
  if (width == channels) return x.builder().node(node, {x, cos, sin});
  const Value turned = x.builder().node(node, {slice(x, -1, 0, width), cos, sin});
  return concatenate({turned, slice(x, -1, width, channels)}, -1);
}

Attended attend(Attention attention) {
  for (const Value x : {attention.query, attention.key, attention.value}) {
    if (x.rank() != 4) invalid("queries, keys and values must have 4 dimensions once their heads are split");
  }
  return attention.is_fused() ? Attended{attend_fused(attention)} : attend_in_steps(attention);
}

}  // namespace weft::onnx
