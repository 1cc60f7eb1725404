// Operators that sample an image at computed places, that work on boxes, or that mix neighbouring channels or patches.
#include "model/recipes/regions.h"
#include "model/recipes/sampling.h"
#include "model/recipes/windows.h"
#include "onnx/rules/helpers.h"
#include "onnx/rules/rules.h"

namespace weft::onnx {
namespace {

// The grid's coordinates run from -1 to 1, and come last axis first.
void translate_grid_sample(const Operation& op) {
  const auto interpolation = op.choice<Interpolation>("mode", {{"linear", Interpolation::kLinear},
                                                               {"bilinear", Interpolation::kLinear},
                                                               {"nearest", Interpolation::kNearest},
                                                               {"cubic", Interpolation::kCubic},
                                                               {"bicubic", Interpolation::kCubic}});
  const bool corners = op.flag("align_corners");
  const auto border =
      op.choice<Border>("padding_mode", {{"zeros", Border::kZeros},
                                         {"border", Border::kEdge},
                                         {"reflection", corners ? Border::kMirrorAtCentres : Border::kMirrorAtEdges}});
  const Value x = op.input(0), grid = op.input(1);
  const int64_t axes = rank_of(x) - 2;
  if (grid.rank() != x.rank() || grid.size(-1) != axes) invalid("the grid does not fit an input of rank ", x.rank());
  const Value points = merge_axes(grid, 1, axes + 1);
  Values places;
  for (int64_t axis = 0; axis < axes; ++axis) {
    const Value from_start = part_of_last_axis(points, axes - 1 - axis) + 1;
    const auto size = static_cast<double>(x.size(axis + 2));
    places.push_back(corners ? from_start * ((size - 1) / 2) : (from_start * size - 1) * 0.5);
  }
  const Value samples = sample(channels_last(cast(x, WEFT_F32)), places, interpolation, border);
  const Value y = channels_first(reshape(samples, concatenate({sizes_of(grid, 0, axes + 1), size_of(x, 1)}, 0)));
  op.finish(is_float(x.type()) ? y : cast(y, x.encoding()));
}

void translate_affine_grid(const Operation& op) {
  const Integers size = op.input(1).integers();
  if (size.size() != 4 && size.size() != 5) invalid("the size must have 4 or 5 entries");
  const Integers sides(size.begin() + 2, size.end());
  const int64_t axes = std::ssize(sides);
  Values coordinates;
  for (int64_t axis = axes - 1; axis >= 0; --axis) {
    const double cells = positive(sides[axis], "size of the grid");
    const bool corners = op.flag("align_corners");
    const double step = 2 / (corners ? std::max(cells - 1, 1.0) : cells);
    const Value line = steps_from(op.builder(), corners ? -1 : step / 2 - 1, step, sides[axis]);
    coordinates.push_back(broadcast(along_axis(line, axis, axes), sides));
  }
  coordinates.push_back(broadcast(op.builder().scalar(1), sides));
  const Value points = merge_axes(stack(coordinates, -1), 0, axes);
  op.finish(reshape_axes(matrix_multiply(points, op.input(0), false, true), 1, 2, sides));
}

// The attributes of a window over some axes, for rules that place its taps themselves.
struct TapGeometry {
  TapGeometry(const Operation& op, size_t axes) {
    const auto list = [&](const char* name, size_t count, int64_t least) {
      Integers values = op.has(name) ? op.integers(name) : Integers(count, least);
      const auto fits = [&](int64_t value) { return value >= least && value <= kLargest; };
      if (values.size() != count || !std::ranges::all_of(values, fits)) {
        invalid("its ", name, " are out of range or not ", count);
      }
      return values;
    };
    strides = list("strides", axes, 1);
    dilations = list("dilations", axes, 1);
    const Integers pads = list("pads", 2 * axes, 0);
    before.assign(pads.begin(), pads.begin() + std::ssize(pads) / 2);
    after.assign(pads.begin() + std::ssize(pads) / 2, pads.end());
  }

