// The attention operators that ONNX Runtime's optimiser and model builder write.
#include "onnx/rules/attention.h"
#include "onnx/rules/rules.h"

namespace weft::onnx {
namespace {

void refuse_inputs(const Operation& op, std::initializer_list<std::pair<size_t, const char*>> inputs) {
  for (const auto& [index, name] : inputs) {
    if (op.has_input(index)) refuse("its input ", name, " is not supported");
  }
}

// These operators take a scale of 0 for the default.
std::optional<float> given_scale(const Operation& op) {
  const float scale = op.real("scale", 0);
  return scale != 0 ? std::optional(scale) : std::nullopt;
}

// ---- Attention and MultiHeadAttention

// Which keys a mask of integers leaves. It is a flag for each key, or for each query and key, or each batch's count of
// keys, or all the counts followed by all the first keys.
Value unpadded_keys(Value mask, Value key) {
  if (mask.rank() == 2) return expand_dims(greater(mask, 0.0), {1, 2});
  if (mask.rank() == 3) return expand_dims(greater(mask, 0.0), {1});
  if (mask.rank() != 1) refuse("its mask has ", mask.rank(), " dimensions");
  const Value positions = position_vector(key, 2), batch = size_of(key, 0);
  const Value limits = reshape(cast(mask, WEFT_I64), Integers{-1, 1, 1, 1});
  if (holds(equal(size_of(mask, 0), batch))) return less(positions, limits);
  if (!holds(equal(size_of(mask, 0), batch * 2.0))) refuse("its mask holds neither one nor two numbers for each batch");
  const Values ends_and_starts = split(limits, 0, 2);
  return logical_and(less(positions, ends_and_starts[0]), greater_equal(positions, ends_and_starts[1]));
}

struct Extras {
  Value mask, bias, past_key, past_value;
};

// Adds the past to the keys and values, and returns the output with its heads joined.
Value attend_with_extras(const Operation& op, Attention& attention, const Extras& extras) {
  constexpr float kUsualPenalty = -10000;
  attention.scale = given_scale(op);
  attention.bias = extras.bias;
  attention.first_position = op.builder().integers({0});
  const Value query_count = size_of(attention.query, 2);
  const Value new_key_count = size_of(attention.key, 2);
  if (extras.past_key) {
    attention.first_position = attention.first_position + size_of(extras.past_key, 2);
    attention.key = concatenate({extras.past_key, attention.key}, 2);
    attention.value = concatenate({extras.past_value, attention.value}, 2);
  }
  if (op.flag("unidirectional") && (holds(equal(query_count, new_key_count)) || holds(equal(query_count, 1.0)))) {
    attention.first_position = size_of(attention.key, 2) - query_count;
    attention.queries_are_last = true;
    attention.reach_after = 0;
  } else if (op.flag("unidirectional")) {
    // The last query sees every key, wherever it stands.
    const Value queries = expand_dims(position_vector(attention.query, 2), {1});
    const Value reached = less_equal(position_vector(attention.key, 2), attention.first_position + queries);
    attention.limit_to(logical_or(reached, equal(queries, query_count - 1.0)));
  }
  // Padding is only made unlikely, so a query that sees nothing else still gives a mean.
  if (extras.mask) {
    attention.add_bias(
        select(unpadded_keys(extras.mask, attention.key), 0.0, op.real("mask_filter_value", kUsualPenalty)));
  }
  return join_heads(attend(attention).output);
}

// `projected` is [batch, tokens, the channels of queries, keys and values].
void finish_self_attention(const Operation& op, Value projected, Extras extras, Value past) {
  if (op.flag("do_rotary")) refuse("it has do_rotary");
  if (op.flag("past_present_share_buffer")) refuse("it has past_present_share_buffer");
  Integers widths = op.integers("qkv_hidden_sizes");
  if (widths.empty()) widths.assign(3, projected.size(-1) / 3);
  if (widths.size() != 3) invalid("its qkv_hidden_sizes has ", widths.size(), " entries");
  const Values parts = split(projected, -1, 3, op.builder().integers(widths));
  const auto by_head = [&](Value x) { return swap_heads_and_tokens(split_heads(x, op.integer("num_heads"))); };
  Attention attention{by_head(parts[0]), by_head(parts[1]), by_head(parts[2])};
  if (past) {
    const Values halves = split(past, 0, 2);
    extras.past_key = squeeze(halves[0], {0});
    extras.past_value = squeeze(halves[1], {0});
  }
  op.finish(attend_with_extras(op, attention, extras));
  if (op.wants_output(1)) op.set_output(1, stack({attention.key, attention.value}, 0));
}

Value project(Value x, Value weights, Value bias) {
  return x.builder().node({.op = WEFT_OP_FULLY_CONNECTED, .transpose_b = true}, {x, weights, bias});
}

void translate_self_attention(const Operation& op) {
  enum Input : size_t { kInput, kWeights, kBias, kMask, kPast, kAttentionBias };
  const Value projected = project(op.input(kInput), op.input(kWeights), op.optional_input(kBias));
  finish_self_attention(op, projected, {op.optional_input(kMask), op.optional_input(kAttentionBias)},
                        op.optional_input(kPast));
}

void translate_quantized_self_attention(const Operation& op) {
  enum Input : size_t { kInput, kWeights, kBias, kInputScale, kWeightScale, kMask, kInputZero, kWeightZero, kPast };
  const auto real_values = [&](Input codes, Input scale, Input zero_point) {
    const Value x = cast(op.input(codes), WEFT_F32);
    return (op.has_input(zero_point) ? x - cast(op.input(zero_point), WEFT_F32) : x) * op.input(scale);
  };
  const Value x = real_values(kInput, kInputScale, kInputZero),
              weights = real_values(kWeights, kWeightScale, kWeightZero);
  finish_self_attention(op, project(x, weights, op.input(kBias)), {op.optional_input(kMask)}, op.optional_input(kPast));
}

// One of the tensors in [batch, tokens, heads, count, d], with its heads joined.
Value unpack(Value packed, int64_t index) {
  return reshape_axes(slice(packed, 3, index, index + 1), 2, 5, {packed.size(2) * packed.size(4)});
}

void translate_multi_head_attention(const Operation& op) {
  enum Input : size_t { kQuery, kKey, kValue, kBias, kMask, kAttentionBias, kPastKey, kPastValue, kPastLength, kBeams };
  refuse_inputs(op, {{kPastLength, "past_sequence_length"}, {kBeams, "cache_indirection"}});
  if (op.wants_output(3)) refuse("its output qk is not supported");
  const Value query = op.input(kQuery);
  Values parts;
  if (query.rank() == 5) {
    parts = {unpack(query, 0), unpack(query, 1), unpack(query, 2)};
  } else if (op.input(kKey).rank() == 5) {
    parts = {query, unpack(op.input(kKey), 0), unpack(op.input(kKey), 1)};
  } else {
    parts = {query, op.input(kKey), op.input(kValue)};
  }
  int64_t first_channel = 0;
  for (Value& part : parts) {
    // Keys and values that come by head are those of an earlier step, which added their bias.
    if (part.rank() == 4) continue;
    const int64_t last_channel = first_channel + part.size(-1);
    if (op.has_input(kBias)) part = part + slice(op.input(kBias), 0, first_channel, last_channel);
    part = swap_heads_and_tokens(split_heads(part, op.integer("num_heads")));
    first_channel = last_channel;
  }
  Attention attention{parts[0], parts[1], parts[2]};
  const Extras extras{op.optional_input(kMask), op.optional_input(kAttentionBias), op.optional_input(kPastKey),
                      op.optional_input(kPastValue)};
  op.finish(attend_with_extras(op, attention, extras));
  if (op.wants_output(1)) op.set_output(1, attention.key);
  if (op.wants_output(2)) op.set_output(2, attention.value);
}

// ---- GroupQueryAttention

// Each batch has its own count of keys, and its new ones go at the end of those. The past either grows with each step,
// or is a buffer of the greatest length.
class GroupQueryAttention {
 public:
  explicit GroupQueryAttention(const Operation& op) : op_(op), builder_(op.builder()) {
    refuse_inputs(op, {{kKeyScale, "k_scale"}, {kValueScale, "v_scale"}, {kQueryLengths, "query_seqlens"}});
    if (op.text("k_quant_type", "NONE") != "NONE" || op.text("v_quant_type", "NONE") != "NONE") {
      refuse("its cache is quantised");
    }
    if (op.flag("sliding_window_cache")) refuse("it has sliding_window_cache");
    if (op.wants_output(3)) refuse("its output output_qk is not supported");
    if (op.input_count() > kInputCount) refuse("it has ", op.input_count(), " inputs");
  }

