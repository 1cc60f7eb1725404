// Compound operations are recognised however they are spelt, and near misses are left as they are.
#include <cmath>
#include <numbers>

#include "subgraph/speller.h"

namespace weft::test {
namespace {

using Steps = std::vector<std::string>;

// ---- Activations -------------------------------------------------------------------------------------------------

// x * gate * factor, in any order.
weft_id gated(Speller& s, weft_id x, weft_id gate, double factor) {
  switch (s.random.between(0, 2)) {
    case 0: return s.scale(s.multiply(x, gate), factor);
    case 1: return s.multiply(s.scale(x, factor), gate);
    default: return s.multiply(x, s.scale(gate, factor));
  }
}

// `error` multiplies one of the activation's constants.
weft_id spell_activation(Speller& s, weft_op op, weft_id x, double error) {
  const auto one_plus = [&](weft_id term) { return s.add(term, s.number(1)); };
  if (op == WEFT_OP_GELU) return gated(s, x, one_plus(s.node(WEFT_OP_ERF, {s.scale(x, error / std::sqrt(2))})), 0.5);
  if (op == WEFT_OP_GELU_TANH) {
    const weft_id cube = s.random.one_in(2) ? s.multiply(s.square(x), x) : s.node(WEFT_OP_POWER, {x, s.number(3)});
    const weft_id inner = s.scale(s.add(x, s.scale(cube, 0.044715 * error)), std::sqrt(2 / std::numbers::pi));
    return gated(s, x, one_plus(s.node(WEFT_OP_TANH, {inner})), 0.5);
  }
  if (op == WEFT_OP_HARD_SWISH) {
    const weft_bounds bounds{true, 0, static_cast<float>(6 * error)};
    const weft_id gate = s.random.one_in(2)
                             ? s.graph.add({.op = WEFT_OP_ADD, .bounds = bounds}, {x, s.number(3)})
                             : s.graph.add({.op = WEFT_OP_CLAMP, .bounds = bounds}, {s.add(x, s.number(3))});
    return gated(s, x, gate, 1.0 / 6);
  }
  const weft_id argument = error == 1 ? x : s.scale(x, error);
  switch (s.random.between(0, 2)) {
    case 0: return s.multiply(x, s.node(WEFT_OP_SIGMOID, {argument}));
    case 1: return s.node(WEFT_OP_DIVIDE, {x, one_plus(s.node(WEFT_OP_EXP, {s.negate(argument)}))});
    default: return gated(s, x, one_plus(s.node(WEFT_OP_TANH, {s.scale(argument, 0.5)})), 0.5);
  }
}

TEST(Recognition, Activations) {
  for_each_seed(160, [](Random& random) {
    const weft_op op = random.pick({WEFT_OP_GELU, WEFT_OP_GELU_TANH, WEFT_OP_SILU, WEFT_OP_HARD_SWISH});
    const double error = random.pick({1.0, 1.0, 1.002, 1.702});
    Speller s(random);
    const Steps steps = s.checked_steps(spell_activation(s, op, s.input(random.tensor({3, 19}, WEFT_F32, 5)), error));
    EXPECT_EQ(steps == Steps{weft_op_name(op)}, error == 1) << testing::PrintToString(steps);
  });
}

TEST(Recognition, NoActivationOfTwoTensors) {
  Random random(1);
  Speller s(random);
  const Steps steps = s.checked_steps(s.multiply(s.input({5}), s.node(WEFT_OP_SIGMOID, {s.input({5})})));
  EXPECT_EQ(steps, (Steps{"sigmoid", "multiply"}));
}

TEST(Recognition, NoActivationWithAFarKink) {
  Random random(1);
  Speller s(random);
  const weft_id x = s.input(make_tensor({2}, {1, 1e7}));
  const weft_id limited = s.graph.add({.op = WEFT_OP_CLAMP, .bounds = {true, -1e6, 1e6}}, {x});
  s.graph.output(s.multiply(s.node(WEFT_OP_SIGMOID, {x}), limited));
  expect_values(s.graph, {0.7310586, 1e6});
}

// ---- Norms -------------------------------------------------------------------------------------------------------

enum class NormMiss { kNone, kEpsilonOutsideRoot, kUnbiased, kVarianceOfOtherTensor, kMeanOfOtherAxis };

struct NormRecipe {
  bool centred = true;
  unsigned axes = 0;
  weft_id scale = WEFT_NO_ID, shift = WEFT_NO_ID;
  NormMiss miss = NormMiss::kNone;
};

weft_id spell_variance(Speller& s, weft_id x, weft_id mean, const NormRecipe& recipe) {
  if (recipe.miss == NormMiss::kVarianceOfOtherTensor) x = s.input(s.dims(x));
  if (!recipe.centred) return s.mean(s.square(x), recipe.axes);
  switch (s.random.between(0, 2)) {
    case 0: return s.mean(s.node(WEFT_OP_SQUARED_DIFFERENCE, {x, mean}), recipe.axes);
    case 1: return s.mean(s.square(s.subtract(x, mean)), recipe.axes);
    default:
      if (recipe.miss != NormMiss::kNone) return s.mean(s.square(s.subtract(mean, x)), recipe.axes);
      return s.subtract(s.mean(s.square(x), recipe.axes), s.square(mean));
  }
}

weft_id spell_norm(Speller& s, weft_id x, const NormRecipe& recipe) {
  const unsigned mean_axes = recipe.miss == NormMiss::kMeanOfOtherAxis ? recipe.axes >> 1 : recipe.axes;
  const weft_id mean = recipe.centred ? s.mean(x, mean_axes) : WEFT_NO_ID;
  weft_id variance = spell_variance(s, x, mean, recipe);
  if (recipe.miss == NormMiss::kUnbiased) variance = s.scale(variance, 1.001);
  const weft_id epsilon = s.number(0.01);
  const weft_id deviations = recipe.centred ? s.subtract(x, mean) : x;
  if (recipe.miss == NormMiss::kEpsilonOutsideRoot) {
    return s.node(WEFT_OP_DIVIDE, {deviations, s.add(s.node(WEFT_OP_SQRT, {variance}), epsilon)});
  }
  const weft_id radicand = s.add(variance, epsilon);
  if (recipe.centred && s.random.one_in(2)) {
    // x * gain + (shift - mean * gain)
    const weft_id gain = s.over_root(recipe.scale != WEFT_NO_ID ? recipe.scale : s.number(1), radicand);
    const weft_id shift = recipe.shift != WEFT_NO_ID ? recipe.shift : s.number(0);
    return s.add(s.multiply(x, gain), s.subtract(shift, s.multiply(mean, gain)));
  }
  weft_id y = s.over_root(deviations, radicand);
  if (recipe.scale != WEFT_NO_ID) y = s.multiply(y, recipe.scale);
  return recipe.shift != WEFT_NO_ID ? s.add(y, recipe.shift) : y;
}

TEST(Recognition, LayerAndRmsNorms) {
  for_each_seed(200, [](Random& random) {
    Speller s(random);
    const size_t channels = random.between(5, 21);
    const Dims dims = random.pick<Dims>({{1, 7, channels}, {2, 3, channels}, {channels, channels}, {1, 1, channels}});
    NormRecipe recipe{.centred = random.one_in(2), .axes = 1U << (dims.size() - 1)};
    if (random.one_in(2)) recipe.scale = s.constant(random.pick<Dims>({{channels}, {1, channels}}));
    if (random.one_in(2)) recipe.shift = s.constant({channels});
    const Steps steps = s.checked_steps(spell_norm(s, s.input(dims), recipe), {1e-4, 1e-4});
    ASSERT_EQ(steps.size(), 1) << testing::PrintToString(steps);
    EXPECT_EQ(count_steps(steps, recipe.centred ? "layer_norm" : "rms_norm"), 1) << steps[0];
  });
}

TEST(Recognition, NoNormFromANearMiss) {
  for_each_seed(80, [](Random& random) {
    Speller s(random);
    const NormMiss miss = random.pick({NormMiss::kEpsilonOutsideRoot, NormMiss::kUnbiased,
                                       NormMiss::kVarianceOfOtherTensor, NormMiss::kMeanOfOtherAxis});
    const Steps steps = s.checked_steps(spell_norm(s, s.input({2, 6, 6}), {.axes = 0b100, .miss = miss}), {1e-4, 1e-4});
    EXPECT_EQ(count_steps(steps, "layer_norm") + count_steps(steps, "group_norm"), 0);
  });
}

TEST(Recognition, NoNormWhoseStatisticsMeetOtherRows) {
  Random random(2);
  Speller s(random);
  const weft_id x = s.input({6, 6});
  const weft_id variance = s.graph.add({.op = WEFT_OP_REDUCE_MEAN, .axes = {1, {1}}}, {s.square(x)});
  // Without its last axis, each row's variance falls on a column.
  const Steps steps = s.checked_steps(s.over_root(x, s.add(variance, s.number(0.01))));
  EXPECT_EQ(count_steps(steps, "rms_norm"), 0);
}

TEST(Recognition, GroupNormsInBothLayouts) {
  for_each_seed(100, [](Random& random) {
    Speller s(random);
    const size_t batch = random.between(1, 2), groups = random.between(2, 3), members = random.between(2, 4);
    const Dims image{batch, 3, 5, groups * members};
    const weft_id x = s.input(image);
    weft_id y = WEFT_NO_ID;
    if (random.one_in(2)) {
      const NormRecipe recipe{
          .axes = 0b10110, .scale = s.constant({groups, members}), .shift = s.constant({groups, members})};
      y = s.reshape(spell_norm(s, s.reshape(x, {batch, 3, 5, groups, members}), recipe), image);
    } else {
      const Dims by_channel{groups, members, 1};
      const NormRecipe recipe{.axes = 0b1100, .scale = s.constant(by_channel), .shift = s.constant(by_channel)};
      y = spell_norm(s, s.reshape(s.transpose(x, {0, 3, 1, 2}), {batch, groups, members, 15}), recipe);
      y = s.transpose(s.reshape(y, {batch, groups * members, 3, 5}), {0, 2, 3, 1});
    }
    const Steps steps = s.checked_steps(y, {1e-4, 1e-4});
    EXPECT_EQ(count_steps(steps, "group_norm+multiply+add"), steps.size()) << testing::PrintToString(steps);
  });
}

// ---- Rotary embeddings -------------------------------------------------------------------------------------------

enum class RotaryMiss { kNone, kSign, kHalvesSwapped, kOtherTensor };

weft_id spell_rotary(Speller& s, weft_id x, RotaryMiss miss) {
  const Dims dims = s.dims(x);
  const auto channels = static_cast<int64_t>(dims.back());
  const bool interleaved = s.random.one_in(2);
  const auto half = [&](weft_id whole, int64_t which) {
    if (interleaved) return s.slice_channels(whole, which, channels, 2);
    return s.slice_channels(whole, which * channels / 2, (which + 1) * channels / 2);
  };
  const auto join = [&](weft_id first, weft_id second) {
    const weft_node node{.op = interleaved ? WEFT_OP_STACK : WEFT_OP_CONCATENATE, .axis = -1};
    return s.reshape(s.graph.add(node, {first, second}), dims);
  };
  const weft_id a = half(x, miss == RotaryMiss::kHalvesSwapped);
  const weft_id b = half(miss == RotaryMiss::kOtherTensor ? s.input(dims) : x, miss != RotaryMiss::kHalvesSwapped);
  const bool full_width = s.random.one_in(2);
  const Dims table{dims[2], full_width ? dims[3] : dims[3] / 2};
  const weft_id cos = s.input(table), sin = s.constant(table);
  if (full_width) {
    const weft_id turned = miss == RotaryMiss::kSign ? join(b, s.negate(a)) : join(s.negate(b), a);
    return s.add(s.multiply(x, cos), s.multiply(turned, sin));
  }
  const weft_id first = miss == RotaryMiss::kSign ? s.add(s.multiply(a, cos), s.multiply(b, sin))
                                                  : s.subtract(s.multiply(a, cos), s.multiply(b, sin));
  return join(first, s.add(s.multiply(b, cos), s.multiply(a, sin)));
}

TEST(Recognition, RotaryEmbeddings) {
  for_each_seed(120, [](Random& random) {
    Speller s(random);
    const RotaryMiss miss =
        random.one_in(2) ? RotaryMiss::kNone
                         : random.pick({RotaryMiss::kSign, RotaryMiss::kHalvesSwapped, RotaryMiss::kOtherTensor});
    const Dims dims{random.between(1, 2), random.between(1, 3), random.between(1, 4), size_t{2} * random.between(1, 9)};
    const Steps steps = s.checked_steps(spell_rotary(s, s.input(dims), miss));
    EXPECT_EQ(count_steps(steps, "rotate_pairs"), miss == RotaryMiss::kNone) << testing::PrintToString(steps);
    EXPECT_EQ(steps.size() == 1, miss == RotaryMiss::kNone);
  });
}

// ---- Attention ---------------------------------------------------------------------------------------------------

enum class AttentionMiss { kNone, kSoftmaxOverQueries, kScaledMask, kWeightsAlsoRead };

class AttentionSpelling {
 public:
  AttentionSpelling(Speller& s, AttentionMiss miss) : s_(s), random_(s.random), miss_(miss) {}