  static constexpr int64_t kLargest = int64_t{1} << 24;
  Integers strides, dilations, before, after;
};

// Floats [taps..., windows...] with just two axes above 1: where each tap of each window lies along one padded axis.
Value tap_places(Builder& builder, const TapGeometry& geometry, int64_t axis, int64_t taps, int64_t windows) {
  const int64_t axes = std::ssize(geometry.strides);
  const Value by_tap = steps_from(builder, 0, static_cast<double>(geometry.dilations[axis]), taps);
  const Value by_window = steps_from(builder, 0, static_cast<double>(geometry.strides[axis]), windows);
  return along_axis(by_tap, axis, 2 * axes) + along_axis(by_window, axis, axes);
}

// (x, filter, offsets [batch, groups * taps * axes, windows...], bias?, mask?)
void translate_deformable_convolution(const Operation& op) {
  const Value x = op.input(0), filter = op.input(1), offsets = op.input(2);
  const int64_t axes = rank_of(x) - 2;
  if (axes < 1 || filter.rank() != x.rank() || offsets.rank() != x.rank()) invalid("the ranks of its inputs differ");
  const TapGeometry geometry(op, axes);
  const int64_t batch = x.size(0), groups = positive(op.integer("group", 1), "number of groups");
  const int64_t offset_groups = positive(op.integer("offset_group", 1), "number of groups");
  Integers taps_and_windows;
  for (const Value source : {filter, offsets}) {
    for (int64_t axis = 0; axis < axes; ++axis) taps_and_windows.push_back(source.size(axis + 2));
  }
  const Integers windows(taps_and_windows.begin() + axes, taps_and_windows.end());
  const auto points = static_cast<int64_t>(element_count(to_shape(windows)));

  // Each group of channels with offsets of its own becomes an image of the batch.
  const Value images = move_axis(reshape_axes(x, 0, 2, {batch * offset_groups, -1}), 1, -1);
  const Value by_axis = move_axis(reshape(offsets, Integers{batch * offset_groups, -1, axes, points}), 2, -1);
  Values places;
  for (int64_t axis = 0; axis < axes; ++axis) {
    const Value regular = tap_places(op.builder(), geometry, axis, filter.size(axis + 2), windows[axis]);
    const Value flat =
        reshape(broadcast(regular, taps_and_windows), Integers{-1}) - static_cast<double>(geometry.before[axis]);
    places.push_back(merge_axes(part_of_last_axis(by_axis, axis), 1, 3) + flat);
  }
  Value samples = sample(images, places, Interpolation::kLinear, Border::kZeros);
  if (op.has_input(4)) samples = samples * reshape(op.input(4), Integers{batch * offset_groups, -1, 1});

  // To [batch, points, channels * taps], which a filter of one tap takes.
  const Value patches =
      transpose(reshape(samples, Integers{batch, offset_groups, -1, points, images.size(-1)}), {0, 3, 1, 4, 2});
  const Weights weights{expand_dims(merge_axes(filter, 1, axes + 2), {1}), op.optional_input(3), groups};
  op.finish(move_axis(reshape_axes(convolution(merge_axes(patches, 2, 5), weights, {}), 1, 2, windows), -1, 1));
}

// Sums patches [batch, channels * taps, windows] into an image.
void translate_columns_to_image(const Operation& op) {
  const Value x = op.input(0);
  const Integers image = op.input(1).integers(), block = op.input(2).integers();
  if (x.rank() != 3 || image.empty() || image.size() != block.size()) {
    invalid("the shapes of the image and the block do not fit");
  }
  const TapGeometry geometry(op, image.size());
  Integers padded, before{0, 0}, after{0, 0};
  Value pixels = op.builder().scalar(0, WEFT_I64);
  for (int64_t axis = 0; axis < std::ssize(image); ++axis) {
    padded.push_back(positive(image[axis], "side of the image") + geometry.before[axis] + geometry.after[axis]);
    const int64_t room =
        padded.back() - (positive(block[axis], "side of the block") - 1) * geometry.dilations[axis] - 1;
    if (room < 0) invalid("the block exceeds the padded image");
    if (padded.back() > TapGeometry::kLargest) refuse("a side of the image is above ", TapGeometry::kLargest);
    const Value places = tap_places(op.builder(), geometry, axis, block[axis], room / geometry.strides[axis] + 1);
    pixels = pixels * static_cast<double>(padded.back()) + cast(places, WEFT_I64);
    before.push_back(-geometry.before[axis]);
    after.push_back(-geometry.after[axis]);
  }
  const auto count = static_cast<int64_t>(pixels.elements());
  const Value terms = move_axis(reshape_axes(x, 1, 3, {-1, count}), 2, 0);
  const Value sizes = concatenate(
      {op.builder().integers({static_cast<int64_t>(element_count(to_shape(padded)))}), sizes_of(terms, 1, 3)}, 0);
  const Value blank = broadcast(op.builder().scalar(0, x.encoding()), sizes);
  const Value sums = op.builder().node({.op = WEFT_OP_SCATTER_ND, .combine = WEFT_COMBINE_ADD},
                                       {blank, reshape(pixels, Integers{count, 1}), terms});
  op.finish(pad(reshape_axes(move_axis(sums, 0, 2), 2, 3, padded), before, after));
}

// The channels are pooled as the axis of a signal.
void translate_response_norm(const Operation& op) {
  const Value x = op.input(0);
  const int64_t size = positive(op.integer("size"), "size");
  const Sliding window{.size = {size}, .before = {(size - 1) / 2}, .after = {size / 2}};
  const Value squares = merge_axes(unary(WEFT_OP_SQUARE, x), 2, rank_of(x));
  const Value means = reshape(average_pool(squares, window, true), shape_of(x));
  op.finish(x / binary(WEFT_OP_POWER, means * op.real("alpha", 1e-4F) + op.real("bias", 1), op.real("beta", 0.75F)));
}

void translate_region_alignment(const Operation& op) {
  RegionSampling sampling{.per_side = op.integer("sampling_ratio", 0),
                          .half_pixel = op.version() >= 16,
                          .takes_max = op.choice<bool>("mode", {{"avg", false}, {"max", true}})};
  if (op.has("coordinate_transformation_mode")) {
    sampling.half_pixel =
        op.choice<bool>("coordinate_transformation_mode", {{"half_pixel", true}, {"output_half_pixel", false}});
  }
  const RegionGrid grid{op.integer("output_height", 1), op.integer("output_width", 1), op.real("spatial_scale", 1)};
  op.finish(channels_first(align_regions(channels_last(op.input(0)), op.input(1), op.input(2), grid, sampling)));
}

// A region is the number of its image, and then its corners.
void translate_region_pooling(const Operation& op) {
  const Integers size = op.integers("pooled_shape");
  if (size.size() != 2) invalid("the pooled shape must have 2 entries");
  const Value regions = op.input(1);
  const Value corners = slice(regions, 1, 1, INT64_MAX);
  const RegionGrid grid{size[0], size[1], op.real("spatial_scale", 1)};
  op.finish(channels_first(max_pool_regions(channels_last(op.input(0)), corners, part_of_last_axis(regions, 0), grid)));
}

// Gives rows of (image, class, box), and how many of them count.
void translate_suppression(const Operation& op) {
  Builder& builder = op.builder();
  Value boxes = op.input(0);
  if (op.flag("center_point_box")) {
    const Values halves = split(boxes, -1, 2);
    boxes = concatenate({halves[0] - halves[1] * 0.5, halves[0] + halves[1] * 0.5}, -1);
  }
  // One row is left for the unused rows to name.
  const int64_t wanted = op.has_input(2) ? std::max<int64_t>(op.input(2).integer(), 0) : 0;
  const int64_t rows = std::clamp<int64_t>(wanted, 1, std::max<int64_t>(boxes.size(1), 1));
  const weft_suppression rules{.max_boxes = static_cast<uint32_t>(rows),
                               .iou_threshold = op.has_input(3) ? op.input(3).real() : 0,
                               .has_score_threshold = op.has_input(4),
                               .score_threshold = op.has_input(4) ? op.input(4).real() : 0};
  const Values kept = builder.nodes({.op = WEFT_OP_NON_MAX_SUPPRESSION, .suppression = rules},
                                    {expand_dims(boxes, {1}), op.input(1)}, {WEFT_I32, WEFT_I32});
  const Value counts = minimum(expand_dims(kept[1], {-1}), static_cast<double>(wanted));
  const Value used = less(count_to(builder, rows, WEFT_I32), counts);
  const Values found = builder.nodes({.op = WEFT_OP_NONZERO}, {used}, {WEFT_I64, WEFT_I32});
  const Value chosen = cast(builder.node({.op = WEFT_OP_GATHER_ND}, {kept[0], found[0]}), WEFT_I64);
  op.set_output(0, concatenate({slice(found[0], 1, 0, 2), expand_dims(chosen, {1})}, 1));
  op.set_output(1, found[1]);
}

void trim_suppression(const Operation& op) { op.finish(first_along(op.input(0), 0, op.input(1))); }

constexpr Rule kImageRules[] = {
    {"AffineGrid", translate_affine_grid, "align_corners"},
    {"Col2Im", translate_columns_to_image, "dilations pads strides"},
    {"DeformConv", translate_deformable_convolution, "dilations group kernel_shape offset_group pads strides"},
    {"GridSample", translate_grid_sample, "align_corners mode padding_mode"},
    {"LRN", translate_response_norm, "alpha beta bias size"},
    {"MaxRoiPool", translate_region_pooling, "pooled_shape spatial_scale"},
    {"NonMaxSuppression", translate_suppression, "center_point_box", {}, trim_suppression},
    {"RoiAlign", translate_region_alignment,
     "coordinate_transformation_mode mode output_height output_width sampling_ratio spatial_scale"},
};

}  // namespace

std::span<const Rule> image_rules() { return kImageRules; }

}  // namespace weft::onnx
