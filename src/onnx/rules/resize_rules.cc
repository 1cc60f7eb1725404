// Resize and Upsample. The core's nodes take the usual cases; the others gather and weigh cells, one axis after
// another.
#include <cmath>
#include <utility>

#include "model/recipes/sampling.h"
#include "onnx/rules/rules.h"

namespace weft::onnx {
namespace {

// Of the tables for one axis, in entries.
constexpr double kLargestResizeTable = 1 << 26;
// Each tap takes three nodes. More go through one gather and a sum.
constexpr int64_t kMostSeparateTaps = 4;

enum class Mapping {
  kHalfPixel,
  kHalfPixelSymmetric,
  kPytorchHalfPixel,
  kAlignCorners,
  kAsymmetric,
  kCrop,
  kTfHalfPixel
};
enum class Rounding { kHalfDown, kHalfUp, kDown, kUp, kDownUnlessShrinking };
enum class Aspect { kStretch, kNotLarger, kNotSmaller };

struct ResizeMethod {
  Interpolation interpolation;
  // Before opset 11 there is no choice.
  Mapping mapping = Mapping::kAsymmetric;
  Rounding rounding = Rounding::kDownUnlessShrinking;
  bool antialias = false, excludes_outside = false;
  float cubic_parameter = 0, outside_value = 0;
};

struct ResizedAxis {
  int64_t index;
  double scale = 1;
  int64_t input = -1, output = -1;  // Negative until they have been looked at.
  double crop_begin = 0, crop_end = 1;

