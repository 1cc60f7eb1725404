// Operators that rearrange, join, repeat or pad whole tensors.
#include <functional>
#include <numeric>

#include "tflite/mapping/rules.h"

namespace weft::tflite {
namespace {

// Converters write a batch of 1 into a reshape's target. With no -1 in it, such a target fits no other batch size, so
// keeping the first axis as it comes changes no result and lets the model take batches.
bool describes_one_sample(const Integers& dims, const weft_shape& input) {
  if (input.rank < 2 || dims.size() < 2 || dims[0] != 1 || std::ranges::min(dims) < 1) return false;
  return std::accumulate(dims.begin(), dims.end(), 1.0, std::multiplies<double>()) ==
         std::accumulate(input.dims + 1, input.dims + input.rank, 1.0, std::multiplies<double>());
}

void map_reshape(Site& site) {
  const Value x = site.input(0);
  const bool has_dims = site.has_input(1) && model::is_index(site.input(1).type()) && site.input(1).rank() == 1;
  if (has_dims && !site.input(1).is_constant()) {
    site.finish({.op = WEFT_OP_RESHAPE}, {x, site.known(1)});
    return;
  }
  Integers dims(site.options().dims.begin(), site.options().dims.end());
  if (dims == Integers{0}) dims.clear();  // How old files ask for a scalar.
  if (has_dims) dims = site.integers(1, "shape");

  weft_node node{.op = WEFT_OP_RESHAPE};
  if (describes_one_sample(dims, x.peek_shape())) {
    node.axes = to_list(count_up(1, rank_of(x)));
    dims.erase(dims.begin());
  }
  node.dims = to_list(dims);
  site.finish(node, {x});
}

void map_squeeze(Site& site) {
  const Value x = site.input(0);
  Integers axes;
  for (const int32_t axis : site.options().dims) axes.push_back(static_cast<int64_t>(x.axis(axis)));
  std::ranges::sort(axes);
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
  site.finish({.op = WEFT_OP_SQUEEZE, .axes = to_list(axes)}, {x});
}

// For EXPAND_DIMS and TRANSPOSE.
void map_with_axes(Site& site) {
  site.finish({.op = site.op(), .axes = to_list(site.integers(1, "axes"))}, {site.input(0)});
}

void map_joining(Site& site) { site.finish({.op = site.op(), .axis = site.options().axis}, site.inputs()); }

void finish_parts(Site& site, int64_t axis, Value x, Value sizes = {}) {
  if (x.encoding().quantization.scales) x = to_reals(x);
  const std::vector<Encoding> encodings(site.source().outputs.size(), x.encoding());
  const Values parts =
      site.builder().nodes({.op = site.op(), .axis = static_cast<int32_t>(axis)}, {x, sizes}, encodings);
  for (size_t i = 0; i < parts.size(); ++i) site.set_output(i, parts[i]);
}

void map_unpack(Site& site) { finish_parts(site, site.options().axis, site.input(0)); }
void map_split(Site& site) { finish_parts(site, site.integer(0, "axis"), site.input(1)); }
void map_split_by_sizes(Site& site) { finish_parts(site, site.integer(2, "axis"), site.input(0), site.known(1)); }

void map_rank(Site& site) {
  site.set_output(0, site.builder().scalar(static_cast<double>(site.input(0).rank()), WEFT_I32));
}

void map_broadcast(Site& site) { site.finish({.op = WEFT_OP_BROADCAST}, {site.input(0), site.known(1)}); }
void map_fill(Site& site) { site.finish({.op = WEFT_OP_BROADCAST}, {site.input(1), site.known(0)}); }

void map_zeros_like(Site& site) {
  site.set_output(0, broadcast(site.builder().scalar(0, site.output_encoding()), shape_of(site.input(0))));
}

void map_broadcast_shapes(Site& site) {
  const int64_t rank = std::max(site.input(0).size(0), site.input(1).size(0));
  const auto aligned = [&](Value dims) { return pad(dims, {rank - dims.size(0)}, {0}, 1); };
  const Value a = aligned(site.indices(0));
  site.set_output(0, select(equal(a, 1), aligned(site.indices(1)), a));
}

void map_tile(Site& site) { site.set_output(0, tile(site.input(0), site.known(1))); }

// Input `i` holds a pair of margins for each of `count` axes from `first` on.
weft_pad margins(Site& site, size_t i, size_t first, size_t count) {
  const Integers pairs = site.integers(i, "margins");
  if (pairs.size() != 2 * count) invalid("it has ", pairs.size(), " margins for ", count, " axes");
  if (std::ranges::any_of(pairs, [](int64_t margin) { return margin < 0; })) invalid("a margin is negative");
  weft_pad pad{};
  for (size_t k = 0; k < count; ++k) {
    pad.before[first + k] = static_cast<uint32_t>(pairs[2 * k]);
    pad.after[first + k] = static_cast<uint32_t>(pairs[2 * k + 1]);
  }
  return pad;
}

// From a pair for each axis to all margins before and then all after.
Value margins_by_side(Value pairs) { return reshape(transpose(pairs, {1, 0}), Integers{-1}); }

// The same for the spatial axes alone, between a batch and channels.
Value spatial_margins(Value pairs) { return margins_by_side(pad(pairs, {1, 0}, {1, 0})); }

// A constant goes into the node's field where that is exact, so that the padding can be folded into a layer.
Value pad_with(Value x, weft_pad pad, Value value, Value known_margins = {}) {
  if (value && value.is_constant() && !model::is_index(x.type())) {
    pad.value = value.real();
    value = {};
  }
  return x.builder().node({.op = WEFT_OP_PAD, .pad = pad},
                          {x, value ? convert(value, x.encoding()) : value, known_margins}, x.encoding());
}

void map_pad(Site& site) {
  const Value x = site.input(0);
  const bool fixed = site.input(1).is_constant();
  weft_pad pad = fixed ? margins(site, 1, 0, x.rank()) : weft_pad{};
  if (site.source().code == Builtin::MIRROR_PAD) {
    pad.mode = site.options().symmetric ? WEFT_PAD_SYMMETRIC : WEFT_PAD_REFLECT;
  }
  site.set_output(0, pad_with(x, pad, site.optional_input(2), fixed ? Value() : margins_by_side(site.known(1))));
}

void map_blocks(Site& site) {
  site.finish({.op = site.op(), .block_size = positive(site.options().block_size, "block size")}, {site.input(0)});
}

// The block's size along each spatial axis.
Integers batch_block(Site& site) {
  Integers block = site.integers(1, "block's shape");
  if (block.empty() || block.size() > 2 || site.input(0).rank() != block.size() + 2) {
    refuse("it needs 1 or 2 spatial axes");
  }
  for (const int64_t size : block) positive(size, "block size");
  return block;
}

void map_space_to_batch(Site& site) {
  const Integers block = batch_block(site);
  const int64_t count = std::ssize(block);
  Value x = site.input(2).is_constant() ? pad_with(site.input(0), margins(site, 2, 1, count), {})
                                        : pad_with(site.input(0), {}, {}, spatial_margins(site.known(2)));
  for (int64_t i = count; i > 0; --i) x = reshape_axes(x, i, i + 1, {-1, block[i - 1]});
  x = transpose(x, count == 1 ? Integers{2, 0, 1, 3} : Integers{2, 4, 0, 1, 3, 5});
  site.set_output(0, merge_axes(x, 0, count + 1));
}

void map_batch_to_space(Site& site) {
  Integers dims = batch_block(site);
  const int64_t count = std::ssize(dims);
  dims.push_back(-1);
  Value x = reshape_axes(site.input(0), 0, 1, dims);
  x = transpose(x, count == 1 ? Integers{1, 2, 0, 3} : Integers{2, 3, 0, 4, 1, 5});
  for (int64_t i = 1; i <= count; ++i) x = merge_axes(x, i, i + 2);
  if (!site.input(2).is_constant()) {
    site.set_output(0, pad_with(x, {}, {}, -spatial_margins(site.known(2))));
    return;
  }
  const weft_pad crops = margins(site, 2, 1, count);
  weft_slice kept{.count = dims.size(), .end = {INT64_MAX}};
  for (int64_t i = 1; i <= count; ++i) {
    kept.begin[i] = crops.before[i];
    kept.end[i] = crops.after[i] ? -int64_t{crops.after[i]} : INT64_MAX;
  }
  site.finish({.op = WEFT_OP_SLICE, .slice = kept}, {x});
}

// A variable holds bytes, to which each reader gives its own scale.
void map_read_variable(Site& site) {
  const Value x = site.read_variable();
  const bool coded = has_scale(x.encoding()) && x.type() == site.output_encoding().type;
  site.set_output(0, coded ? site.builder().reinterpret(x, site.output_encoding()) : x);
}

void map_assign_variable(Site& site) { site.assign_variable(site.input(1)); }

// Handles are followed when the model is opened.
void map_variable_handle(Site& /*site*/) {}

constexpr Rule kShapeRules[] = {
    {Builtin::RESHAPE, 1, map_reshape},
    {Builtin::SQUEEZE, 2, map_squeeze},
    {Builtin::EXPAND_DIMS, 1, map_with_axes, WEFT_OP_EXPAND_DIMS},
    {Builtin::TRANSPOSE, 9, map_with_axes, WEFT_OP_TRANSPOSE},
    {Builtin::SHAPE, 1, map_directly, WEFT_OP_SHAPE},
    {Builtin::RANK, 1, map_rank},
    {Builtin::CONCATENATION, 7, map_joining, WEFT_OP_CONCATENATE},
    {Builtin::PACK, 5, map_joining, WEFT_OP_STACK},
    {Builtin::UNPACK, 6, map_unpack, WEFT_OP_UNSTACK},
    {Builtin::SPLIT, 5, map_split, WEFT_OP_SPLIT},
    {Builtin::SPLIT_V, 3, map_split_by_sizes, WEFT_OP_SPLIT},
    {Builtin::BROADCAST_TO, 5, map_broadcast},
    {Builtin::BROADCAST_ARGS, 1, map_broadcast_shapes},
    {Builtin::FILL, 5, map_fill},
    {Builtin::ZEROS_LIKE, 1, map_zeros_like},
    {Builtin::TILE, 3, map_tile},
    {Builtin::PAD, 6, map_pad},
    {Builtin::PADV2, 6, map_pad},
    {Builtin::MIRROR_PAD, 3, map_pad},
    {Builtin::DEPTH_TO_SPACE, 2, map_blocks, WEFT_OP_DEPTH_TO_SPACE},
    {Builtin::SPACE_TO_DEPTH, 2, map_blocks, WEFT_OP_SPACE_TO_DEPTH},
    {Builtin::SPACE_TO_BATCH_ND, 4, map_space_to_batch},
    {Builtin::BATCH_TO_SPACE_ND, 4, map_batch_to_space},
    {Builtin::VAR_HANDLE, 1, map_variable_handle},
    {Builtin::READ_VARIABLE, 1, map_read_variable},
    {Builtin::ASSIGN_VARIABLE, 1, map_assign_variable},
};

}  // namespace

std::span<const Rule> shape_rules() { return kShapeRules; }

}  // namespace weft::tflite
