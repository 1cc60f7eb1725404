#include <algorithm>

#include "subgraph/kinds/layout.h"

namespace weft {
namespace {

struct SlicedAxis {
  int64_t first, stride;
  size_t count;
};

SlicedAxis slice_axis(int64_t size, int64_t begin, int64_t end, int64_t stride) {
  // A longer stride picks the same one element.
  stride = stride == 0 ? 1 : std::clamp(stride, -size - 1, size + 1);
  const int64_t shift = stride < 0 ? -1 : 0;
  const auto place = [&](int64_t at) { return std::clamp(at < 0 ? at + size : at, shift, size + shift); };
  const int64_t distance = stride < 0 ? place(begin) - place(end) : place(end) - place(begin);
  return {place(begin), stride, distance > 0 ? divide_up(distance, std::abs(stride)) : 0};
}

// One for each of the input's axes.
Result<std::vector<SlicedAxis>> sliced_axes(const NodeView& node) {
  const Shape& input = node.input(0).shape;
  const weft_slice& slice = node.params.slice;
  weft_list begin_field{slice.count}, end_field{slice.count};
  std::ranges::copy(slice.begin, begin_field.values);
  std::ranges::copy(slice.end, end_field.values);
  WEFT_TRY_LET(begin, node.known_list(1, "begin", begin_field));
  WEFT_TRY_LET(end, node.known_list(2, "end", end_field));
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

}  // namespace

extern const NodeKind kSliceKind = {.inputs = {1, 3},
                                    .takes_halves = true,
                                    .takes_pixel_strides = true,
                                    .check = check_slice,
                                    .infer = infer_slice,
                                    .lower = lower_slice};

}  // namespace weft
