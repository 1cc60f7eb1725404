#include "model/recipes/windows.h"

#include <cmath>

namespace weft::model {
namespace {

// Keeps products of two parameters far from overflow. The core has the same limit.
constexpr int64_t kMaxWindowParameter = int64_t{1} << 24;
// Along an axis that is spelt out, each tap takes a few nodes.
constexpr int64_t kMaxSpeltTaps = 4096;

struct SlidingAxis {
  int64_t size, stride, dilation, before, after, adjustment;

  int64_t span() const { return (size - 1) * dilation + 1; }

  int64_t outputs(int64_t input, bool ceil_mode) const {
    const int64_t room = input + before + after - span();
    if (room < 0 && (!ceil_mode || room <= -stride)) invalid("a window of ", span(), " exceeds the padded input");
    const int64_t count = (ceil_mode ? room + stride - 1 : room) / stride + 1;
    const bool starts_in_padding = ceil_mode && (count - 1) * stride >= input + before;
    return count - starts_in_padding;
  }

  void share_padding(int64_t total, bool odd_cell_first) {
    total = std::max<int64_t>(total, 0);
    before = odd_cell_first ? total - total / 2 : total / 2;
    after = total - before;
  }
};

// A checked window. With `same`, the core works the padding out.
struct SlidingAxes {
  std::vector<SlidingAxis> axes;
  bool same = false, ceil_mode = false;