  void translate() {
    split_inputs();
    token_count_ = size_of(query_, 1);
    total_ = builder_.known(reshape(cast(op_.input(kTotalLength), WEFT_I64), Integers{1}));
    lengths_ = reshape(cast(op_.input(kLastKeys), WEFT_I64), Integers{-1, 1}) + 1.0;
    // A first prompt may be padded at its end, and so be longer than its batch's count.
    starts_ = maximum(lengths_ - token_count_, 0.0);
    is_single_ = holds(equal(size_of(query_, 0), 1.0));
    normalize(query_, kQueryNorm, "q_norm_epsilon");
    normalize(key_, kKeyNorm, "k_norm_epsilon");
    if (op_.flag("do_rotary")) rotate();

    const Value keys = store(key_, op_.optional_input(kPastKey));
    const Value values = store(value_, op_.optional_input(kPastValue));
    op_.finish(join_heads(attend(describe(keys, values)).output));
    if (op_.wants_output(1)) op_.set_output(1, keys);
    if (op_.wants_output(2)) op_.set_output(2, values);
  }

 private:
  enum Input : size_t {
    kQuery,
    kKey,
    kValue,
    kPastKey,
    kPastValue,
    kLastKeys,
    kTotalLength,
    kCos,
    kSin,
    kPositions,
    kBias,
    kSinks,
    kKeyScale,
    kValueScale,
    kQueryNorm,
    kKeyNorm,
    kQueryLengths,
    kInputCount
  };

