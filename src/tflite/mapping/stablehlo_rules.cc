// The StableHLO operators that LiteRT runs beside its own, as models from JAX have them. They are very general and
// seldom hot, so each is written as arithmetic on positions and one gather or scatter.
#include "tflite/mapping/rules.h"

namespace weft::tflite {
namespace {

const std::vector<Integers>& option_lists(const Site& site, size_t count) {
  const std::vector<Integers>& lists = site.options().lists;
  const auto is_modest = [](int64_t number) { return number > INT32_MIN && number <= INT32_MAX; };
  const auto is_sound = [&](const Integers& list) {
    return list.size() <= size_t{2} * WEFT_MAX_RANK && std::ranges::all_of(list, is_modest);
  };
  if (lists.size() != count || !std::ranges::all_of(lists, is_sound)) refuse("its options are missing or out of range");
  return lists;
}

// A negative margin crops.
Value pad_axis(Value x, Value value, size_t axis, int64_t before, int64_t after) {
  if (before == 0 && after == 0) return x;
  Integers margins(2 * x.rank());
  margins[axis] = before;
  margins[x.rank() + axis] = after;
  return x.builder().node({.op = WEFT_OP_PAD}, {x, convert(value, x.encoding()), x.builder().integers(margins)});
}

// Puts `gaps` cells of a value between neighbours, and then adds margins, or crops where they are negative.
Value spread_out(Value x, Value value, const Integers& gaps, const Integers& before, const Integers& after) {
  const size_t rank = x.rank();
  if (gaps.size() != rank || before.size() != rank || after.size() != rank) invalid("its lists do not fit rank ", rank);
  for (size_t i = 0; i < rank; ++i) {
    const auto axis = static_cast<int64_t>(i);
    if (gaps[i] < 0) invalid("a gap is negative");
    if (gaps[i] > 0) {
      const Value spaced = pad_axis(expand_dims(x, {axis + 1}), value, i + 1, 0, gaps[i]);
      x = slice(merge_axes(spaced, axis, axis + 2), axis, 0, -gaps[i]);
    }
    x = pad_axis(x, value, i, std::max<int64_t>(before[i], 0), std::max<int64_t>(after[i], 0));
    x = pad_axis(x, value, i, std::min<int64_t>(before[i], 0), std::min<int64_t>(after[i], 0));
  }
  return x;
}

Integers gaps_of(Integers dilations) {
  for (int64_t& dilation : dilations) --dilation;
  return dilations;
}

void map_dilate(Site& site) {
  const Integers gaps = gaps_of(site.integers(1, "dilations"));
  const Integers none(gaps.size());
  site.set_output(0, spread_out(site.input(0), site.input(2), gaps, none, none));
}

void map_stablehlo_pad(Site& site) {
  const std::vector<Integers>& lists = option_lists(site, 3);
  site.set_output(0, spread_out(site.input(0), site.input(1), lists[2], lists[0], lists[1]));
}

// What the subgraph of a scatter or a reduction does with its two arguments.
weft_combine combination(const Site& site) {
  const Graph& body = site.called_graph();
  const bool has_two = body.inputs.size() == 2 && body.outputs.size() == 1;
  if (has_two && body.operators.empty() && body.outputs[0] == body.inputs[1]) return WEFT_COMBINE_REPLACE;
  if (has_two && body.operators.size() == 1 && body.operators[0].outputs == body.outputs &&
      std::ranges::is_permutation(body.operators[0].inputs, body.inputs) &&
      body.operators[0].options.activation == Activation::NONE) {
    switch (body.operators[0].code) {
      case Builtin::ADD:
      case Builtin::STABLEHLO_ADD: return WEFT_COMBINE_ADD;
      case Builtin::MUL:
      case Builtin::STABLEHLO_MULTIPLY: return WEFT_COMBINE_MULTIPLY;
      case Builtin::MINIMUM:
      case Builtin::STABLEHLO_MINIMUM: return WEFT_COMBINE_MINIMUM;
      case Builtin::MAXIMUM:
      case Builtin::STABLEHLO_MAXIMUM: return WEFT_COMBINE_MAXIMUM;
      default: break;
    }
  }
  refuse("its subgraph is not one sum, product, minimum or maximum");
}

// Each of the four combinations can go through the axes one at a time.
void map_reduce_window(Site& site) {
  constexpr weft_op kReductions[] = {WEFT_OP_REDUCE_SUM, WEFT_OP_REDUCE_PRODUCT, WEFT_OP_REDUCE_MIN,
                                     WEFT_OP_REDUCE_MAX};
  constexpr weft_op kPairwise[] = {WEFT_OP_ADD, WEFT_OP_MULTIPLY, WEFT_OP_MINIMUM, WEFT_OP_MAXIMUM};
  const weft_combine combine = combination(site);
  if (combine == WEFT_COMBINE_REPLACE) refuse("its subgraph combines nothing");
  const std::vector<Integers>& lists = option_lists(site, 5);
  const size_t rank = site.input(0).rank();
  // A list that is left out means ones, or no margins.
  const auto entry = [&](size_t list, size_t i, int64_t usual) {
    return i < lists[list].size() ? lists[list][i] : usual;
  };
  Integers gaps;
  Integers before;
  Integers after;
  for (size_t i = 0; i < rank; ++i) {
    gaps.push_back(entry(2, i, 1) - 1);
    before.push_back(entry(4, 2 * i, 0));
    after.push_back(entry(4, 2 * i + 1, 0));
  }
  const Value start = reshape(site.input(1), Integers{});
  Value x = spread_out(site.input(0), start, gaps, before, after);
  for (size_t i = 0; i < rank; ++i) {
    const auto axis = static_cast<int64_t>(i);
    const int64_t size = positive(entry(0, i, 1), "window's size");
    const int64_t stride = positive(entry(1, i, 1), "stride");
    const int64_t dilation = positive(entry(3, i, 1), "dilation");
    if (size == 1 && stride == 1) continue;
    const int64_t slack = x.size(axis) - (size - 1) * dilation - 1;
    const Value origins = count_to(site.builder(), slack < 0 ? 0 : slack / stride + 1) * static_cast<double>(stride);
    const Value cells = expand_dims(origins, {1}) + count_to(site.builder(), size) * static_cast<double>(dilation);
    x = reduce(kReductions[combine - WEFT_COMBINE_ADD], gather(x, cells, axis), {axis + 1});
  }
  site.set_output(0, model::binary(kPairwise[combine - WEFT_COMBINE_ADD], x, start));
}

// The windows of a gather or a scatter. Its result, or its updates, mix the windows' axes with those that count them.
class Windows {
 public:
  Windows(Value x, Value indices, const std::vector<Integers>& lists)
      : x_(x), window_axes_(lists[0]), collapsed_axes_(lists[1]), indexed_axes_(lists[2]) {
    const int64_t index_axis = lists[3][0];
    indices = cast(indices, WEFT_I64);
    starts_ = index_axis == rank_of(indices) ? expand_dims(indices, {-1}) : move_axis(indices, index_axis, -1);
    if (starts_.size(-1) != std::ssize(indexed_axes_) || window_axes_.size() + collapsed_axes_.size() != x.rank()) {
      invalid("its lists of axes do not fit its operands");
    }
  }