  int64_t count() const { return std::ssize(axes); }
  SlidingAxes without_first() const { return {{axes.begin() + 1, axes.end()}, same, ceil_mode}; }
};

SlidingAxes check_sliding(Value x, const Sliding& sliding, const Integers& size) {
  if (x.rank() < 3) invalid("the input has rank ", x.rank(), ", but needs a batch, channels and one more axis");
  const size_t count = x.rank() - 2;
  if (size.size() != count) invalid("a window of ", size.size(), " axes does not fit an input of rank ", x.rank());
  SlidingAxes window{.ceil_mode = sliding.ceil_mode};
  for (size_t axis = 0; axis < count; ++axis) {
    const auto entry = [&](const Integers& list, int64_t least, const char* what) {
      if (list.empty()) return least;
      if (list.size() != count) {
        invalid("the ", what, " has ", list.size(), " entries, but the window has ", count, " axes");
      }
      if (list[axis] < least) invalid("the ", what, " is ", list[axis], ", but must be at least ", least);
      if (list[axis] > kMaxWindowParameter) refuse("the ", what, " is above ", kMaxWindowParameter);
      return list[axis];
    };
    window.axes.push_back({entry(size, 1, "size of the window"), entry(sliding.strides, 1, "stride"),
                           entry(sliding.dilations, 1, "dilation"), entry(sliding.before, 0, "padding"),
                           entry(sliding.after, 0, "padding"), entry(sliding.adjustment, 0, "output padding")});
    if (window.axes.back().span() > kMaxWindowParameter) {
      refuse("a window spans more than ", kMaxWindowParameter, " cells");
    }
  }
  return window;
}

// SAME becomes explicit, unless the core may and can be left to it.
SlidingAxes forward_window(Value x, const Sliding& sliding, const Integers& size, bool may_stay_same = true) {
  SlidingAxes window = check_sliding(x, sliding, size);
  if (sliding.padding == Sliding::Padding::kExplicit) return window;
  window.ceil_mode = false;
  window.same = may_stay_same && sliding.padding == Sliding::Padding::kSame && window.count() <= 2;
  for (int64_t i = 0; i < window.count(); ++i) {
    SlidingAxis& axis = window.axes[i];
    axis.before = axis.after = 0;
    if (window.same) continue;
    const int64_t last_cell = axis.stride == 1 ? 0 : (x.size(i + 1) + axis.stride - 1) % axis.stride;
    axis.share_padding(axis.span() - 1 - last_cell, sliding.padding == Sliding::Padding::kSameLower);
  }
  return window;
}

// One axis lies along the width.
weft_window core_window(const SlidingAxes& window) {
  weft_window core{.size = {1, 1},
                   .padding = window.same ? WEFT_PADDING_SAME : WEFT_PADDING_EXPLICIT,
                   .ceil_mode = window.ceil_mode};
  size_t i = 2 - window.axes.size();
  for (const SlidingAxis& axis : window.axes) {
    if (axis.adjustment > INT32_MAX || axis.before > INT32_MAX || axis.after > INT32_MAX) {
      refuse("the output is too large");
    }
    core.size[i] = axis.size;
    core.stride[i] = axis.stride;
    core.dilation[i] = axis.dilation;
    core.pad_before[i] = axis.before;
    core.pad_after[i] = axis.after;
    core.adjustment[i++] = axis.adjustment;
  }
  return core;
}

// Defines a node on an image of one or two axes. A second input is a filter.
Value planar_node(weft_node node, const SlidingAxes& window, Values inputs, const Encoding& result) {
  node.window = core_window(window);
  if (window.count() == 2) return inputs[0].builder().node(node, inputs, result);
  for (size_t i = 0; i < std::min<size_t>(inputs.size(), 2); ++i) inputs[i] = expand_dims(inputs[i], {1});
  return squeeze(inputs[0].builder().node(node, inputs, result), {1});
}

Value weighted_node(weft_op op, Value x, const Weights& weights, const SlidingAxes& window, const Encoding& result) {
  const weft_node node{.op = op,
                       .groups = positive(weights.groups, "number of groups"),
                       .dequantize_filter = weights.dequantize_filter,
                       .one_input_range = weights.one_input_range};
  return planar_node(node, window, {x, weights.filter, weights.bias}, result);
}

Integers filter_window(Value filter) {
  const Integers dims = filter.dims();
  if (dims.size() < 3) invalid("the filter has rank ", dims.size(), ", but needs at least 3");
  return {dims.begin() + 1, dims.end() - 1};
}

Value pad_axis(Value x, int64_t axis, int64_t before, int64_t after, float value = 0,
               weft_pad_mode mode = WEFT_PAD_CONSTANT) {
  Integers befores(x.rank()), afters(x.rank());
  befores[axis] = before;
  afters[axis] = after;
  return pad(x, befores, afters, value, mode);
}

// What each tap sees as the window slides along an axis that is already padded.
Values taps_along(Value padded, int64_t index, const SlidingAxis& axis) {
  if (axis.size > kMaxSpeltTaps) refuse("a window has more than ", kMaxSpeltTaps, " taps along one axis");
  Values taps;
  for (int64_t first = 0; first < axis.span(); first += axis.dilation) {
    const int64_t cells_after = axis.span() - 1 - first;
    taps.push_back(slice(padded, index, first, cells_after ? -cells_after : INT64_MAX, axis.stride));
  }
  return taps;
}

// Undoes the merging of the first two axes of `like`.
Value split_batch(Value x, Value like) {
  return reshape(x, concatenate({sizes_of(like, 0, 2), sizes_of(x, 1, rank_of(x))}, 0));
}

// The taps of the first axis join the channels, and that axis joins the batch.
Value convolve(Value x, Weights weights, const SlidingAxes& window, const Encoding& result) {
  if (window.count() <= 2) return weighted_node(WEFT_OP_CONVOLUTION_2D, x, weights, window, result);
  const SlidingAxis& first = window.axes[0];
  const int64_t last = window.count() + 1;
  Values taps = taps_along(pad_axis(x, 1, first.before, first.after), 1, first);
  for (Value& tap : taps) tap = reshape_axes(tap, last, last + 1, {weights.groups, weights.filter.size(-1)});
  const Value joined = merge_axes(concatenate(taps, -1), last, last + 2);
  weights.filter = merge_axes(move_axis(weights.filter, 1, -2), last - 1, last + 1);
  return split_batch(convolve(merge_axes(joined, 0, 2), weights, window.without_first(), result), joined);
}

// Sums what the taps of a transposed convolution give along axis 1. Each phase of the stride has its own taps.
Value overlap_taps(const Values& taps, const SlidingAxis& axis) {
  if (axis.stride > kMaxSpeltTaps) refuse("a stride is above ", kMaxSpeltTaps);
  const int64_t most_shift = (axis.span() - 1) / axis.stride;
  Values phases(axis.stride);
  for (int64_t tap = 0; tap < axis.size; ++tap) {
    const int64_t shift = tap * axis.dilation / axis.stride;
    const Value shifted = pad_axis(taps[tap], 1, shift, most_shift - shift);
    Value& phase = phases[tap * axis.dilation % axis.stride];
    phase = phase ? phase + shifted : shifted;
  }
  for (Value& phase : phases) {
    if (!phase) phase = broadcast(phases[0].builder().scalar(0), shape_of(phases[0]));
  }
  const int64_t surplus = (most_shift + 1) * axis.stride - axis.span();
  return pad_axis(merge_axes(stack(phases, 2), 1, 3), 1, -axis.before, axis.adjustment - axis.after - surplus);
}

// The taps of the first axis join the output's channels, and that axis joins the batch.
Value spread(Value x, const Weights& weights, const SlidingAxes& window, const Encoding& result) {
  if (window.count() <= 2) return weighted_node(WEFT_OP_TRANSPOSED_CONVOLUTION_2D, x, weights, window, result);
  const SlidingAxis& first = window.axes[0];
  if (first.size > kMaxSpeltTaps) refuse("a window has more than ", kMaxSpeltTaps, " taps along one axis");
  const int64_t last = window.count() + 1;
  const Value by_group = reshape_axes(weights.filter, 0, 1, {weights.groups, -1});
  Weights inner = weights;
  inner.filter = merge_axes(move_axis(by_group, 2, 1), 0, 3);
  inner.bias = {};
  const Value all = split_batch(spread(merge_axes(x, 0, 2), inner, window.without_first(), WEFT_F32), x);
  Values taps =
      split(reshape_axes(all, last, last + 1, {weights.groups, first.size * by_group.size(1)}), -1, first.size);
  for (Value& tap : taps) tap = merge_axes(tap, last, last + 2);
  const Value sums = overlap_taps(taps, first);
  return convert(weights.bias ? sums + weights.bias : sums, result);
}

// Maxima and means can be taken one axis after another.
Value pool(weft_op op, Value x, const SlidingAxes& window) {
  const Encoding result = is_half(x.type()) ? WEFT_F32 : x.encoding();
  if (window.count() <= 2) return planar_node({.op = op}, window, {x}, result);
  const Value inner = split_batch(pool(op, merge_axes(x, 0, 2), window.without_first()), x);
  const int64_t rank = rank_of(x);
  const Value pooled = pool(op, merge_axes(inner, 2, rank), {{window.axes[0]}, false, window.ceil_mode});
  return reshape(pooled, concatenate({sizes_of(pooled, 0, 2), sizes_of(inner, 2, rank)}, 0));
}

// The trailing padding that leaves just the windows that count, so that ceil mode has nothing to add.
int64_t exact_padding_after(Value x, const SlidingAxes& window, int64_t index) {
  const SlidingAxis& axis = window.axes[index];
  if (!window.ceil_mode) return axis.after;
  const int64_t input = x.size(index + 1);
  return (axis.outputs(input, true) - 1) * axis.stride + axis.span() - axis.before - input;
}

// The mean over windows of x with its padding made of zeros. With `whole_windows`, so is what ceil mode adds.
Value mean_with_zeros(Value x, SlidingAxes window, bool whole_windows) {
  Integers before(x.rank()), after(x.rank());
  for (int64_t i = 0; i < window.count(); ++i) {
    const int64_t needed = exact_padding_after(x, window, i);
    SlidingAxis& axis = window.axes[i];
    before[i + 1] = axis.before;
    after[i + 1] = whole_windows ? needed : std::min(needed, axis.after);
    axis.before = 0;
    axis.after = needed - after[i + 1];
  }
  window.ceil_mode = false;
  return pool(WEFT_OP_AVERAGE_POOLING_2D, pad(x, before, after), window);
}

}  // namespace

Value convolution(Value x, const Weights& weights, const Sliding& sliding, const Encoding& result) {
  return convolve(x, weights, forward_window(x, sliding, filter_window(weights.filter)), result);
}

Value transposed_convolution(Value x, const Weights& weights, const Sliding& sliding, const Integers& output_size,
                             const Encoding& result) {
  SlidingAxes window = check_sliding(x, sliding, filter_window(weights.filter));
  if (!output_size.empty() && output_size.size() != window.axes.size()) {
    invalid("the output size has ", output_size.size(), " entries, but the window has ", window.count(), " axes");
  }
  for (int64_t i = 0; i < window.count(); ++i) {
    if (output_size.empty() && sliding.padding == Sliding::Padding::kExplicit) break;
    SlidingAxis& axis = window.axes[i];
    int64_t surplus = axis.span() + axis.adjustment - axis.stride;
    if (!output_size.empty()) {
      if (output_size[i] < 0 || output_size[i] > INT32_MAX) invalid("the output size is ", output_size[i]);
      surplus += x.size(i + 1) * axis.stride - output_size[i];
    }
    axis.share_padding(surplus, sliding.padding != Sliding::Padding::kSame);
    axis.adjustment += std::max<int64_t>(-surplus, 0);
  }
  return spread(x, weights, window, result);
}

Value max_pool(Value x, const Sliding& sliding) {
  const SlidingAxes window = forward_window(x, sliding, sliding.size);
  if (x.type() != WEFT_I8 && x.type() != WEFT_U8) return pool(WEFT_OP_MAX_POOLING_2D, x, window);
  const Encoding codes(x.type() == WEFT_I8 ? WEFT_QI8 : WEFT_QU8, {.scale = 1});
  return x.builder().reinterpret(pool(WEFT_OP_MAX_POOLING_2D, x.builder().reinterpret(x, codes), window), x.encoding());
}

Value max_pool_positions(Value x, const Sliding& sliding, bool column_major) {
  Builder& builder = x.builder();
  const SlidingAxes window = forward_window(x, sliding, sliding.size, false);
  const Integers dims = x.dims();
  Integers sides(dims.begin() + 1, dims.end() - 1), order = count_up(0, window.count());
  if (column_major) std::reverse(sides.begin(), sides.end());
  if (column_major) std::reverse(order.begin(), order.end());
  const auto pixels = static_cast<int64_t>(element_count(to_shape(sides)));
  const Value numbers = count_to(builder, pixels);
  Value positions = broadcast(expand_dims(transpose(reshape(numbers, sides), order), {-1}), dims);

  // From the last axis to the first, so that the first of equal maxima in row-major order wins.
  Value best = cast(x, WEFT_F32);
  for (int64_t i = window.count() - 1; i >= 0; --i) {
    const SlidingAxis& axis = window.axes[i];
    const int64_t after = exact_padding_after(x, window, i);
    const Value values = stack(taps_along(pad_axis(best, i + 1, axis.before, after, -INFINITY), i + 1, axis), 0);
    const Value places =
        stack(taps_along(pad_axis(positions, i + 1, axis.before, after, 0, WEFT_PAD_EDGE), i + 1, axis), 0);
    const Value winner = builder.node({.op = WEFT_OP_ARG_MAX, .axes = {1, {0}}, .keep_dims = true}, {values}, WEFT_I32);
    best = reduce(WEFT_OP_REDUCE_MAX, values, {0});
    positions = squeeze(builder.node({.op = WEFT_OP_GATHER_ELEMENTS}, {places, winner}), {0});
  }
  return positions;
}

Value average_pool(Value x, const Sliding& sliding, bool counts_padding, bool whole_windows) {
  const SlidingAxes window = forward_window(x, sliding, sliding.size, !counts_padding);
  if (counts_padding && whole_windows && window.ceil_mode) return mean_with_zeros(x, window, true);
  const bool padded =
      std::ranges::any_of(window.axes, [](const SlidingAxis& axis) { return axis.before || axis.after; });
  return counts_padding && padded ? mean_with_zeros(x, window, false) : pool(WEFT_OP_AVERAGE_POOLING_2D, x, window);
}

Value lp_pool(Value x, const Sliding& sliding, double p) {
  const SlidingAxes window = forward_window(x, sliding, sliding.size, false);
  double cells = 1;
  for (const SlidingAxis& axis : window.axes) cells *= static_cast<double>(axis.size);
  const Value powers = binary(WEFT_OP_POWER, unary(WEFT_OP_ABS, x), p);
  return binary(WEFT_OP_POWER, mean_with_zeros(powers, window, true) * cells, 1 / p);
}

}  // namespace weft::model