  bool has_whole_scale() const { return scale >= 1 && scale <= INT32_MAX && scale == std::floor(scale); }
};
using ResizedAxes = std::vector<ResizedAxis>;

ResizeMethod resize_method(const Operation& op, bool modern) {
  ResizeMethod method{op.choice<Interpolation>("mode", {{"nearest", Interpolation::kNearest},
                                                        {"linear", Interpolation::kLinear},
                                                        {"bilinear", Interpolation::kLinear},
                                                        {"cubic", Interpolation::kCubic}})};
  if (!modern) return method;
  method.mapping =
      op.choice<Mapping>("coordinate_transformation_mode", {{"half_pixel", Mapping::kHalfPixel},
                                                            {"half_pixel_symmetric", Mapping::kHalfPixelSymmetric},
                                                            {"pytorch_half_pixel", Mapping::kPytorchHalfPixel},
                                                            {"align_corners", Mapping::kAlignCorners},
                                                            {"asymmetric", Mapping::kAsymmetric},
                                                            {"tf_crop_and_resize", Mapping::kCrop},
                                                            {"tf_half_pixel_for_nn", Mapping::kTfHalfPixel}});
  method.rounding = op.choice<Rounding>("nearest_mode", {{"round_prefer_floor", Rounding::kHalfDown},
                                                         {"round_prefer_ceil", Rounding::kHalfUp},
                                                         {"floor", Rounding::kDown},
                                                         {"ceil", Rounding::kUp}});
  method.antialias = op.flag("antialias");
  method.excludes_outside = op.flag("exclude_outside");
  method.cubic_parameter = op.real("cubic_coeff_a", -0.75F);
  method.outside_value = op.real("extrapolation_value", 0);
  return method;
}

int64_t resized_length(double length) {
  if (!(length >= 0 && length <= INT32_MAX)) invalid("a side of the output would be ", length);
  return static_cast<int64_t>(length);
}

void look_at_sizes(Value x, ResizedAxis& axis) {
  axis.input = x.size(axis.index);
  // In fp32, so that 3 cells at a scale of 1 / 3 give one.
  if (axis.output < 0) axis.output = resized_length(static_cast<float>(static_cast<double>(axis.input) * axis.scale));
  if (axis.input == 0 && axis.output != 0) invalid("the input has no cell to sample");
}

void apply_sizes(const Operation& op, const Integers& sizes, ResizedAxes& axes) {
  const auto aspect = op.choice<Aspect>(
      "keep_aspect_ratio_policy",
      {{"stretch", Aspect::kStretch}, {"not_larger", Aspect::kNotLarger}, {"not_smaller", Aspect::kNotSmaller}});
  if (sizes.size() != axes.size()) invalid("it has ", sizes.size(), " sizes for ", axes.size(), " axes");
  for (size_t i = 0; i < axes.size(); ++i) {
    axes[i].output = resized_length(static_cast<double>(sizes[i]));
    look_at_sizes(op.input(0), axes[i]);
    if (axes[i].input != 0) axes[i].scale = static_cast<double>(axes[i].output) / static_cast<double>(axes[i].input);
  }
  if (aspect == Aspect::kStretch || axes.empty()) return;
  const auto [least, most] = std::ranges::minmax(axes, {}, &ResizedAxis::scale);
  for (ResizedAxis& axis : axes) {
    axis.scale = aspect == Aspect::kNotLarger ? least.scale : most.scale;
    axis.output = resized_length(std::round(axis.scale * static_cast<double>(axis.input)));
  }
}

void apply_scales(const std::vector<float>& scales, ResizedAxes& axes) {
  if (scales.size() != axes.size()) invalid("it has ", scales.size(), " scales for ", axes.size(), " axes");
  for (size_t i = 0; i < axes.size(); ++i) {
    if (!std::isfinite(scales[i]) || scales[i] <= 0) invalid("a scale is ", scales[i]);
    axes[i].scale = scales[i];
  }
}

// Those that change, in rising order.
ResizedAxes resized_axes(const Operation& op, const ResizeMethod& method, bool modern) {
  const Value x = op.input(0);
  ResizedAxes axes;
  unsigned seen = 0;
  for (const int64_t axis : op.has("axes") ? op.integers("axes") : count_up(0, rank_of(x))) {
    if (std::exchange(seen, seen | 1U << x.axis(axis)) >> x.axis(axis) & 1) invalid("axis ", axis, " is named twice");
    axes.push_back({static_cast<int64_t>(x.axis(axis))});
  }
  if (op.has_input(3) && op.input(3).elements() != 0) {
    apply_sizes(op, op.input(3).integers(), axes);
  } else {
    apply_scales(op.has("scales") ? op.reals("scales") : op.input(modern ? 2 : 1).reals(), axes);
  }
  if (method.mapping == Mapping::kCrop && op.has_input(1)) {
    const std::vector<float> region = op.input(1).reals();
    if (region.size() != 2 * axes.size()) {
      invalid("its region has ", region.size(), " entries for ", axes.size(), " axes");
    }
    for (size_t i = 0; i < axes.size(); ++i) {
      axes[i].crop_begin = region[i];
      axes[i].crop_end = region[axes.size() + i];
      if (!std::isfinite(axes[i].crop_begin + axes[i].crop_end)) invalid("its region is not finite");
    }
  }
  std::erase_if(axes,
                [](const ResizedAxis& axis) { return axis.scale == 1 && axis.crop_begin == 0 && axis.crop_end == 1; });
  std::ranges::sort(axes, {}, &ResizedAxis::index);
  return axes;
}

// Where an output cell samples the input.
template <class Real>
Real source_of(const ResizedAxis& axis, Mapping mapping, int64_t output_cell) {
  const Real cell = output_cell, scale = axis.scale, input = axis.input, output = axis.output, half = 0.5;
  const Real centred = (cell + half) / scale - half;
  const Real begin = axis.crop_begin, end = axis.crop_end;
  switch (mapping) {
    case Mapping::kHalfPixel: return centred;
    case Mapping::kHalfPixelSymmetric: return input / 2 * (1 - output / (scale * input)) + centred;
    case Mapping::kPytorchHalfPixel: return axis.output > 1 ? centred : 0;
    case Mapping::kAlignCorners: return axis.output > 1 ? cell * (input - 1) / (output - 1) : 0;
    case Mapping::kAsymmetric: return cell / scale;
    case Mapping::kTfHalfPixel: return (cell + half) / scale;
    default: break;
  }
  if (axis.output == 1) return (begin + end) / 2 * (input - 1);
  return begin * (input - 1) + cell * (end - begin) * (input - 1) / (output - 1);
}

// How the core's node would sample this axis just as the file does, if it can.
std::optional<weft_sampling> core_sampling(const ResizeMethod& method, const ResizedAxis& axis) {
  const bool centred = method.mapping == Mapping::kHalfPixel || method.mapping == Mapping::kHalfPixelSymmetric ||
                       (method.mapping == Mapping::kPytorchHalfPixel && axis.output != 1);
  if (method.interpolation == Interpolation::kNearest) {
    const bool rounds = method.rounding == Rounding::kHalfDown || method.rounding == Rounding::kHalfUp;
    const bool floors = !rounds && method.rounding != Rounding::kUp;
    const bool repeats_cells =
        axis.has_whole_scale() && (centred ? rounds : floors && method.mapping == Mapping::kAsymmetric);
    return repeats_cells ? std::optional(WEFT_SAMPLING_HALF_PIXEL) : std::nullopt;
  }
  if (method.interpolation == Interpolation::kCubic || (method.antialias && axis.scale < 1)) return {};
  if (method.mapping == Mapping::kAlignCorners) return WEFT_SAMPLING_ALIGN_CORNERS;
  constexpr double kScaleRounding = 1e-7;
  const auto output = static_cast<double>(axis.output);
  const bool true_scale = axis.has_whole_scale() ||
                          std::abs(axis.scale * static_cast<double>(axis.input) - output) <= kScaleRounding * output;
  if (!true_scale || (!centred && method.mapping != Mapping::kAsymmetric)) return {};
  return centred ? WEFT_SAMPLING_HALF_PIXEL : WEFT_SAMPLING_PLAIN;
}

// For axes 1 and 2 of an image, or axis 1 of a signal. A whole scale pins nothing.
Value resize_in_core(Value x, const ResizedAxes& axes, Interpolation interpolation, weft_sampling sampling) {
  Builder& builder = x.builder();
  const bool signal = x.rank() == 3;
  const Value image = signal ? expand_dims(x, {1}) : x;
  Values sides{size_of(image, 1), size_of(image, 2)};
  for (const ResizedAxis& axis : axes) {
    Value& side = sides[signal ? 1 : axis.index - 1];
    side = axis.output < 0 ? side * axis.scale : builder.integers({axis.output});
  }
  const weft_op op = interpolation == Interpolation::kNearest ? WEFT_OP_RESIZE_NEAREST_2D : WEFT_OP_RESIZE_BILINEAR_2D;
  const Value resized = builder.node({.op = op, .resize = {.sampling = sampling}}, {image, concatenate(sides, 0)});
  return signal ? squeeze(resized, {1}) : resized;
}

int64_t cell_inside(double cell, const ResizedAxis& axis) {
  return static_cast<int64_t>(std::clamp(cell, 0.0, static_cast<double>(axis.input - 1)));
}

// Positions are found in fp32, as in ONNX Runtime and PyTorch.
Value pick_nearest(Value x, const ResizedAxis& axis, const ResizeMethod& method) {
  Integers cells(axis.output);
  for (int64_t i = 0; i < axis.output; ++i) {
    const double place = source_of<float>(axis, method.mapping, i);
    const bool up =
        method.rounding == Rounding::kUp || (method.rounding == Rounding::kDownUnlessShrinking && axis.scale < 1);
    double cell = up ? std::ceil(place) : std::floor(place);
    if (method.rounding == Rounding::kHalfDown) cell = std::ceil(place - 0.5);
    if (method.rounding == Rounding::kHalfUp) cell = std::floor(place + 0.5);
    cells[i] = std::isnan(cell) ? 0 : cell_inside(cell, axis);
  }
  return gather(x, x.builder().integers(cells, WEFT_I32), axis.index);
}

double tap_weight(double distance, const ResizeMethod& method) {
  if (method.interpolation == Interpolation::kLinear) return std::max(1 - distance, 0.0);
  if (distance >= 2) return 0;
  return distance <= 1 ? near_cubic_weight(distance, method.cubic_parameter)
                       : far_cubic_weight(distance, method.cubic_parameter);
}

// A table [..., cells] with axes of 1 added, so that its last one meets the resized axis.
Value on_resized_axis(Value table, Value x, const ResizedAxis& axis) {
  const int64_t first = rank_of(table);
  return expand_dims(table, count_up(first, first + rank_of(x) - 1 - axis.index));
}

Value weigh_cells(Value x, const ResizedAxis& axis, const ResizeMethod& method) {
  const double narrowing = method.antialias ? std::min(axis.scale, 1.0) : 1;
  const double reach = std::ceil((method.interpolation == Interpolation::kCubic ? 2 : 1) / narrowing);
  if (2 * reach * static_cast<double>(axis.output) > kLargestResizeTable) refuse("its filter is too wide");
  const auto taps = static_cast<int64_t>(2 * reach);
  std::vector<int32_t> cells(taps * axis.output);
  std::vector<float> weights(cells.size());
  for (int64_t i = 0; i < axis.output; ++i) {
    const auto place = source_of<double>(axis, method.mapping, i);
    double total = 0;
    for (int64_t tap = 0; tap < taps; ++tap) {
      const double cell = std::floor(place) - reach + 1 + static_cast<double>(tap);
      const int64_t inside = cell_inside(cell, axis);
      const bool excluded = method.excludes_outside && static_cast<double>(inside) != cell;
      cells[tap * axis.output + i] = static_cast<int32_t>(inside);
      const float weight = excluded ? 0 : static_cast<float>(tap_weight(std::abs(cell - place) * narrowing, method));
      weights[tap * axis.output + i] = weight;
      total += weight;
    }
    for (int64_t tap = 0; tap < taps && total != 0; ++tap) weights[tap * axis.output + i] /= static_cast<float>(total);
  }

  const weft_shape shape = to_shape({taps, axis.output});
  const Value all_cells = x.builder().constant(WEFT_I32, shape, cells),
              all_weights = x.builder().constant(WEFT_F32, shape, weights);
  if (taps > kMostSeparateTaps) {
    return reduce(WEFT_OP_REDUCE_SUM, gather(x, all_cells, axis.index) * on_resized_axis(all_weights, x, axis),
                  {axis.index});
  }
  Value sum;
  for (int64_t tap = 0; tap < taps; ++tap) {
    const auto row = [&](Value table) { return squeeze(slice(table, 0, tap, tap + 1), {0}); };
    const Value term = gather(x, row(all_cells), axis.index) * on_resized_axis(row(all_weights), x, axis);
    sum = sum ? sum + term : term;
  }
  return sum;
}

Value blank_outside(Value y, const ResizedAxis& axis, const ResizeMethod& method) {
  std::vector<uint8_t> outside(axis.output);
  for (int64_t i = 0; i < axis.output; ++i) {
    const auto place = source_of<double>(axis, method.mapping, i);
    outside[i] = place < 0 || place > static_cast<double>(axis.input - 1);
  }
  return select(on_resized_axis(y.builder().constant(WEFT_BOOL, {1, {outside.size()}}, outside), y, axis),
                method.outside_value, y);
}

Value resize_axes(Value x, ResizedAxes axes, const ResizeMethod& method) {
  for (ResizedAxis& axis : axes) {
    if (!axis.has_whole_scale()) look_at_sizes(x, axis);
  }
  const std::optional<weft_sampling> sampling = core_sampling(method, axes.front());
  const bool planar = (x.rank() == 3 || x.rank() == 4) && axes.front().index > 0 && axes.back().index + 1 < rank_of(x);
  if (planar && sampling && core_sampling(method, axes.back()) == sampling) {
    return resize_in_core(x, axes, method.interpolation, *sampling);
  }

  for (ResizedAxis& axis : axes) {
    look_at_sizes(x, axis);
    if (static_cast<double>(axis.output) > kLargestResizeTable) refuse("a side of the output is too long");
    if (axis.output == 0) {
      x = slice(x, axis.index, 0, 0);
    } else {
      x = method.interpolation == Interpolation::kNearest ? pick_nearest(x, axis, method)
                                                          : weigh_cells(x, axis, method);
    }
  }
  for (const ResizedAxis& axis : axes) {
    if (method.mapping == Mapping::kCrop) x = blank_outside(x, axis, method);
  }
  return x;
}

void translate_resize(const Operation& op) {
  const bool modern = op.node().op_type == "Resize" && op.version() >= 11;
  const ResizeMethod method = resize_method(op, modern);
  ResizedAxes axes = resized_axes(op, method, modern);
  const Value x = op.input(0);
  if (axes.empty()) return op.finish(x);

  const bool rounds_back = method.interpolation != Interpolation::kNearest && !is_float(x.type());
  const bool channels_first = axes.front().index >= 2;
  Value y = rounds_back ? cast(x, WEFT_F32) : x;
  if (channels_first) {
    y = move_axis(y, 1, -1);
    for (ResizedAxis& axis : axes) --axis.index;
  }
  y = resize_axes(y, axes, method);
  if (channels_first) y = move_axis(y, -1, 1);
  op.finish(rounds_back ? convert(y, x.encoding()) : y);
}

constexpr Rule kResizeRules[] = {
    {"Resize", translate_resize,
     "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside extrapolation_value "
     "keep_aspect_ratio_policy mode nearest_mode"},
    {"Upsample", translate_resize, "mode scales"},
};

}  // namespace

std::span<const Rule> resize_rules() { return kResizeRules; }

}  // namespace weft::onnx