  bool is_collapsed(int64_t axis) const { return std::ranges::count(collapsed_axes_, axis) != 0; }

  // Each cell's position in the flattened x, as [windows..., cells of a window...]. With `clamped`, a window that
  // sticks out is moved inside. Otherwise a cell that does has the position after the last.
  Value positions(const Integers& sizes, bool clamped) const {
    Builder& builder = x_.builder();
    const auto cell_axes = std::ssize(window_axes_);
    Value position = broadcast(builder.scalar(0, WEFT_I64), sizes_of(starts_, 0, rank_of(starts_) - 1));
    position = with_more_axes(position, cell_axes);
    Value inside = builder.scalar(1, WEFT_BOOL);
    int64_t later_axes = cell_axes;
    for (int64_t axis = 0; axis < std::ssize(sizes); ++axis) {
      const auto length = static_cast<double>(x_.size(axis));
      Value coordinate = with_more_axes(start_on(axis), cell_axes);
      if (clamped) coordinate = maximum(minimum(coordinate, length - static_cast<double>(sizes[axis])), 0.0);
      if (!is_collapsed(axis)) coordinate = coordinate + with_more_axes(count_to(builder, sizes[axis]), --later_axes);
      inside = logical_and(inside, logical_and(greater_equal(coordinate, 0.0), less(coordinate, length)));
      position = position * length + coordinate;
    }
    return clamped ? position : select(inside, position, static_cast<double>(x_.elements()));
  }

