// Operators that rearrange, join, repeat or pad whole tensors.
#include <algorithm>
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
  const bool has_dims = site.has_input(1) && site.input_tensor(1).type == Type::INT32 && site.rank(1) == 1;
  if (has_dims && !site.input_tensor(1).constant) {
    site.finish({.op = WEFT_OP_RESHAPE}, {site.input(0), site.input(1)});
    return;
  }
  Integers dims(site.options().dims.begin(), site.options().dims.end());
  if (dims == Integers{0}) dims.clear();  // How old files ask for a scalar.
  if (has_dims) dims = site.integers(1, "shape");

  weft_node node{.op = WEFT_OP_RESHAPE};
  if (const weft_shape shape = site.shape(0); describes_one_sample(dims, shape)) {
    node.axes = axis_run(1, shape.rank);
    dims.erase(dims.begin());
  }
  node.dims = to_list(dims);
  site.finish(node, {site.input(0)});
}

void map_squeeze(Site& site) {
  const std::vector<int32_t>& axes = site.options().dims;
  site.finish({.op = WEFT_OP_SQUEEZE, .axes = to_list({axes.begin(), axes.end()})}, {site.input(0)});
}

// For EXPAND_DIMS and TRANSPOSE.
void map_with_axes(Site& site) {
  site.finish({.op = site.op(), .axes = to_list(site.integers(1, "axes"))}, {site.input(0)});
}

void map_along_axis(Site& site) { site.finish({.op = site.op(), .axis = site.options().axis}, site.all_inputs()); }

void map_split(Site& site) { site.finish({.op = WEFT_OP_SPLIT, .axis = site.integer(0, "axis")}, {site.input(1)}); }

void map_split_by_sizes(Site& site) {
  site.finish({.op = WEFT_OP_SPLIT, .axis = site.integer(2, "axis")}, {site.input(0), site.input(1)});
}

void map_rank(Site& site) {
  const auto rank = static_cast<int32_t>(site.rank(0));
  site.finish({.op = WEFT_OP_COPY}, {site.constant<int32_t>(WEFT_I32, {}, {&rank, 1})});
}

void map_fill(Site& site) { site.finish({.op = WEFT_OP_BROADCAST}, {site.input(1), site.input(0)}); }

void map_zeros_like(Site& site) {
  const weft_id dims = site.step({.op = WEFT_OP_SHAPE}, {site.input(0)}, WEFT_I32);
  site.finish({.op = WEFT_OP_BROADCAST}, {site.zero(site.output_encoding()), dims});
}

// Each repeated axis gets a new one before it, which is broadcast and then merged with it.
void map_tile(Site& site) {
  const Integers multiples = site.integers(1, "multiples");
  const size_t rank = site.rank(0);
  if (multiples.size() != rank) refuse("it has ", multiples.size(), " multiples for ", rank, " axes");
  weft_id x = site.input(0);
  for (size_t axis = 0; axis < rank; ++axis) {
    if (multiples[axis] == 1) continue;
    if (multiples[axis] < 0) refuse("a multiple is ", multiples[axis]);
    Integers dims(rank + 1, -1);
    dims[axis] = multiples[axis];
    x = site.step({.op = WEFT_OP_EXPAND_DIMS, .axes = axis_run(axis, axis + 1)}, {x});
    x = site.step({.op = WEFT_OP_BROADCAST, .dims = to_list(dims)}, {x});
    x = site.step({.op = WEFT_OP_RESHAPE, .axes = axis_run(axis, axis + 2), .dims = {1, {-1}}}, {x});
  }
  site.finish({.op = WEFT_OP_COPY}, {x});
}

// Input `i` holds a pair of margins for each of `count` axes from `first` on.
weft_pad margins(Site& site, size_t i, size_t first, size_t count) {
  const Integers pairs = site.integers(i, "margins");
  if (pairs.size() != 2 * count) refuse("it has ", pairs.size(), " margins for ", count, " axes");
  if (std::ranges::any_of(pairs, [](int64_t margin) { return margin < 0; })) refuse("a margin is negative");
  weft_pad pad{};
  for (size_t k = 0; k < count; ++k) {
    pad.before[first + k] = static_cast<uint32_t>(pairs[2 * k]);
    pad.after[first + k] = static_cast<uint32_t>(pairs[2 * k + 1]);
  }
  return pad;
}

