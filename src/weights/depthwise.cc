#include "weights/depthwise.h"

#include <algorithm>
#include <cstring>

#include "base/arithmetic.h"
#include "ukernels/fp16.h"
#include "weights/choice.h"

namespace weft {
namespace {

// At or past `layout.channels` for a lane that is not used.
size_t channel_in_lane(const DepthwiseLayout& layout, size_t piece, size_t lane) {
  const size_t lanes = layout.lanes();
  if (!layout.spreads) return std::min(piece * lanes, std::max(layout.channels, lanes) - lanes) + lane;
  const size_t width = layout.groups_per_vector() * layout.group_columns();
  if (width == layout.channels) return lane % width;
  return lane < width ? piece * width + lane : layout.channels;
}

// Compares the cycles for one tap of one pixel.
bool beats_products(const DepthwiseLayout& spreading, const Filter& filter, size_t stride) {
  // A single group's taps join into runs, which products take well unless they are short.
  constexpr size_t kShortRun = 16, kFewInputs = 2;
  const size_t pixels = spreading.pixels_per_vector(stride);
  if (spreading.groups == 1) return pixels > 1 && spreading.group_depth <= kFewInputs && filter.input_run <= kShortRun;

  constexpr double kCyclesToStartRun = 1.5;
  const auto depth = static_cast<double>(spreading.group_depth);
  const double loading = spreading.quantized ? 2 : 0.5;
  const double storing = (spreading.quantized ? 8 : 2) * depth / static_cast<double>(spreading.weights);
  const double own =
      static_cast<double>(spreading.pieces()) * (depth + loading + storing) / static_cast<double>(pixels);
  const auto groups = static_cast<double>(spreading.groups);
  if (!spreading.quantized) return own < groups * (depth / 2 + kCyclesToStartRun + storing);

  // Merged groups share all but their products. Taps that are too short for strips are copied one by one.
  constexpr double kCyclesToCopyTap = 3;
  const size_t merged = groups_to_merge(filter, spreading.groups, spreading.lanes());
  const double copying = merged * filter.overlapping_run < kLeastStripRun ? kCyclesToCopyTap : 0;
  return own < groups * (depth / 4 + (kCyclesToStartRun + storing + copying) / static_cast<double>(merged));
}

}  // namespace

size_t DepthwiseLayout::pixels_per_vector(size_t stride) const {
  if (!spreads || groups_per_vector() != groups) return 1;
  const size_t input_pixels = lanes() / (groups * group_depth);
  return std::min(lanes() / channels, (input_pixels - 1) / stride + 1);
}

size_t DepthwiseLayout::pieces() const {
  return spreads ? divide_up(groups, groups_per_vector()) : divide_up(channels, lanes());
}

Digest DepthwiseLayout::digest() const {
  return digest_of("depthwise", channels, weights, vector_floats, fp16, quantized, spreads, groups, group_depth);
}

void DepthwiseLayout::pack(const Filter& filter, size_t piece, std::byte* packed, std::byte* scratch) const {
  packed += piece * piece_bytes();
  std::memset(packed, 0, piece_bytes());
  auto* buffer = reinterpret_cast<float*>(scratch);
  auto* codes = reinterpret_cast<int16_t*>(buffer + weights);
  for (size_t lane = 0; lane < lanes(); ++lane) {
    const size_t channel = channel_in_lane(*this, piece, lane);
    if (channel >= channels) return;
    const auto set = [&](size_t vector, float value) { store_float(value, fp16, packed, vector * lanes() + lane); };
    const float* values = buffer;
    set(0, filter.bias(channel));
    if (quantized) {
      set(1, filter.sum_scale(channel));
      filter.codes(channel, codes);
      std::copy_n(codes, weights, buffer);
    } else {
      values = filter.floats(channel, buffer);
    }
    for (size_t k = 0; k < weights; ++k) set(header_vectors() + k, values[k]);
  }
}

std::optional<DepthwiseLayout> choose_depthwise_layout(const Kernels& kernels, const Machine& machine,
                                                       const Filter& filter, const Grouping& grouping) {
  const bool is_exact = filter.result == GemmResult::kCodes && filter.depth <= kMaxExactDepthwiseTaps;
  if (filter.arithmetic != Arithmetic::kFloat && !is_exact) return std::nullopt;
  const DepthwiseLayout plain{.channels = filter.columns,
                              .weights = filter.depth,
                              .vector_floats = level_for_channels(kernels, machine, filter.columns).lanes,
                              .fp16 = filter.allows_fp16 && filter.depth <= kMaxFp16Products,
                              .quantized = filter.arithmetic == Arithmetic::kStatic};
  DepthwiseLayout spreading = plain;
  spreading.vector_floats = kernels.lanes;
  spreading.spreads = true;
  spreading.groups = grouping.groups;
  spreading.group_depth = grouping.group_depth;
  const bool can_spread =
      kernels.depthwise.spreading_f32.run && !filter.allows_fp16 && spreading.groups_per_vector() != 0;

  if (grouping.groups > 1 && grouping.groups == filter.columns && grouping.group_depth == 1) {
    const size_t shortest_vector = kernels.narrower ? kernels.narrower->lanes : kernels.lanes;
    return can_spread && filter.columns < shortest_vector ? spreading : plain;
  }
  return can_spread && beats_products(spreading, filter, grouping.stride) ? std::optional(spreading) : std::nullopt;
}

}  // namespace weft
