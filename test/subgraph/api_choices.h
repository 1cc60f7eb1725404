#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <span>
#include <string_view>

#include "support/random.h"

namespace weft::test {

// Reads arguments for the API from any bytes: mostly plausible ones, and now and then an extreme.
class ApiChoices {
 public:
  explicit ApiChoices(std::span<const uint8_t> bytes) : bytes_(bytes) {}

  bool exhausted() const { return position_ >= bytes_.size(); }
  uint32_t below(size_t limit) {
    const uint32_t low = next();
    return (limit > 256 ? next() << 8 | low : low) % limit;
  }
  bool one_in(uint32_t n) { return below(n) == n - 1; }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

  weft_type type() { return one_in(3) ? static_cast<weft_type>(below(13)) : pick({WEFT_F32, WEFT_F32, WEFT_QI8}); }

  weft_shape shape() {
    weft_shape shape{one_in(2) ? below(WEFT_MAX_RANK + 1) : 4};
    for (size_t& size : shape.dims) size = dimension();
    if (one_in(64)) shape.rank = pick<size_t>({7, WEFT_UNKNOWN_RANK});
    return shape;
  }

  // Shapes that often go with `model` in one node.
  weft_shape shape_like(weft_shape model) {
    if (model.rank == 0 || model.rank > WEFT_MAX_RANK) return one_in(2) ? shape() : model;
    const size_t channels = model.dims[model.rank - 1];
    switch (below(8)) {
      case 0: return shape();
      case 1: return {1, {pick({channels, model.rank, size_t{1}})}};
      case 2: return {2, {dimension(), channels}};
      case 3:
      case 4: return {4, {one_in(2) ? dimension() : 1, 1 + below(3), 1 + below(3), channels}};
      case 5: model.dims[below(model.rank)] = dimension(); return model;
      default: return model;
    }
  }

  weft_tensor tensor(weft_type usual, const weft_shape& like) {
    return {.type = one_in(5) ? pick({WEFT_I32, WEFT_I32, WEFT_BOOL, type()}) : usual,
            .shape = shape_like(like),
            .quantization = {one_in(16) ? real() : pick({0.1F, 0.03F}), static_cast<int32_t>(one_in(4) ? count() : 0)}};
  }

  // Indices are mostly in range. Any other type gets arbitrary bits.
  void fill(weft_type type, std::span<uint8_t> bytes) {
    Random random(next());
    const size_t step = type == WEFT_I64 ? 8 : type == WEFT_I32 ? 4 : 1;
    for (size_t i = 0; i < bytes.size(); i += step) {
      const int64_t value = step == 1 ? static_cast<int64_t>(random.bits()) : i < 6 * step ? position() : 0;
      std::memcpy(&bytes[i], &value, step);
    }
  }

  weft_node node() {
    weft_node node{.op = operation(), .bounds = {one_in(8), -std::abs(real()), real()}};
    for (size_t i = 0; i < 2; ++i) {
      for (uint32_t* pair : {node.window.stride, node.window.dilation}) pair[i] = rare_count();
      node.window.size[i] = count();
      node.resize.size[i] = count();
      node.proposals.image_size[i] = node.proposals.anchor_stride[i] = real();
    }
    node.window.padding = static_cast<weft_padding>(enumerator(2));
    for (uint32_t* pair : {node.window.pad_before, node.window.pad_after, node.window.adjustment}) {
      if (node.window.padding != WEFT_PADDING_SAME) pair[below(2)] = rare_count();
    }
    for (bool* flag : {&node.window.ceil_mode, &node.transpose_a, &node.transpose_b, &node.dequantize_filter,
                       &node.keep_dims, &node.interleaved, &node.attention.causal, &node.proposals.nchw}) {
      *flag = one_in(4);
    }
    for (uint32_t* field : {&node.groups, &node.batch_dims, &node.proposals.candidates}) *field = rare_count();
    for (uint32_t* field : {&node.block_size, &node.suppression.max_boxes}) *field = count();
    for (float* field : {&node.alpha, &node.beta, &node.epsilon, &node.pad.value, &node.attention.scale,
                         &node.suppression.iou_threshold}) {
      *field = real();
    }
    node.axis = static_cast<int32_t>(position());
    node.axes = list();
    if (node.op == WEFT_OP_TRANSPOSE && !one_in(4)) node.axes = {4, {0, 3, 1, 2}};
    node.dims = list();
    node.slice.count = below(5);
    for (size_t i = 0; i < node.slice.count; ++i) {
      for (int64_t* field : {node.slice.begin, node.slice.end, node.slice.stride}) field[i] = position();
      for (uint32_t* field : {node.pad.before, node.pad.after}) field[i] = rare_count();
    }
    node.pad.mode = static_cast<weft_pad_mode>(enumerator(3));
    node.resize.sampling = static_cast<weft_sampling>(enumerator(3));
    return node;
  }

  size_t input_count(weft_op op) {
    if (one_in(4)) return 1 + below(5);
    if (op == WEFT_OP_SELECT || op == WEFT_OP_ATTENTION || op == WEFT_OP_UPDATE_SLICE) return 3;
    return op / 100 == 2 || op / 100 == 5 || (op / 100 > 5 && one_in(3)) ? 2 : 1;
  }
  size_t output_count(weft_op op) { return op / 100 > 5 && one_in(4) ? 2 + below(2) : 1; }

 private:
  uint32_t next() { return exhausted() ? 0 : bytes_[position_++]; }

  weft_op operation() {
    if (one_in(4)) return static_cast<weft_op>(WEFT_OP_CONVOLUTION_2D + below(5));
    const int family = 100 * static_cast<int>(1 + below(8));
    uint32_t size = 0;
    while (weft_op_name(static_cast<weft_op>(family + size)) != std::string_view("unknown")) ++size;
    return static_cast<weft_op>(family + below(size + one_in(16)));
  }
  int enumerator(size_t count) { return one_in(64) ? -1 : static_cast<int>(below(count)); }
  size_t dimension() {
    return one_in(48) ? pick<size_t>({0, 0, 0, 67, INT32_MAX, SIZE_MAX}) : pick<size_t>({1, 2, 3, 4, 4, 8, 17});
  }
  uint32_t count() { return one_in(12) ? pick<uint32_t>({0, 40, 1 << 16, INT32_MAX, UINT32_MAX}) : 1 + below(3); }
  uint32_t rare_count() { return one_in(3) ? count() : 0; }
  int64_t position() {
    return one_in(16) ? pick<int64_t>({INT64_MIN, INT32_MIN, -7, INT32_MAX, INT64_MAX}) : pick({0, 1, -1, 2, 3});
  }
  float real() { return one_in(8) ? pick({-1.0F, 1e-40F, 1e-30F, 3e38F, INFINITY, NAN}) : pick({0.0F, 0.5F, 1.0F}); }
  weft_list list() {
    weft_list list{one_in(16) ? below(8) : below(3)};
    for (size_t i = 0; i < std::min<size_t>(list.count, WEFT_MAX_RANK); ++i) list.values[i] = position();
    return list;
  }

  std::span<const uint8_t> bytes_;
  size_t position_ = 0;
};

}  // namespace weft::test
