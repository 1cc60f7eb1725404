// The norms, activations and products that ONNX Runtime's optimiser fuses. They are written out again here, and the
// core fuses what it can.
#include "onnx/rules/attention.h"
#include "onnx/rules/rules.h"

namespace weft::onnx {
namespace {

constexpr float kTinyEpsilon = 1e-12F, kUsualNormEpsilon = 1e-5F;

Value plus_optional(Value x, Value addend) { return addend ? x + addend : x; }

void translate_skip_norm(const Operation& op) {
  const bool has_shift = op.op() == WEFT_OP_LAYER_NORM;
  if (op.wants_output(1) || op.wants_output(2)) refuse("its outputs for training are not supported");
  const Value sum = plus_optional(op.input(0), op.optional_input(has_shift ? 4 : 3)) + op.input(1);
  const weft_node norm{.op = op.op(), .epsilon = op.real("epsilon", kTinyEpsilon)};
  op.finish(op.builder().node(norm, {sum, op.input(2), has_shift ? op.optional_input(3) : Value()}));
  if (op.wants_output(3)) op.set_output(3, sum);
}

// The forerunner of the standard's RMSNormalization.
void translate_simplified_norm(const Operation& op) {
  if (op.wants_output(1)) refuse("its output for training is not supported");
  all_rules().at("RMSNormalization")->translate(op);
}

void translate_embedding_norm(const Operation& op) {
  enum Input : size_t {
    kWords,
    kSegments,
    kWordTable,
    kPositionTable,
    kSegmentTable,
    kScale,
    kShift,
    kMask,
    kPositions
  };
  const Value words = op.input(kWords);
  const Value positions = op.has_input(kPositions) ? op.input(kPositions) : position_vector(words, 1);
  Value sum = gather(op.input(kWordTable), words) + gather(op.input(kPositionTable), positions);
  if (op.has_input(kSegments)) sum = sum + gather(op.input(kSegmentTable), op.input(kSegments));
  const weft_node norm{.op = WEFT_OP_LAYER_NORM, .epsilon = op.real("epsilon", kTinyEpsilon)};
  op.finish(op.builder().node(norm, {sum, op.input(kScale), op.input(kShift)}));
  if (op.wants_output(1)) {
    const Value counted = op.has_input(kMask) ? cast(equal(op.input(kMask), 1.0), WEFT_I32) : words * 0.0;
    op.set_output(1, reduce(WEFT_OP_REDUCE_SUM, counted, {1}));
  }
  if (op.wants_output(2)) op.set_output(2, sum);
}

// With a skip and a bias it is SkipGroupNorm.
void translate_activated_group_norm(const Operation& op) {
  const bool channels_last = op.flag("channels_last", true);
  const auto to_channels_last = [&](Value x) { return channels_last ? x : move_axis(x, 1, -1); };
  const auto back = [&](Value x) { return channels_last ? x : move_axis(x, -1, 1); };
  Value sum = plus_optional(to_channels_last(op.input(0)), op.optional_input(4));
  if (op.has_input(3)) {
    const Value skip = op.input(3);
    sum = sum + (skip.rank() == 2 ? expand_dims(skip, {1, 2}) : to_channels_last(skip));
  }
  const weft_node norm{.op = WEFT_OP_GROUP_NORM,
                       .groups = positive(op.integer("groups"), "count of groups"),
                       .epsilon = op.real("epsilon", kUsualNormEpsilon)};
  const Value normal = op.builder().node(norm, {sum, op.input(1), op.input(2)});
  op.finish(back(op.flag("activation") ? unary(WEFT_OP_SILU, normal) : normal));
  if (op.wants_output(1)) op.set_output(1, back(sum));
}

void translate_biased_gelu(const Operation& op) {
  op.finish(unary(op.op(), plus_optional(op.input(0), op.optional_input(1))));
}

void translate_quick_gelu(const Operation& op) {
  constexpr float kUsualSlope = 1.702F;
  const Value x = op.input(0);
  const float slope = op.real("alpha", kUsualSlope);
  op.finish(slope == 1 ? unary(WEFT_OP_SILU, x) : x * unary(WEFT_OP_SIGMOID, x * slope));
}

void translate_gated_gelu(const Operation& op) {
  const Values halves = split(op.input(0) + op.input(1), -1, 2);
  op.finish(halves[0] * unary(WEFT_OP_GELU, halves[1]));
}

void translate_bias_add(const Operation& op) { op.finish(op.input(0) + op.input(1) + op.input(2)); }

void translate_fused_product(const Operation& op) {
  Value a = op.input(0), b = op.input(1);
  // The rows come first, and then the batch.
  if (op.flag("transBatchA")) a = move_axis(a, 0, -2);
  if (op.flag("transBatchB")) b = move_axis(b, 0, -2);
  // A vector is a row on the left and a column on the right, whatever the flags say.
  const bool a_is_vector = a.rank() == 1, b_is_vector = b.rank() == 1;
  Value product = matrix_multiply(a_is_vector ? expand_dims(a, {0}) : a, b_is_vector ? expand_dims(b, {1}) : b,
                                  !a_is_vector && op.flag("transA"), !b_is_vector && op.flag("transB"));
  if (a_is_vector) product = squeeze(product, {-2});
  if (b_is_vector) product = squeeze(product, {-1});
  const float alpha = op.real("alpha", 1);
  op.finish(alpha == 1 ? product : product * alpha);
}

constexpr const char* kGroupNormAttributes = "activation channels_last epsilon groups";

constexpr Rule kMicrosoftRules[] = {
    {"SimplifiedLayerNormalization", translate_simplified_norm, "axis epsilon stash_type", WEFT_OP_RMS_NORM},
    {"com.microsoft.SkipLayerNormalization", translate_skip_norm, "epsilon", WEFT_OP_LAYER_NORM},
    {"com.microsoft.SkipSimplifiedLayerNormalization", translate_skip_norm, "epsilon", WEFT_OP_RMS_NORM},
    {"com.microsoft.EmbedLayerNormalization", translate_embedding_norm, "epsilon mask_index_type"},
    {"com.microsoft.GroupNorm", translate_activated_group_norm, kGroupNormAttributes},
    {"com.microsoft.SkipGroupNorm", translate_activated_group_norm, kGroupNormAttributes},
    {"com.microsoft.Gelu", translate_biased_gelu, "", WEFT_OP_GELU},
    {"com.microsoft.BiasGelu", translate_biased_gelu, "", WEFT_OP_GELU},
    {"com.microsoft.FastGelu", translate_biased_gelu, "", WEFT_OP_GELU_TANH},
    {"com.microsoft.QuickGelu", translate_quick_gelu, "alpha"},
    {"com.microsoft.BiasSplitGelu", translate_gated_gelu},
    {"com.microsoft.BiasAdd", translate_bias_add},
    {"com.microsoft.FusedMatMul", translate_fused_product, "alpha transA transB transBatchA transBatchB"},
};

}  // namespace

std::span<const Rule> microsoft_rules() { return kMicrosoftRules; }

}  // namespace weft::onnx
