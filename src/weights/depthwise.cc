#include "weights/depthwise.h"

#include <algorithm>
#include <cstring>

#include "base/arithmetic.h"
#include "ukernels/fp16.h"
#include "weights/vector_width.h"

namespace weft {

size_t DepthwiseLayout::pieces() const { return divide_up(channels, lanes()); }

void DepthwiseLayout::pack(const Filter& filter, size_t group, std::byte* packed, std::byte* scratch) const {
  packed += group * group_bytes();
  std::memset(packed, 0, group_bytes());
  auto* buffer = reinterpret_cast<float*>(scratch);
  auto* codes = reinterpret_cast<int16_t*>(buffer + taps);
  for (size_t lane = 0, channel = group * lanes(); lane < lanes() && channel < channels; ++lane, ++channel) {
    const auto set = [&](size_t vector, float value) { store_float(value, fp16, packed, vector * lanes() + lane); };
    const float* weights = buffer;
    set(0, filter.bias(channel));
    if (quantized) {
      set(1, filter.sum_scale(channel));
      filter.codes(channel, codes);
      std::copy_n(codes, taps, buffer);
    } else {
      weights = filter.floats(channel, buffer);
    }
    for (size_t tap = 0; tap < taps; ++tap) set(header_vectors() + tap, weights[tap]);
  }
}

bool suits_depthwise(const Filter& filter) {
  if (filter.arithmetic == Arithmetic::kFloat) return true;
  return filter.result == GemmResult::kCodes && filter.depth <= kMaxExactDepthwiseTaps;
}

DepthwiseLayout choose_depthwise_layout(const Kernels& kernels, const Machine& machine, const Filter& filter) {
  return {.channels = filter.columns,
          .taps = filter.depth,
          .vector_floats = level_for_channels(kernels, machine, filter.columns).lanes,
          .fp16 = filter.allows_fp16 && filter.depth <= kMaxFp16Products,
          .quantized = filter.arithmetic == Arithmetic::kStatic};
}

}  // namespace weft
