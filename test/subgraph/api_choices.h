// The choices of a session of API calls, drawn from a seed or from a fuzzer's bytes.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <span>

#include "support/operations.h"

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

  weft_op operation() { return all_operations()[below(all_operations().size())]; }

  weft_shape shape_like(weft_shape model) {
    if (model.rank == 0 || model.rank > WEFT_MAX_RANK || one_in(8)) return shape();
    model.dims[below(model.rank)] = dimension();
    return model;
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

  void damage(weft_tensor& tensor) {
    switch (below(11)) {
      case 0: tensor.type = static_cast<weft_type>(enumerator(all_types().size())); break;
      case 1: tensor.role = static_cast<weft_role>(enumerator(WEFT_STATE + 1)); break;
      case 2: tensor.quantization.scale = real(); break;
      case 3: tensor.quantization.zero_point = static_cast<int32_t>(count()); break;
      case 4: *pick({&tensor.quantization.axis, &tensor.quantization.block_size}) = pick({0, 1, 3, 32}); break;
      case 5: tensor.open_axes = one_in(4) ? UINT32_MAX : below(16); break;
      case 6: tensor.exclusive = true; break;
      default: tensor.shape = shape_like(tensor.shape);
    }
  }

  // Changes one parameter, mostly one that the operation reads.
  void damage(weft_node& node) {
    switch (below(12)) {
      case 0: node.op = one_in(16) ? weft_op{node.op + 1} : operation(); break;
      case 1: damage_count(node); break;
      case 2: flip_flag(node); break;
      case 3: damage_modes(node); break;
      case 4: damage_for(family_of(operation()), node); break;
      default: damage_for(family_of(node.op), node);
    }
  }

 private:
  void damage_for(Family family, weft_node& node) {
    const size_t side = below(2), axis = below(WEFT_MAX_RANK);
    weft_window& window = node.window;
    switch (family) {
      case Family::kReduction:
        *pick({&node.axes, &node.dims}) = list();
        node.axis = static_cast<int32_t>(position());
        break;
      case Family::kNormalization:
        *pick({&node.alpha, &node.beta, &node.epsilon, &node.pad.value, &node.attention.scale}) = real();
        break;
      case Family::kProduct:
      case Family::kResampling:
        pick({window.size, window.stride, window.dilation, window.pad_before, window.pad_after, window.adjustment,
              node.resize.size})[side] = count();
        break;
      case Family::kMovement:
        if (node.op == WEFT_OP_SLICE) pick({node.slice.begin, node.slice.end, node.slice.stride})[axis] = position();
        pick({node.pad.before, node.pad.after})[axis] = count();
        node.dims.values[axis] = position();
        node.axis = static_cast<int32_t>(node.dims.values[axis]);
        break;
      case Family::kDetection:
        *pick({&node.suppression.iou_threshold, &node.suppression.score_threshold, &node.suppression.soft_sigma,
               &node.proposals.min_size, &node.proposals.image_size[side], &node.proposals.anchor_stride[side]}) =
            real();
        break;
      default: node.bounds = {true, -real(), real()};
    }
  }

  void damage_count(weft_node& node) {
    *pick({&node.groups, &node.batch_dims, &node.block_size, &node.count, &node.attention.window,
           &node.proposals.candidates, &node.suppression.max_boxes}) = count();
  }

  void flip_flag(weft_node& node) {
    *pick({&node.window.ceil_mode, &node.transpose_a, &node.transpose_b, &node.dequantize_filter, &node.keep_dims,
           &node.fine_input, &node.one_input_range, &node.zero_keeps_size, &node.interleaved, &node.attention.causal,
           &node.proposals.nchw, &node.wrap, &node.reverse, &node.exclusive, &node.negative_indices,
           &node.reset_first}) ^= true;
  }

  void damage_modes(weft_node& node) {
    node.window.padding = static_cast<weft_padding>(enumerator(WEFT_PADDING_SAME + 1));
    node.pad.mode = static_cast<weft_pad_mode>(enumerator(WEFT_PAD_WRAP + 1));
    node.resize.sampling = static_cast<weft_sampling>(enumerator(WEFT_SAMPLING_PLAIN + 1));
    node.combine = static_cast<weft_combine>(enumerator(WEFT_COMBINE_MAXIMUM + 1));
    node.slice.count = below(WEFT_MAX_RANK + 2);
  }

  uint32_t next() { return exhausted() ? 0 : bytes_[position_++]; }

  // Now and then just outside the enumeration.
  int enumerator(size_t count) {
    return one_in(16) ? pick({-1, static_cast<int>(count)}) : static_cast<int>(below(count));
  }
  size_t dimension() {
    return one_in(6) ? pick<size_t>({0, 0, 0, 67, 600, 1 << 16, INT32_MAX, SIZE_MAX})
                     : pick<size_t>({1, 2, 3, 4, 8, 17});
  }
  weft_shape shape() {
    weft_shape shape{one_in(2) ? below(WEFT_MAX_RANK + 1) : 4};
    for (size_t& size : shape.dims) size = dimension();
    if (one_in(8)) shape.rank = pick<size_t>({WEFT_MAX_RANK + 1, WEFT_UNKNOWN_RANK, WEFT_UNKNOWN_RANK});
    return shape;
  }
  uint32_t count() { return one_in(3) ? pick<uint32_t>({40, 1 << 16, 1 << 24, INT32_MAX, UINT32_MAX}) : below(5); }
  int64_t position() {
    return one_in(8) ? pick<int64_t>({INT64_MIN, INT32_MIN, -7, INT32_MAX, INT64_MAX}) : pick({0, 1, -1, 2, 3});
  }
  float real() { return pick({0.0F, 0.5F, 1.0F, -1.0F, 1e-40F, 1e-30F, 1e30F, 3e38F, INFINITY, NAN}); }
  weft_list list() {
    weft_list list{one_in(8) ? below(WEFT_MAX_RANK + 2) : below(3)};
    for (size_t i = 0; i < std::min<size_t>(list.count, WEFT_MAX_RANK); ++i) list.values[i] = position();
    return list;
  }

  std::span<const uint8_t> bytes_;
  size_t position_ = 0;
};

}  // namespace weft::test
