#include "model/recipes/sampling.h"

namespace weft::model {
namespace {

// As in PyTorch and ONNX.
constexpr double kGridCubicParameter = -0.75;

// One of the pixels that each point mixes. Without a weight it is the only one.
struct SampleTap {
  Value pixel, weight;
};

// The cells, as floats, may lie outside the image.
std::vector<SampleTap> taps_around(Value place, Interpolation interpolation) {
  if (interpolation == Interpolation::kNearest) return {{unary(WEFT_OP_ROUND, place), {}}};
  const Value below = unary(WEFT_OP_FLOOR, place), past = place - below;
  if (interpolation == Interpolation::kLinear) return {{below, 1 - past}, {below + 1, past}};
  constexpr double kA = kGridCubicParameter;
  return {{below - 1, far_cubic_weight(past + 1, kA)},
          {below, near_cubic_weight(past, kA)},
          {below + 1, near_cubic_weight(1 - past, kA)},
          {below + 2, far_cubic_weight(2 - past, kA)}};
}

// The index that a cell reads, in an axis that for Border::kZeros has gained a zero at each end.
Value index_of_cell(Value cell, int64_t size, Border border) {
  const auto last = static_cast<double>(size - 1);
  if (border == Border::kMirrorAtCentres || border == Border::kMirrorAtEdges) {
    const double overhang = border == Border::kMirrorAtEdges ? 0.5 : 0, length = last + 2 * overhang;
    if (length > 0) {
      cell = last + overhang - unary(WEFT_OP_ABS, binary(WEFT_OP_FLOOR_MODULO, cell + overhang, 2 * length) - length);
    }
  }
  if (border == Border::kZeros) cell = cell + 1;
  return minimum(maximum(cast(cell, WEFT_I32), 0), border == Border::kZeros ? last + 2 : last);
}

}  // namespace

Value sample(Value image, const Values& places, Interpolation interpolation, Border border) {
  const auto axes = static_cast<int64_t>(places.size());
  if (image.rank() != places.size() + 2 || axes == 0) {
    invalid("points of ", axes, " coordinates do not fit an image of rank ", image.rank());
  }
  if (axes > 3) refuse("it samples more than 3 axes");
  const int64_t margin = border == Border::kZeros ? 1 : 0;
  Integers margins(image.rank(), margin);
  margins.front() = margins.back() = 0;

  std::vector<SampleTap> taps{{}};
  for (int64_t axis = 0; axis < axes; ++axis) {
    const int64_t size = image.size(axis + 1);
    std::vector<SampleTap> more;
    for (const auto& [cell, weight] : taps_around(places[axis], interpolation)) {
      const Value index = index_of_cell(cell, size, border);
      for (const SampleTap& outer : taps) {
        more.push_back({outer.pixel ? outer.pixel * static_cast<double>(size + 2 * margin) + index : index,
                        outer.weight ? outer.weight * weight : weight});
      }
    }
    taps = std::move(more);
  }

  const Value pixels = merge_axes(pad(image, margins, margins), 1, axes + 1);
  Value sum;
  for (const auto& [pixel, weight] : taps) {
    const Value found = image.builder().node({.op = WEFT_OP_GATHER, .axis = 1, .batch_dims = 1}, {pixels, pixel});
    const Value term = weight ? found * expand_dims(weight, {-1}) : found;
    sum = sum ? sum + term : term;
  }
  return sum;
}

Value steps_from(Builder& builder, double first, double step, int64_t count) {
  return cast(count_to(builder, count), WEFT_F32) * step + first;
}

}  // namespace weft::model
