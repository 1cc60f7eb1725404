// XNNPACK's arguments for a sliding window, as a weft_window. Convolutions and poolings share them.
#pragma once

#include <array>

#include "xnnpack/call.h"

namespace weft::xnn {

// Top, right, bottom, left.
using Padding = std::array<uint32_t, 4>;
// Height, width.
using Extent = std::array<uint32_t, 2>;

// Refuses the zeros that Weft would take for defaults.
inline weft_window window_of(const Padding& padding, Extent size, Extent stride, Extent dilation, uint32_t flags) {
  require(std::min({size[0], size[1], stride[0], stride[1], dilation[0], dilation[1]}) != 0,
          "a window's size, stride or dilation is 0");
  const bool same = (flags & XNN_FLAG_TENSORFLOW_SAME_PADDING) != 0;
  require(!same || padding == Padding{}, "explicit padding is given together with SAME padding");
  return {.size = {size[0], size[1]},
          .stride = {stride[0], stride[1]},
          .dilation = {dilation[0], dilation[1]},
          .padding = same ? WEFT_PADDING_SAME : WEFT_PADDING_EXPLICIT,
          .pad_before = {padding[0], padding[3]},
          .pad_after = {padding[2], padding[1]}};
}

// Of argmax pooling and unpooling, whose windows lie edge to edge.
inline weft_window tiled_window(const Padding& padding, Extent size, uint32_t flags) {
  return window_of(padding, size, size, {1, 1}, flags);
}

}  // namespace weft::xnn