void map_pad(Site& site) {
  weft_pad pad = margins(site, 1, 0, site.rank(0));
  if (site.source().code == Builtin::MIRROR_PAD) {
    pad.mode = site.options().symmetric ? WEFT_PAD_SYMMETRIC : WEFT_PAD_REFLECT;
  } else if (site.has_input(2)) {
    pad.value = site.real(2, "padding value");
  }
  site.finish({.op = WEFT_OP_PAD, .pad = pad}, {site.input(0)});
}

void map_blocks(Site& site) {
  site.finish({.op = site.op(), .block_size = positive(site.options().block_size, "block size")}, {site.input(0)});
}

// The block's size along each spatial axis.
Integers batch_block(Site& site) {
  Integers block = site.integers(1, "block's shape");
  if (block.empty() || block.size() > 2 || site.rank(0) != block.size() + 2) refuse("it needs 1 or 2 spatial axes");
  for (const int64_t size : block) positive(size, "block size");
  return block;
}

void map_space_to_batch(Site& site) {
  const Integers block = batch_block(site);
  const size_t count = block.size();
  weft_id x = site.step({.op = WEFT_OP_PAD, .pad = margins(site, 2, 1, count)}, {site.input(0)});
  for (size_t i = count; i > 0; --i) {
    x = site.step({.op = WEFT_OP_RESHAPE, .axes = axis_run(i, i + 1), .dims = {2, {-1, block[i - 1]}}}, {x});
  }
  const weft_list blocks_first = count == 1 ? weft_list{4, {2, 0, 1, 3}} : weft_list{6, {2, 4, 0, 1, 3, 5}};
  x = site.step({.op = WEFT_OP_TRANSPOSE, .axes = blocks_first}, {x});
  site.finish({.op = WEFT_OP_RESHAPE, .axes = axis_run(0, count + 1), .dims = {1, {-1}}}, {x});
}

void map_batch_to_space(Site& site) {
  Integers dims = batch_block(site);
  const size_t count = dims.size();
  dims.push_back(-1);
  weft_id x = site.step({.op = WEFT_OP_RESHAPE, .axes = axis_run(0, 1), .dims = to_list(dims)}, {site.input(0)});
  const weft_list blocks_within = count == 1 ? weft_list{4, {1, 2, 0, 3}} : weft_list{6, {2, 3, 0, 4, 1, 5}};
  x = site.step({.op = WEFT_OP_TRANSPOSE, .axes = blocks_within}, {x});
  const weft_pad crops = margins(site, 2, 1, count);
  weft_slice slice{.count = count + 1, .end = {INT64_MAX}};
  for (size_t i = 1; i <= count; ++i) {
    x = site.step({.op = WEFT_OP_RESHAPE, .axes = axis_run(i, i + 2), .dims = {1, {-1}}}, {x});
    slice.begin[i] = crops.before[i];
    slice.end[i] = crops.after[i] ? -int64_t{crops.after[i]} : INT64_MAX;
  }
  site.finish({.op = WEFT_OP_SLICE, .slice = slice}, {x});
}

constexpr Rule kShapeRules[] = {
    {Builtin::RESHAPE, 1, map_reshape},
    {Builtin::SQUEEZE, 2, map_squeeze},
    {Builtin::EXPAND_DIMS, 1, map_with_axes, WEFT_OP_EXPAND_DIMS},
    {Builtin::TRANSPOSE, 9, map_with_axes, WEFT_OP_TRANSPOSE},
    {Builtin::SHAPE, 1, map_directly, WEFT_OP_SHAPE},
    {Builtin::RANK, 1, map_rank},
    {Builtin::DENSIFY, 1, map_directly, WEFT_OP_COPY},
    {Builtin::CONCATENATION, 7, map_along_axis, WEFT_OP_CONCATENATE},
    {Builtin::PACK, 5, map_along_axis, WEFT_OP_STACK},
    {Builtin::UNPACK, 6, map_along_axis, WEFT_OP_UNSTACK},
    {Builtin::SPLIT, 5, map_split},
    {Builtin::SPLIT_V, 3, map_split_by_sizes},
    {Builtin::BROADCAST_TO, 5, map_directly, WEFT_OP_BROADCAST},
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
};

}  // namespace

std::span<const Rule> shape_rules() { return kShapeRules; }

}  // namespace weft::tflite