  weft_id spell() {
    const weft_node first{.op = WEFT_OP_MATRIX_MULTIPLY, .transpose_b = random_.one_in(2)};
    const weft_node second{.op = WEFT_OP_MATRIX_MULTIPLY, .transpose_b = random_.one_in(4)};
    const weft_id query = operand(queries_, 1, false, true);
    const weft_id key = operand(keys_, sharers_, !first.transpose_b, true);
    weft_id scores = maybe_scaled(s_.reshape(s_.graph.add(first, {query, key}), {batch_, heads_, queries_, keys_}));
    scores = masked(scores);
    const weft_list axes{1, {miss_ == AttentionMiss::kSoftmaxOverQueries ? 2 : -1}};
    weft_id weights = s_.graph.add({.op = WEFT_OP_SOFTMAX, .axes = axes}, {scores});
    if (miss_ == AttentionMiss::kWeightsAlsoRead) s_.graph.output(s_.node(WEFT_OP_ABS, {weights}));
    if (random_.one_in(3)) {
      const weft_id is_nan = s_.graph.add({.op = WEFT_OP_NOT_EQUAL}, {weights, weights}, {.type = WEFT_BOOL});
      weights = s_.graph.add({.op = WEFT_OP_SELECT}, {is_nan, s_.number(0), weights}, {});
    }
    const weft_id value = operand(keys_, sharers_, second.transpose_b, false);
    const weft_id mixed = s_.graph.add(second, {for_product(weights, queries_, keys_), value});
    return s_.transpose(s_.reshape(mixed, {batch_, heads_, queries_, depth_}), {0, 2, 1, 3});
  }

