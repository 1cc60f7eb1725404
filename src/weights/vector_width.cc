#include "weights/vector_width.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/cpu.h"

namespace weft {
namespace {

// Of the rate that a kernel states. Split vectors still take fewer instructions, which is worth a few percent.
double share_of_rate(size_t lanes) { return lanes == 16 && host_cpu().splits_avx512 ? 0.53 : 1; }

double cycles_per_step(const GemmKernel& tile, size_t columns) {
  // A last, narrower tile costs more than its width, by about half a vector where it has too few sums in flight.
  const size_t padded = round_up(columns, tile.lanes);
  const size_t last_sums = padded % tile.columns / tile.lanes * tile.rows;
  return static_cast<double>(padded + (last_sums == 0 ? 0 : tile.lanes / (last_sums < 12 ? 2 : 4))) /
         multiply_adds_per_cycle(tile);
}

}  // namespace

double multiply_adds_per_cycle(const GemmKernel& kernel) { return kernel.rate * share_of_rate(kernel.lanes); }

const GemmKernel& best_tile(std::span<const GemmKernel> tiles, size_t columns, size_t depth) {
  return *std::ranges::min_element(tiles, {}, [&](const GemmKernel& tile) {
    // A wide tile gains only if it is filled, and if two panels and the rows that meet them stay in the cache.
    const bool suits = tile.columns <= round_up(columns, tile.lanes) &&
                       depth <= host_cpu().l2_bytes / 3 / (tile.columns * tile.input_bytes);
    return cycles_per_step(tile, columns) * (suits || tile.columns <= 2 * tile.lanes ? 1 : 2);
  });
}

const Kernels& level_for_columns(const Kernels& kernels, size_t columns) {
  if (!kernels.narrower) return kernels;
  const auto cycles = [&](const Kernels& level) {
    return cycles_per_step(best_tile(level.gemm.f32, columns, 0), columns);
  };
  return columns <= kernels.narrower->lanes || cycles(*kernels.narrower) < cycles(kernels) ? *kernels.narrower
                                                                                           : kernels;
}

const Kernels& level_for_channels(const Kernels& kernels, size_t channels) {
  if (!kernels.narrower) return kernels;
  // A partial vector goes pixel by pixel, at about the cost of three whole ones.
  const auto cycles = [&](const Kernels& level) {
    const size_t vectors = channels / level.lanes + (channels % level.lanes ? 3 : 0);
    return static_cast<double>(vectors) / share_of_rate(level.lanes);
  };
  return cycles(*kernels.narrower) < cycles(kernels) ? *kernels.narrower : kernels;
}

}  // namespace weft
