// Slicing, as in Python.
#include "subgraph/kinds/slice.h"

#include <algorithm>

#include "subgraph/kinds/layout.h"

namespace weft {
namespace {

SlicedAxis slice_axis(int64_t size, int64_t begin, int64_t end, int64_t stride) {
  // A longer stride picks the same one element.
  stride = stride == 0 ? 1 : std::clamp(stride, -size - 1, size + 1);
  const int64_t shift = stride < 0 ? -1 : 0;
  const auto place = [&](int64_t at) { return std::clamp(at < 0 ? at + size : at, shift, size + shift); };
  const int64_t distance = stride < 0 ? place(begin) - place(end) : place(end) - place(begin);
  return {place(begin), stride, distance > 0 ? divide_up(distance, std::abs(stride)) : 0};
}

// The beginnings or the ends, from an input or else from the parameters.
Result<weft_list> known_limits(const NodeView& node, size_t input, const char* what, std::span<const int64_t> field) {
  weft_list given{node.params.slice.count};
  std::ranges::copy(field, given.values);
  return node.known_list(input, what, given);
}

Status check_slice(const NodeView& node) {
  WEFT_TRY(check_index_input(node, 1, "begin"));
  WEFT_TRY(check_index_input(node, 2, "end"));
  return check_moved(node);
}

Status infer_slice(const NodeView& node, std::span<Shape> outputs) {
  WEFT_TRY_LET(axes, sliced_axes(node));
  outputs[0] = {};
  for (const SlicedAxis& axis : axes) outputs[0].push_back(axis.count);
  return {};
}

void lower_slice(const NodeView& node, Lowering& lowering) {
  const Value &input = node.input(0), &output = node.output();
  const std::vector<SlicedAxis> axes = *sliced_axes(node);
  Rearrangement plan(output);
  Move& move = plan.moves.emplace_back(Move::between(input, output, output.shape));
  bool keeps_pixels = output.shape.pixels() == input.shape.pixels();
  for (size_t a = 0; a < axes.size(); ++a) {
    move.from += axes[a].first * move.axes[a].from;
    move.axes[a].from *= axes[a].stride;
    keeps_pixels &= axes[a].first == 0 || a + 1 == axes.size();
  }
  if (keeps_pixels) plan.reads = same_pixels;
  lower_rearrangement(std::move(plan), node, lowering);
}

bool permute_slice(const NodeView& node, TransposeMove& move) {
  for (size_t i = 1; i < node.input_count(); ++i) {
    if (node.has_input(i) && !node.input(i).constant && !move.shapes_are_final) return false;
  }
  const weft_list begin = *known_limits(node, 1, "begin", node.params.slice.begin);
  const weft_list end = *known_limits(node, 2, "end", node.params.slice.end);
  weft_slice& slice = move.params.slice = {.count = move.order.rank()};
  for (size_t axis = 0; axis < slice.count; ++axis) {
    const size_t source = move.order[axis];
    const bool is_sliced = axis < begin.count;
    slice.begin[source] = is_sliced ? begin.values[axis] : 0;
    slice.end[source] = is_sliced ? end.values[axis] : INT64_MAX;
    slice.stride[source] = is_sliced ? node.params.slice.stride[axis] : 1;
  }
  move.kept_inputs = 1;
  move.costs_nothing = true;
  return true;
}

}  // namespace

Result<std::vector<SlicedAxis>> sliced_axes(const NodeView& node) {
  const Shape& input = node.input(0).shape;
  const weft_slice& slice = node.params.slice;
  WEFT_TRY_LET(begin, known_limits(node, 1, "begin", slice.begin));
  WEFT_TRY_LET(end, known_limits(node, 2, "end", slice.end));
  if (begin.count != end.count) return invalid("begin has ", begin.count, " entries, but end has ", end.count);
  if (begin.count > input.rank) return invalid(begin.count, " axes are sliced, but the input has shape ", input);
  std::vector<SlicedAxis> axes(input.rank);
  for (size_t a = 0; a < input.rank; ++a) {
    axes[a] = a < begin.count
                  ? slice_axis(static_cast<int64_t>(input[a]), begin.values[a], end.values[a], slice.stride[a])
                  : SlicedAxis{0, 1, input[a]};
  }
  return axes;
}

extern const NodeKind kSliceKind = {.inputs = {1, 3},
                                    .takes_halves = true,
                                    .takes_pixel_strides = true,
                                    .check = check_slice,
                                    .infer = infer_slice,
                                    .lower = lower_slice,
                                    .permute = permute_slice};

}  // namespace weft