 private:
  weft_id for_product(weft_id x, size_t rows, size_t columns) {
    return flat_products_ ? s_.reshape(x, {batch_ * heads_, rows, columns}) : x;
  }
  weft_id maybe_scaled(weft_id x) { return random_.one_in(2) ? s_.scale(x, random_.real(0.3, 1.5)) : x; }

  // Cut from a wider projection, split into heads, and repeated for the heads that share it.
  weft_id operand(size_t tokens, size_t sharers, bool swapped, bool may_scale) {
    const size_t own_heads = heads_ / sharers, width = own_heads * depth_, margin = random_.between(0, 2);
    weft_id x = s_.input({batch_, tokens, margin + width});
    x = s_.reshape(s_.slice_channels(x, static_cast<int64_t>(margin), INT64_MAX), {batch_, tokens, own_heads, depth_});
    x = s_.reshape(s_.transpose(x, {0, 2, 1, 3}), {batch_, own_heads, 1, tokens, depth_});
    x = s_.reshape(s_.broadcast(x, {batch_, own_heads, sharers, tokens, depth_}), {batch_, heads_, tokens, depth_});
    if (swapped) x = s_.transpose(x, {0, 1, 3, 2});
    if (may_scale) x = maybe_scaled(x);
    return swapped ? for_product(x, depth_, tokens) : for_product(x, tokens, depth_);
  }

