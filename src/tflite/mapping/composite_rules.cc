// Composites that Weft has a node for, and the converters' own operators. A composite means what its decomposition
// computes, so a rule takes it by name only if the decomposition has the expected steps. If a rule refuses, the
// decomposition is inlined.
#include <bit>
#include <cmath>

#include "tflite/mapping/attributes.h"
#include "tflite/mapping/rules.h"

namespace weft::tflite {
namespace {

// A larger Hadamard matrix is applied as a Kronecker product of such ones.
constexpr int64_t kLargestHadamardFactor = 64;

void expect_steps(Site& site, std::initializer_list<Builtin> codes, int64_t count) {
  const auto is_listed = [&](const Operator& op) { return std::ranges::count(codes, op.code) != 0; };
  if (std::ranges::count_if(site.called_graph().operators, is_listed) != count) {
    refuse("its decomposition has other steps than its name suggests");
  }
}

void expect_float_operands(Site& site, size_t count) {
  if (site.source().inputs.size() != count || site.source().outputs.size() != 1) {
    refuse("it has other operands than usual");
  }
  if (!model::is_float(site.input(0).type())) refuse("it is not on floats");
}

// A norm has one reduction for each statistic. Without a mean, its only other sum adds the epsilon.
void expect_norm(Site& site, size_t operands, int64_t statistics) {
  expect_float_operands(site, operands);
  expect_steps(site, {Builtin::MEAN, Builtin::SUM}, statistics);
  if (statistics == 1) expect_steps(site, {Builtin::ADD, Builtin::SUB}, 1);
}

void expect_last_axis(Value x, int64_t axis) {
  if (x.axis(axis) + 1 != x.rank()) refuse("it is not along the last axis");
}

void map_rms_norm(Site& site) {
  expect_norm(site, 2, 1);
  const Attributes attributes(site.source().custom_options);
  expect_last_axis(site.input(0), attributes.integer("channel_axis", -1));
  site.finish({.op = WEFT_OP_RMS_NORM, .epsilon = attributes.real("epsilon")}, site.inputs());
}

// x / sqrt(sum of squares + epsilon) is an RMS norm with the count taken out of the root.
void map_l2_norm_composite(Site& site) {
  expect_norm(site, 1, 1);
  const Attributes attributes(site.source().custom_options);
  const Value x = site.input(0);
  expect_last_axis(x, attributes.integer("axis"));
  const auto count = static_cast<float>(positive(x.size(-1), "length"));
  const Value scale = broadcast(site.builder().scalar(1 / std::sqrt(count)), Integers{x.size(-1)});
  site.finish({.op = WEFT_OP_RMS_NORM, .epsilon = attributes.real("epsilon") / count}, {x, scale});
}

void map_group_norm(Site& site) {
  expect_norm(site, 3, 2);
  const Attributes attributes(site.source().custom_options);
  expect_last_axis(site.input(0), attributes.integer("channel_axis"));
  // Converters also write layer and instance norms under this name, and then list the axes.
  if (attributes.integer("sub_type", 0) != 0) refuse("it is another kind of norm");
  if (attributes.has("reduction_axes") && attributes.integers("reduction_axes").size() + 1 != site.input(0).rank()) {
    refuse("it has its own axes");
  }
  const uint32_t groups = positive(attributes.integer("num_groups"), "number of groups");
  site.finish({.op = WEFT_OP_GROUP_NORM, .groups = groups, .epsilon = attributes.real("epsilon")}, site.inputs());
}

// The operands are [batch, tokens, heads, channels]. Without a mask, only the decomposition tells whether it is causal.
void map_attention(Site& site) {
  expect_float_operands(site, 4);
  expect_steps(site, {Builtin::SOFTMAX}, 1);
  expect_steps(site, {Builtin::TANH, Builtin::SELECT, Builtin::SELECT_V2}, 0);
  const float scale = Attributes(site.source().custom_options).real("scale");
  if (scale == 0 || !model::is_float(site.input(3).type())) refuse("its scale or its mask is unusual");
  const auto swap_heads = [](Value x) { return transpose(x, {0, 2, 1, 3}); };
  const weft_node node{.op = WEFT_OP_ATTENTION, .attention = {.scale = scale, .nan_without_keys = true}};
  const Values operands = {swap_heads(site.input(0)), swap_heads(site.input(1)), swap_heads(site.input(2)),
                           site.input(3)};
  site.set_output(0, swap_heads(site.builder().node(node, operands)));
}

Value hadamard_matrix(Builder& builder, int64_t size) {
  const auto side = static_cast<size_t>(size);
  const auto magnitude = static_cast<float>(1 / std::sqrt(size));
  std::vector<float> entries(side * side);
  for (size_t i = 0; i < entries.size(); ++i) {
    entries[i] = std::popcount(i / side & i % side) % 2 ? -magnitude : magnitude;
  }
  return builder.constant(WEFT_F32, {2, {side, side}}, entries);
}

// Each run of `hadamard_size` channels is rotated. LiteRT ignores the random signs among the options.
void map_hadamard_rotation(Site& site) {
  const Value x = site.input(0);
  const int64_t size = positive(Attributes(site.source().custom_options).integer("hadamard_size"), "size");
  if (!std::has_single_bit(static_cast<uint64_t>(size)) || x.size(-1) % size != 0) {
    invalid("its size must be a power of two that divides the channels");
  }
  int64_t done = std::min(size, kLargestHadamardFactor);
  Value y = matrix_multiply(reshape(x, Integers{-1, done}), hadamard_matrix(site.builder(), done));
  while (done < size) {
    const int64_t factor = std::min(size / done, kLargestHadamardFactor);
    y = matrix_multiply(hadamard_matrix(site.builder(), factor), reshape(y, Integers{-1, factor, done}));
    done *= factor;
  }
  site.set_output(0, reshape(y, shape_of(x)));
}

constexpr Rule named(Builtin code, const char* name, void (*map)(Site&)) {
  return {.code = code, .max_version = 1, .map = map, .custom_name = name};
}

constexpr Rule kCompositeRules[] = {
    named(Builtin::STABLEHLO_COMPOSITE, "odml.rms_norm", map_rms_norm),
    named(Builtin::STABLEHLO_COMPOSITE, "odml.l2_norm", map_l2_norm_composite),
    named(Builtin::STABLEHLO_COMPOSITE, "odml.group_norm", map_group_norm),
    named(Builtin::STABLEHLO_COMPOSITE, "odml.scaled_dot_product_attention", map_attention),
    named(Builtin::CUSTOM, "aeq.hadamard_rotation", map_hadamard_rotation),
};

}  // namespace

std::span<const Rule> composite_rules() { return kCompositeRules; }

}  // namespace weft::tflite
