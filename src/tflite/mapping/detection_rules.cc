// The last step of SSD detectors, and MediaPipe's operators that crop a feature map around some landmarks.
#include <cmath>
#include <limits>

#include "model/recipes/sampling.h"
#include "tflite/mapping/attributes.h"
#include "tflite/mapping/rules.h"

namespace weft::tflite {
namespace {

Value pair_of(Builder& builder, double first, double second) {
  return builder.constant(WEFT_F32, {1, {2}}, std::vector{static_cast<float>(first), static_cast<float>(second)});
}

// ---- SSD

// Rows of a table. Those past the count hold anything.
struct Detections {
  Value boxes;            // WEFT_I32 [rows]
  Value classes, scores;  // [rows, classes of a box]
  Value count;
};

// [boxes, 4] as top, left, bottom, right, from offsets to anchors that are given by centre and size.
Value decode_boxes(Site& site, const Attributes& attributes) {
  Builder& builder = site.builder();
  const Value offsets = squeeze(site.real_input(0), {0}), anchors = site.real_input(2);
  const Value shift =
      slice(offsets, 1, 0, 2) / pair_of(builder, attributes.real("y_scale"), attributes.real("x_scale"));
  const Value growth =
      slice(offsets, 1, 2, 4) / pair_of(builder, attributes.real("h_scale"), attributes.real("w_scale"));
  const Value size = slice(anchors, 1, 2, 4), centre = shift * size + slice(anchors, 1, 0, 2);
  const Value half = unary(WEFT_OP_EXP, growth) * (size * 0.5);
  return concatenate({centre - half, centre + half}, 1);
}

// Gives indices, counts and scores. LiteRT keeps a score that equals the threshold.
Values suppress(Value boxes, Value scores, int64_t most, const Attributes& attributes) {
  // Below zero, the next float is denormal, which counts as zero.
  const float threshold = attributes.real("nms_score_threshold");
  const float just_below =
      std::min(std::nextafter(threshold, -INFINITY), threshold - std::numeric_limits<float>::min());
  const weft_node node{
      .op = WEFT_OP_NON_MAX_SUPPRESSION,
      .suppression = {positive(most, "number of detections"), attributes.real("nms_iou_threshold"), true, just_below}};
  return boxes.builder().nodes(node, {boxes, scores}, {WEFT_I32, WEFT_I32, WEFT_F32});
}

// Along the last axis: values and positions.
Values best_of(Value x, int64_t count) {
  const weft_node node{.op = WEFT_OP_TOP_K, .axis = -1, .count = positive(count, "number of classes or detections")};
  return x.builder().nodes(node, {x}, {x.encoding(), WEFT_I32});
}

// bool [..., rows]: the first `count` [...] of them.
Value first_rows(Value count, int64_t rows) {
  return less(count_to(count.builder(), rows, WEFT_I32), expand_dims(count, {-1}));
}

// Boxes compete by their best class.
Detections detect_across_classes(Value boxes, Value scores, int64_t most, int64_t classes_per_box,
                                 const Attributes& attributes) {
  const Values kept = suppress(boxes, reduce(WEFT_OP_REDUCE_MAX, scores, {1}), most, attributes);
  const Values best = best_of(gather(scores, kept[0]), std::min(classes_per_box, scores.size(1)));
  return {kept[0], best[1], to_reals(best[0]), kept[1]};
}

// Each class is suppressed by itself, and the best of all are kept.
Detections detect_by_class(Value boxes, Value scores, int64_t most, const Attributes& attributes) {
  constexpr int64_t kUsualPerClass = 100;
  const int64_t per_class = std::min(attributes.integer("detections_per_class", kUsualPerClass), most);
  const Values kept = suppress(boxes, transpose(scores, {1, 0}), per_class, attributes);
  const Value candidates = merge_axes(select(first_rows(kept[1], per_class), kept[2], -INFINITY), 0, 2);
  const int64_t rows = std::min(most, candidates.size(0));
  const Values best = best_of(candidates, rows);
  return {gather(merge_axes(kept[0], 0, 2), best[1]), expand_dims(best[1] / static_cast<double>(per_class), {1}),
          expand_dims(best[0], {1}), minimum(reduce(WEFT_OP_REDUCE_SUM, kept[1], {0}), static_cast<double>(rows))};
}

// (offsets [1, boxes, 4 or more], scores [1, boxes, classes, perhaps after a background], anchors) -> boxes, classes,
// scores, count. Unused entries are 0.
void map_detection(Site& site) {
  const Attributes attributes(site.source().custom_options);
  const int64_t most = positive(attributes.integer("max_detections"), "number of detections");
  const int64_t per_box = positive(attributes.integer("max_classes_per_detection"), "number of classes of a box");
  const int64_t classes = positive(attributes.integer("num_classes"), "number of classes");
  const int64_t background = site.input(1).size(2) - classes;
  if (background != 0 && background != 1) invalid("the scores do not have ", classes, " classes");
  if (most > INT32_MAX / per_box) refuse("it has too many detections");
  const Value boxes = decode_boxes(site, attributes),
              scores = slice(squeeze(site.input(1), {0}), 1, background, INT64_MAX);
  const bool by_class = attributes.integer("use_regular_nms", 0) != 0;
  const Detections found = by_class ? detect_by_class(boxes, scores, most, attributes)
                                    : detect_across_classes(boxes, scores, most, per_box, attributes);

  const int64_t rows = found.scores.size(0), columns = found.scores.size(1);
  const Value used = expand_dims(first_rows(found.count, rows), {1, 2});
  const auto as_list = [&](Value table) {
    const Value filled = pad(select(used, broadcast(table, Integers{rows, columns, -1}), 0), {0, 0, 0},
                             {0, by_class ? 0 : per_box - columns, 0});
    const Value list = merge_axes(filled, 0, 2);
    return expand_dims(pad(list, {0, 0}, {most * per_box - list.size(0), 0}), {0});
  };
  site.set_output(0, as_list(expand_dims(gather(boxes, found.boxes), {1})));
  site.set_output(1, squeeze(as_list(expand_dims(to_reals(found.classes), {2})), {2}));
  site.set_output(2, squeeze(as_list(expand_dims(found.scores, {2})), {2}));
  site.set_output(3, expand_dims(to_reals(found.count), {0}));
}

// ---- MediaPipe. A transform is [1, 4, 4], of which only what takes x and y to x and y counts.

void require_second_version(Site& site) {
  if (site.source().version != 2) refuse("it has version ", site.source().version, ", and Weft knows only 2");
}

// Points are [..., 2].
Value apply_transform(Value transform, Value points) {
  const Value rows = slice(reshape(transform, Integers{4, 4}), 0, 0, 2);
  return matrix_multiply(points, slice(rows, 1, 0, 2), false, true) + squeeze(slice(rows, 1, 3, 4), {1});
}

// The transform from the pixels of a crop to those of the image. The crop is turned so that the line between two
// landmarks has a given angle, and is a box around some others, enlarged.
void map_landmarks_to_transform(Site& site) {
  require_second_version(site);
  Builder& builder = site.builder();
  const Attributes attributes(site.source().custom_options);
  const Value landmarks = slice(reshape(site.real_input(0), Integers{-1, 3}), 1, 0, 2);
  const auto landmark = [&](const char* name) {
    return gather(landmarks, builder.integers({attributes.integer(name)}));
  };
  const Values line = split(landmark("right_rotation_idx") - landmark("left_rotation_idx"), 1, 2);
  const Value angle = binary(WEFT_OP_ATAN2, line[1], line[0]) - attributes.real("target_rotation_radians");
  const Value cosine = unary(WEFT_OP_COS, angle), sine = unary(WEFT_OP_SIN, angle);
  const Value turn = concatenate({concatenate({cosine, -sine}, 1), concatenate({sine, cosine}, 1)}, 0);

  const Integers subset = attributes.integers("subset_idxs");
  if (subset.empty()) invalid("its subset of landmarks is empty");
  const Value upright = matrix_multiply(gather(landmarks, builder.integers(subset)), turn);
  const Value low = reduce(WEFT_OP_REDUCE_MIN, upright, {0}), high = reduce(WEFT_OP_REDUCE_MAX, upright, {0});
  const Value size = (high - low) * pair_of(builder, attributes.real("scale_x"), attributes.real("scale_y"));
  const Value pixels = pair_of(builder, positive(attributes.integer("output_width"), "width"),
                               positive(attributes.integer("output_height"), "height"));

  const Value corner = matrix_multiply(turn, expand_dims((low + high - size) * 0.5, {1}));
  const Value top = concatenate({pad(turn * (size / pixels), {0, 0}, {0, 1}), corner}, 1);
  const Value bottom = builder.constant(WEFT_F32, {2, {2, 4}}, std::vector<float>{0, 0, 1, 0, 0, 0, 0, 1});
  site.set_output(0, expand_dims(concatenate({top, bottom}, 0), {0}));
}

// (landmarks [1, count, 2 or 3], transform). A third coordinate is kept.
void map_transform_landmarks(Site& site) {
  require_second_version(site);
  const Value landmarks = site.real_input(0);
  const Value moved = apply_transform(site.real_input(1), slice(landmarks, -1, 0, 2));
  site.set_output(0, concatenate({moved, slice(landmarks, -1, 2, INT64_MAX)}, -1));
}

// (image, transform). A point beyond the centres of the outermost pixels gives zeros.
void map_transform_image(Site& site) {
  require_second_version(site);
  Builder& builder = site.builder();
  const Attributes attributes(site.source().custom_options);
  const int64_t height = positive(attributes.integer("output_height"), "height");
  const int64_t width = positive(attributes.integer("output_width"), "width");
  const Value columns = broadcast(model::steps_from(builder, 0.5, 1, width), Integers{height, width});
  const Value rows = broadcast(expand_dims(model::steps_from(builder, 0.5, 1, height), {1}), Integers{height, width});
  const Value points =
      apply_transform(site.real_input(1), reshape(stack({columns, rows}, -1), Integers{1, -1, 2})) - 0.5;

  const Value image = site.real_input(0);
  const Value last = pair_of(builder, static_cast<double>(image.size(2) - 1), static_cast<double>(image.size(1) - 1));
  const Value outside = reduce(WEFT_OP_REDUCE_MAX, logical_or(less(points, 0), greater(points, last)), {2}, true);
  const Values places = split(points, 2, 2);
  const Value sampled = sample(image, {squeeze(places[1], {2}), squeeze(places[0], {2})}, model::Interpolation::kLinear,
                               model::Border::kEdge);
  site.set_output(0, reshape_axes(select(outside, 0, sampled), 1, 2, {height, width}));
}

constexpr Rule kDetectionRules[] = {
    {.code = Builtin::CUSTOM, .max_version = 1, .map = map_detection, .custom_name = "TFLite_Detection_PostProcess"},
    {.code = Builtin::CUSTOM,
     .max_version = 2,
     .map = map_landmarks_to_transform,
     .custom_name = "Landmarks2TransformMatrix"},
    {.code = Builtin::CUSTOM, .max_version = 2, .map = map_transform_landmarks, .custom_name = "TransformLandmarks"},
    {.code = Builtin::CUSTOM, .max_version = 2, .map = map_transform_image, .custom_name = "TransformTensorBilinear"},
};

}  // namespace

std::span<const Rule> detection_rules() { return kDetectionRules; }

}  // namespace weft::tflite