  void split_inputs() {
    const int64_t heads = positive(op_.integer("num_heads"), "num_heads");
    const int64_t shared = positive(op_.integer("kv_num_heads"), "kv_num_heads");
    if (op_.has_input(kKey)) {
      query_ = split_heads(op_.input(kQuery), heads);
      key_ = split_heads(op_.input(kKey), shared);
      value_ = split_heads(op_.input(kValue), shared);
      return;
    }
    const Value packed = split_heads(op_.input(kQuery), heads + 2 * shared);
    query_ = slice(packed, 2, 0, heads);
    key_ = slice(packed, 2, heads, heads + shared);
    value_ = slice(packed, 2, heads + shared, heads + 2 * shared);
  }

  void normalize(Value& x, Input scale, const char* own_epsilon) const {
    constexpr float kUsualEpsilon = 1e-6F;
    if (!op_.has_input(scale)) return;
    const float epsilon = op_.real(own_epsilon, op_.real("qk_norm_epsilon", kUsualEpsilon));
    x = builder_.node({.op = WEFT_OP_RMS_NORM, .epsilon = epsilon}, {x, op_.input(scale)});
  }

  // [batch, tokens].
  Value new_places() const { return starts_ + position_vector(query_, 1); }

  void rotate() {
    Value positions = new_places();
    if (op_.has_input(kPositions)) {
      // Of a first prompt's positions only the very first counts.
      const Value given = op_.input(kPositions);
      const Value counted = slice(reshape(given, Integers{-1}), 0, 0, 1) + position_vector(query_, 1);
      positions = select(equal(token_count_, total_), counted, given);
    }
    const Value cos = expand_dims(gather(op_.input(kCos), positions), {2});
    const Value sin = expand_dims(gather(op_.input(kSin), positions), {2});
    const int64_t width = 2 * op_.input(kCos).size(-1);
    for (Value* x : {&query_, &key_}) *x = rotate_channels(*x, cos, sin, width, op_.flag("rotary_interleaved"));
  }

