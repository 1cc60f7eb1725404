#include "support/parameters.h"

#include <algorithm>

namespace weft::test {

weft_type related_type(weft_type type, Random& random) {
  if (!random.one_in(5)) return type;
  if (Tensor{type}.is_float()) return random.pick({WEFT_F32, WEFT_F16, WEFT_BF16});
  return type == WEFT_QI8 || type == WEFT_QU8 ? random.pick({WEFT_QI8, WEFT_QU8}) : type;
}

Tensor resampled_encoding(Random& random, const Tensor& input) {
  return random.one_in(2) ? input
                          : random.encoding(input.is_float() ? WEFT_F32 : input.type, random.pick({0.5, 2.0, 5.0}));
}

int32_t signed_axis(Random& random, size_t axis, size_t rank) {
  return static_cast<int32_t>(axis) - (random.one_in(2) ? static_cast<int32_t>(rank) : 0);
}

Tensor indices_below(Random& random, const Dims& dims, const Dims& limits) {
  Tensor indices{random.pick({WEFT_I32, WEFT_I64})};
  indices.resize(dims);
  for (size_t i = 0; i < indices.size(); ++i) indices.set_code(i, random.between(0, limits[i % limits.size()] - 1));
  return indices;
}

weft_node random_reduction(weft_op op, size_t rank, Random& random) {
  weft_node node{.op = op, .keep_dims = random.one_in(2)};
  for (int64_t axis = 0, count = static_cast<int64_t>(rank); axis < count; ++axis) {
    if (random.one_in(2)) node.axes.values[node.axes.count++] = random.one_in(2) ? axis : axis - count;
  }
  return node;
}

weft_node random_transposition(Random& random, size_t rank) {
  weft_node node{.op = WEFT_OP_TRANSPOSE, .axes = {rank}};
  for (size_t i = 0; i < rank; ++i) {
    node.axes.values[i] = signed_axis(random, i, rank);
    std::swap(node.axes.values[i], node.axes.values[random.bits() % (i + 1)]);
  }
  return node;
}

weft_node random_slice(Random& random, const Dims& dims) {
  weft_node node{.op = WEFT_OP_SLICE, .slice = {random.one_in(3) ? random.between(0, dims.size()) : dims.size()}};
  for (size_t a = 0; a < node.slice.count; ++a) {
    const auto size = static_cast<int64_t>(dims[a]);
    const int64_t low = random.between(0, size / 2), high = random.between(size / 2 + 1, size + 1);
    const int64_t stride =
        random.one_in(20) ? random.pick({INT64_MIN, INT64_MAX}) : random.pick({0, 1, 1, 2, 3, -1, -2});
    node.slice.begin[a] = random.pick({INT64_MIN, low, low - size - 1});
    node.slice.end[a] = random.pick({INT64_MAX, INT64_MAX, high, high - size - 1});
    node.slice.stride[a] = stride;
    if (stride < 0) std::swap(node.slice.begin[a], node.slice.end[a]);
  }
  return node;
}

weft_node random_pad(Random& random, const Dims& dims) {
  const weft_pad_mode mode = random.pick(
      {WEFT_PAD_CONSTANT, WEFT_PAD_CONSTANT, WEFT_PAD_REFLECT, WEFT_PAD_SYMMETRIC, WEFT_PAD_EDGE, WEFT_PAD_WRAP});
  weft_node node{.op = WEFT_OP_PAD, .pad = {.mode = mode, .value = random.pick({0.0F, 3.0F, -7.3F, 2.5F, 1e10F})}};
  for (size_t a = 0; a < dims.size(); ++a) {
    size_t most = dims.size() > 4 ? 1 : a + 1 == dims.size() ? 12 : 2;
    if (mode != WEFT_PAD_CONSTANT) most = std::min(most, dims[a] - (mode == WEFT_PAD_REFLECT && dims[a] > 0));
    if (random.one_in(3)) continue;
    node.pad.before[a] = random.between(0, most);
    node.pad.after[a] = random.between(0, most);
  }
  return node;
}

weft_window pooling_window_for(Random& random, const Dims& dims) {
  weft_window window{.padding = random.pick({WEFT_PADDING_EXPLICIT, WEFT_PADDING_SAME}), .ceil_mode = random.one_in(3)};
  const uint32_t square = random.pick({0, 0, 2, 3});
  for (size_t i = 0; i < 2; ++i) {
    window.size[i] = square ? square : random.between(1, 5);
    window.stride[i] = random.between(0, 3);
    window.dilation[i] = random.one_in(4) ? random.between(1, 3) : 0;
    if (window.padding == WEFT_PADDING_SAME) continue;
    const size_t span = (window.size[i] - 1) * std::max(window.dilation[i], 1U) + 1;
    window.pad_before[i] = random.pick({0, 0, 1, 3});
    window.pad_after[i] = random.between(0, 1) + span - std::min(span, dims[i + 1] + window.pad_before[i]);
  }
  return window;
}

weft_node random_unpooling(Random& random, const Dims& dims) {
  weft_node node{.op = WEFT_OP_UNPOOLING_2D};
  for (size_t i = 0; i < 2; ++i) {
    const size_t full = dims[i + 1] * (node.window.size[i] = random.between(1, 3));
    node.window.pad_before[i] = random.between(0, full / 2);
    node.window.pad_after[i] = random.between(0, full / 3);
  }
  return node;
}

Tensor random_positions(Random& random, const Dims& dims, const weft_window& window) {
  Tensor positions = Tensor{WEFT_I32}.resize(dims);
  for (size_t i = 0; i < positions.size(); ++i) {
    positions.set_code(i, random.between(0, window.size[0] * window.size[1] - 1));
  }
  return positions;
}

weft_resize random_resize(Random& random) {
  return {{random.between(!random.one_in(10), 12), random.between(1, 12)},
          random.pick({WEFT_SAMPLING_HALF_PIXEL, WEFT_SAMPLING_ALIGN_CORNERS, WEFT_SAMPLING_PLAIN})};
}

weft_suppression random_suppression(Random& random) {
  return {.max_boxes = random.pick({0U, 1U, 10U, 80U, 300U}),
          .iou_threshold = static_cast<float>(random.real(0.1, 0.9)),
          .has_score_threshold = random.one_in(2),
          .score_threshold = static_cast<float>(random.real(-2, 1))};
}

weft_node random_proposals(Random& random) {
  return {.op = WEFT_OP_REGION_PROPOSALS,
          .suppression = random_suppression(random),
          .proposals = {.image_size = {90, 60},
                        .anchor_stride = {16, 8},
                        .min_size = random.pick({0.0F, 7.3F}),
                        .candidates = random.pick({0U, 30U}),
                        .nchw = random.one_in(2),
                        .inclusive_corners = random.one_in(2)}};
}

Tensor random_anchors(Random& random, size_t count) {
  Tensor anchors = random.tensor({count, 4});
  for (size_t i = 0; i < anchors.size(); ++i) anchors.set(i, random.real(2, 20) * (i % 4 < 2 ? -1 : 1));
  return anchors;
}

}  // namespace weft::test
