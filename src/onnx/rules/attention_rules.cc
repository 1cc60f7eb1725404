// The standard's attention and rotary embedding.
#include <cmath>

#include "onnx/rules/attention.h"
#include "onnx/rules/rules.h"

namespace weft::onnx {
namespace {

// A negative size stands for no limit.
std::optional<int64_t> window_size(const Operation& op, const char* name) {
  const int64_t size = op.integer(name, -1);
  if (size < -1) invalid("its ", name, " is ", size);
  return size < 0 ? std::nullopt : std::optional(size);
}

// A mask may be shorter than the keys, and then hides the rest.
void add_standard_mask(Value mask, Attention& attention) {
  const bool is_bool = mask.type() == WEFT_BOOL;
  if (!is_bool && !is_float(mask.type())) mask = cast(mask, WEFT_F32);
  const Value missing = size_of(attention.key, 2) - size_of(mask, -1);
  if (holds(greater(missing, 0.0))) mask = pad_end(mask, -1, missing, is_bool ? 0 : -INFINITY);
  if (is_bool) {
    attention.limit_to(mask);
  } else {
    attention.add_bias(mask);
  }
}

Scores standard_scores(const Operation& op) {
  constexpr Scores kModes[] = {Scores::kScaled, Scores::kCapped, Scores::kMasked, Scores::kWeights};
  const int64_t mode = op.integer("qk_matmul_output_mode", 0);
  if (mode < 0 || mode >= std::ssize(kModes)) invalid("its qk_matmul_output_mode is ", mode);
  return op.wants_output(3) ? kModes[mode] : Scores::kNotWanted;
}

void translate_standard_attention(const Operation& op) {
  enum Input : size_t { kQuery, kKey, kValue, kMask, kPastKey, kPastValue, kLengths };
  const bool heads_are_joined = op.input(kQuery).rank() == 3;
  const auto by_head = [&](Input input, const char* heads) {
    return heads_are_joined ? swap_heads_and_tokens(split_heads(op.input(input), op.integer(heads))) : op.input(input);
  };
  Attention attention{.query = by_head(kQuery, "q_num_heads"),
                      .key = by_head(kKey, "kv_num_heads"),
                      .value = by_head(kValue, "kv_num_heads"),
                      .first_position = op.builder().integers({0}),
                      .reach_before = window_size(op, "left_window_size"),
                      .reach_after = op.flag("is_causal") ? 0 : window_size(op, "right_window_size"),
                      .softcap = op.real("softcap", 0),
                      .wanted_scores = standard_scores(op)};
  if (op.has("scale")) attention.scale = op.real("scale");
  const Value query_count = size_of(attention.query, 2);
  if (attention.reach_after == 0 && !op.has_input(kLengths)) {
    attention.queries_are_last = holds(equal(query_count, size_of(attention.key, 2)));
  }
  if (op.has_input(kPastKey) || op.has_input(kPastValue)) {
    if (op.has_input(kLengths)) invalid("it has both a past and nonpad_kv_seqlen");
    attention.first_position = size_of(op.input(kPastKey), 2);
    attention.key = concatenate({op.input(kPastKey), attention.key}, 2);
    attention.value = concatenate({op.input(kPastValue), attention.value}, 2);
  }
  if (op.has_input(kMask)) add_standard_mask(op.input(kMask), attention);
  if (op.has_input(kLengths)) {
    const Value lengths = reshape(op.input(kLengths), Integers{-1, 1, 1, 1});
    attention.first_position = lengths - query_count;
    attention.limit_to(less(position_vector(attention.key, 2), lengths));
    if (attention.is_fused()) {
      const Value longest = reduce(WEFT_OP_REDUCE_MAX, lengths, {0, 1, 2, 3});
      attention.keys_in_use = cast(minimum(maximum(longest, 0.0), size_of(attention.key, 2)), WEFT_I32);
    }
  }
  const Attended result = attend(attention);
  op.set_output(0, heads_are_joined ? join_heads(result.output) : result.output);
  if (op.wants_output(1)) op.set_output(1, attention.key);
  if (op.wants_output(2)) op.set_output(2, attention.value);
  if (op.wants_output(3)) op.set_output(3, result.scores);
}

// `cos` and `sin` are [batch or 1, tokens, angles]. With 3 dimensions, x has `heads` joined.
Value rotate_tokens(const Operation& op, Value cos, Value sin, int64_t heads) {
  const Value x = op.input(0);
  const bool heads_are_joined = x.rank() == 3;
  const Value by_head = heads_are_joined ? split_heads(x, heads) : x;
  const Integers head_axis{heads_are_joined ? 2 : 1};
  const int64_t width = op.integer("rotary_embedding_dim", 0);
  const Value turned = rotate_channels(by_head, expand_dims(cos, head_axis), expand_dims(sin, head_axis),
                                       width != 0 ? width : by_head.size(-1), op.flag("interleaved"));
  return heads_are_joined ? reshape_axes(turned, 2, 4, {x.size(2)}) : turned;
}

void translate_standard_rotary(const Operation& op) {
  const auto angles = [&](size_t input) {
    return op.has_input(3) ? gather(op.input(input), op.input(3)) : op.input(input);
  };
  op.finish(rotate_tokens(op, angles(1), angles(2), op.integer("num_heads", 0)));
}

void translate_microsoft_rotary(const Operation& op) {
  if (op.real("scale", 1) != 1) refuse("it has a scale");
  const Value x = op.input(0), cos = op.input(2), sin = op.input(3);
  Value positions = op.input(1);
  // One number is the first token's position.
  if (positions.rank() < 2) positions = reshape(positions, Integers{1, 1}) + position_vector(x, -2);
  int64_t heads = op.integer("num_heads", 0);
  if (heads == 0) heads = x.size(-1) / std::max<int64_t>(2 * cos.size(-1), 1);
  op.finish(rotate_tokens(op, gather(cos, positions), gather(sin, positions), heads));
}

constexpr Rule kAttentionRules[] = {
    // Every softmax is taken in fp32.
    {"Attention", translate_standard_attention,
     "is_causal kv_num_heads left_window_size q_num_heads qk_matmul_output_mode right_window_size scale softcap "
     "softmax_precision"},
    {"RotaryEmbedding", translate_standard_rotary, "interleaved num_heads rotary_embedding_dim"},
    {"com.microsoft.RotaryEmbedding", translate_microsoft_rotary,
     "interleaved is_packed_batching num_heads rotary_embedding_dim scale"},
};

}  // namespace

std::span<const Rule> attention_rules() { return kAttentionRules; }

}  // namespace weft::onnx