  // Rearranges those positions as the operator's own tensor has them.
  Value interleave(Value positions) const {
    const int64_t rank = rank_of(positions);
    Integers order;
    int64_t next_count = 0;
    int64_t next_cell = rank - std::ssize(window_axes_);
    for (int64_t axis = 0; axis < rank; ++axis) {
      order.push_back(std::ranges::count(window_axes_, axis) != 0 ? next_cell++ : next_count++);
    }
    return transpose(positions, order);
  }

 private:
  static Value with_more_axes(Value x, int64_t count) {
    const int64_t rank = rank_of(x);
    return count <= 0 ? x : expand_dims(x, count_up(rank, rank + count));
  }

  Value start_on(int64_t axis) const {
    const int64_t entry = std::ranges::find(indexed_axes_, axis) - indexed_axes_.begin();
    if (entry == std::ssize(indexed_axes_)) return x_.builder().scalar(0, WEFT_I64);
    return part_of_last_axis(starts_, entry);
  }

  Value x_;
  Value starts_;  // [windows..., one entry for each indexed axis]
  Integers window_axes_, collapsed_axes_, indexed_axes_;
};

void map_stablehlo_gather(Site& site) {
  const std::vector<Integers>& lists = option_lists(site, 5);
  const Value x = site.input(0);
  const Integers& sizes = lists[4];
  const auto fits = [](int64_t size, int64_t length) { return size >= 0 && size <= length; };
  if (!std::ranges::equal(sizes, x.dims(), fits)) invalid("its windows do not fit its input");
  const Windows windows(x, site.indices(1), lists);
  site.set_output(0, gather(reshape(x, Integers{-1}), windows.interleave(windows.positions(sizes, true))));
}

// Updates that fall outside go to one more element, which is then dropped.
void map_stablehlo_scatter(Site& site) {
  const std::vector<Integers>& lists = option_lists(site, 4);
  const Value x = site.input(0);
  const Value updates = site.input(2);
  const Windows windows(x, site.indices(1), lists);
  Integers sizes;
  auto window_axis = lists[0].begin();
  for (int64_t axis = 0; axis < rank_of(x); ++axis) {
    const bool collapsed = windows.is_collapsed(axis) || window_axis == lists[0].end();
    sizes.push_back(collapsed ? 1 : updates.size(*window_axis++));
  }
  const Value targets = expand_dims(windows.interleave(windows.positions(sizes, false)), {-1});
  const Values operands = {pad(reshape(x, Integers{-1}), {0}, {1}), targets, updates};
  const Value written = site.builder().node({.op = WEFT_OP_SCATTER_ND, .combine = combination(site)}, operands);
  site.set_output(0, reshape(slice(written, 0, 0, -1), x.dims()));
}

// On bools, it is the logical operation.
void map_and(Site& site) {
  site.finish({.op = site.input(0).type() == WEFT_BOOL ? WEFT_OP_LOGICAL_AND : WEFT_OP_BITWISE_AND}, site.inputs());
}

constexpr Rule kStablehloRules[] = {
    {Builtin::STABLEHLO_ADD, 1, map_directly, WEFT_OP_ADD},
    {Builtin::STABLEHLO_MULTIPLY, 1, map_directly, WEFT_OP_MULTIPLY},
    {Builtin::STABLEHLO_MINIMUM, 1, map_directly, WEFT_OP_MINIMUM},
    {Builtin::STABLEHLO_MAXIMUM, 1, map_directly, WEFT_OP_MAXIMUM},
    {Builtin::STABLEHLO_SHIFT_LEFT, 1, map_directly, WEFT_OP_SHIFT_LEFT},
    {Builtin::STABLEHLO_AND, 1, map_and},
    {Builtin::DILATE, 1, map_dilate},
    {Builtin::STABLEHLO_PAD, 1, map_stablehlo_pad},
    {Builtin::STABLEHLO_REDUCE_WINDOW, 1, map_reduce_window},
    {Builtin::STABLEHLO_GATHER, 1, map_stablehlo_gather},
    {Builtin::STABLEHLO_SCATTER, 1, map_stablehlo_scatter},
};

}  // namespace

std::span<const Rule> stablehlo_rules() { return kStablehloRules; }

}  // namespace weft::tflite
