#include "weights/vector_width.h"

#include <algorithm>

#include "base/arithmetic.h"

namespace weft {
namespace {

// Of the rate that a kernel states. Split vectors still take fewer instructions, which is worth a few percent.
double share_of_rate(size_t lanes, const Machine& machine) {
  constexpr size_t kWideLanes = 16;
  constexpr double kSplitShare = 0.53;
  return lanes == kWideLanes && machine.splits_wide_vectors ? kSplitShare : 1;
}

double cycles_per_step(const GemmKernel& tile, const Machine& machine, size_t columns) {
  // A last, narrower tile costs more than its width, by about half a vector where it has too few sums in flight.
  const size_t padded = round_up(columns, tile.lanes);
  const size_t last_sums = padded % tile.columns / tile.lanes * tile.rows;
  return static_cast<double>(padded + (last_sums == 0 ? 0 : tile.lanes / (last_sums < 12 ? 2 : 4))) /
         multiply_adds_per_cycle(tile, machine);
}

}  // namespace

double multiply_adds_per_cycle(const GemmKernel& kernel, const Machine& machine) {
  return kernel.rate * share_of_rate(kernel.lanes, machine);
}

const GemmKernel& best_tile(std::span<const GemmKernel> tiles, const Machine& machine, size_t columns, size_t depth) {
  return *std::ranges::min_element(tiles, {}, [&](const GemmKernel& tile) {
    // A wide tile gains only if it is filled, and if two panels and the rows that meet them stay in the cache.
    const bool fits = depth <= machine.l2_bytes / 3 / (tile.columns * tile.input_bytes);
    const bool suits = fits && tile.columns <= round_up(columns, tile.lanes);
    return cycles_per_step(tile, machine, columns) * (suits || tile.columns <= 2 * tile.lanes ? 1 : 2);
  });
}

const Kernels& level_for_columns(const Kernels& kernels, const Machine& machine, size_t columns) {
  if (!kernels.narrower) return kernels;
  const auto cycles = [&](const Kernels& level) {
    return cycles_per_step(best_tile(level.gemm.f32, machine, columns, 0), machine, columns);
  };
  return columns <= kernels.narrower->lanes || cycles(*kernels.narrower) < cycles(kernels) ? *kernels.narrower
                                                                                           : kernels;
}

const Kernels& level_for_channels(const Kernels& kernels, const Machine& machine, size_t channels) {
  if (!kernels.narrower) return kernels;
  // Channels that do not fill one vector go pixel by pixel, at about the cost of three.
  const auto cycles = [&](const Kernels& level) {
    const size_t vectors = channels < level.lanes ? 3 : divide_up(channels, level.lanes);
    return static_cast<double>(vectors) / share_of_rate(level.lanes, machine);
  };
  return cycles(*kernels.narrower) < cycles(kernels) ? *kernels.narrower : kernels;
}

}  // namespace weft
