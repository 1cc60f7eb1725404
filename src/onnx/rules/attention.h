// What the many attention operators share: heads, positions, masks, and the choice between the core's fused node and
// the formula written out. None of it pins the length of a sequence.
#pragma once

#include "onnx/rules/operation.h"

namespace weft::onnx {

// [batch, tokens, heads * d] as [batch, tokens, heads, d].
Value split_heads(Value x, int64_t heads);

// Between [batch, tokens, heads, d] and [batch, heads, tokens, d].
Value swap_heads_and_tokens(Value x);

// [batch, heads, tokens, d] as [batch, tokens, heads * d].
Value join_heads(Value x);

// Pins whether one known bool is true, and not the sizes that it follows from.
bool holds(Value condition);

// Adds a known number of elements at the end of one axis.
Value pad_end(Value x, int64_t axis, Value count, float value = 0);

// Turns the first `width` channels. Cos and sin have half as many.
Value rotate_channels(Value x, Value cos, Value sin, int64_t width, bool interleaved);

// The steps between the product of queries and keys and the weights of the values.
enum class Scores { kNotWanted, kScaled, kCapped, kMasked, kWeights };

struct Attention {
  Value query, key, value;     // [batch, heads, tokens, d]. Consecutive heads of the query share one of the others.
  std::optional<float> scale;  // Without it, 1 / sqrt(d).

  // Both are optional, and broadcast to [batch, heads, queries, keys].
  Value bias, visible;

  // Where the first query stands among the keys: one WEFT_I64, or one for each batch.
  Value first_position;
  bool queries_are_last = false;  // Promises that the last query stands at the last key in use.
  // How far before and after its own position a query sees. Causal attention has 0 after.
  std::optional<int64_t> reach_before, reach_after;

  Value keys_in_use;  // One WEFT_I32, or none for all. Only where is_fused() holds.
  float softcap = 0;  // Above 0, the scores are softcap * tanh(scores / softcap).
  Value sinks;        // For each head, the score of one more key, whose value is 0.
  Scores wanted_scores = Scores::kNotWanted;

  bool is_fused() const { return softcap <= 0 && !sinks && wanted_scores == Scores::kNotWanted; }

  // Hides more keys.
  void limit_to(Value condition) { visible = visible ? logical_and(visible, condition) : condition; }
  void add_bias(Value more) { bias = bias ? bias + more : more; }
};

struct Attended {
  Value output;  // [batch, heads, queries, the values' d]. A query that sees no key gives zeros.
  Value scores;
};

Attended attend(Attention attention);

}  // namespace weft::onnx