  // Some queries see no key, which gives NaN unless the guard follows.
  weft_id masked(weft_id scores) {
    const Dims dims = random_.pick<Dims>({{queries_, keys_}, {batch_, 1, 1, keys_}, {1, heads_, queries_, keys_}});
    if (miss_ == AttentionMiss::kScaledMask) return s_.scale(s_.add(scores, s_.constant(dims)), 0.7);
    const weft_id condition = s_.graph.input(random_.tensor(dims, WEFT_BOOL));
    const weft_id fill = s_.number(random_.pick<double>({-INFINITY, -3e38, -4}));
    switch (random_.between(0, 3)) {
      case 0: return s_.add(scores, s_.constant(dims));
      case 1: return s_.graph.add({.op = WEFT_OP_SELECT}, {condition, scores, fill}, {});
      case 2: return s_.graph.add({.op = WEFT_OP_SELECT}, {condition, fill, scores}, {});
      default: return scores;
    }
  }

  Speller& s_;
  Random& random_;
  AttentionMiss miss_;
  size_t batch_ = random_.between(1, 2), sharers_ = random_.between(1, 2), heads_ = sharers_ * random_.between(1, 2);
  size_t queries_ = random_.between(1, 14), keys_ = random_.between(1, 18), depth_ = random_.between(1, 6);
  bool flat_products_ = random_.one_in(2);
};

TEST(Recognition, AttentionWithMasksAndGroupedHeads) {
  for_each_seed(200, [](Random& random) {
    Speller s(random);
    const Steps steps = s.checked_steps(AttentionSpelling(s, AttentionMiss::kNone).spell());
    EXPECT_EQ(count_steps(steps, "attention"), 1);
    EXPECT_EQ(steps.size() - count_steps(steps, "logical_not"), 1) << testing::PrintToString(steps);
  });
}

TEST(Recognition, NoAttentionFromANearMiss) {
  for_each_seed(45, [](Random& random) {
    Speller s(random);
    const AttentionMiss miss =
        random.pick({AttentionMiss::kSoftmaxOverQueries, AttentionMiss::kScaledMask, AttentionMiss::kWeightsAlsoRead});
    EXPECT_EQ(count_steps(s.checked_steps(AttentionSpelling(s, miss).spell()), "attention"), 0);
  });
}

}  // namespace
}  // namespace weft::test