  // Returns the present.
  Value store(Value tokens, Value past) const {
    Value update = swap_heads_and_tokens(tokens);
    Value cache = past ? past : slice(update, 2, 0, 0);
    update = convert(update, cache.encoding());
    const Value growth = total_ - size_of(cache, 2);
    if (holds(greater(growth, 0.0))) cache = pad_end(cache, 2, growth);
    if (is_single_) {
      const Value start = pad(reshape(starts_, Integers{1}), {2}, {1});
      return builder_.node({.op = WEFT_OP_UPDATE_SLICE}, {cache, update, start});
    }
    const Value places = broadcast(expand_dims(new_places(), {1, 3}), shape_of(update));
    return builder_.node({.op = WEFT_OP_SCATTER_ELEMENTS, .axis = 2}, {cache, places, update});
  }

  Attention describe(Value keys, Value values) const {
    Attention attention{.query = swap_heads_and_tokens(query_),
                        .key = keys,
                        .value = values,
                        .scale = given_scale(op_),
                        .bias = op_.optional_input(kBias),
                        .first_position = starts_,
                        .softcap = op_.real("softcap", 0),
                        .sinks = op_.optional_input(kSinks)};
    if (!attention.sinks && op_.integer("smooth_softmax", -1) == 1) attention.sinks = builder_.scalar(0);
    if (attention.is_fused() && !attention.bias) {
      attention.keys_in_use = cast(reduce(WEFT_OP_REDUCE_MAX, starts_ + token_count_, {0, 1}), WEFT_I32);
      attention.queries_are_last = is_single_;
    } else {
      for (Value* x : {&attention.key, &attention.value}) *x = slice(*x, 2, builder_.integers({0}), total_);
    }
    if (op_.flag("causal", true)) {
      attention.reach_after = 0;
    } else {
      attention.limit_to(less(position_vector(attention.key, 2), expand_dims(lengths_, {1, 2})));
    }
    // The window counts the query's own position.
    if (const int64_t window = op_.integer("local_window_size", -1); window >= 0) attention.reach_before = window - 1;
    return attention;
  }

  const Operation& op_;
  Builder& builder_;
  Value query_, key_, value_;  // [batch, tokens, heads, d].
  Value token_count_, total_;  // Known.
  Value lengths_, starts_;     // [batch, 1]: the count of keys with the new ones, and where those go.
  bool is_single_ = false;     // The batch is 1.
};

constexpr Rule kMicrosoftAttentionRules[] = {
    {"com.microsoft.Attention", translate_self_attention,
     "do_rotary mask_filter_value num_heads past_present_share_buffer qkv_hidden_sizes rotary_embedding_dim scale "
     "unidirectional"},
    {"com.microsoft.QAttention", translate_quantized_self_attention,
     "do_rotary mask_filter_value num_heads past_present_share_buffer scale unidirectional"},
    {"com.microsoft.MultiHeadAttention", translate_multi_head_attention,
     "mask_filter_value num_heads scale unidirectional"},
    {"com.microsoft.GroupQueryAttention", [](const Operation& op) { GroupQueryAttention(op).translate(); },
     "causal do_rotary k_norm_epsilon k_quant_type kv_cache_bit_width kv_num_heads local_window_size num_heads "
     "q_norm_epsilon qk_norm_epsilon qk_output rotary_interleaved scale sliding_window_cache smooth_softmax softcap "
     "v_quant_type"},
};

}  // namespace

std::span<const Rule> microsoft_attention_rules() { return kMicrosoftAttentionRules; }

}  // namespace weft::onnx
