#include "operators/vector_width.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/cpu.h"

namespace weft {
namespace {

// Of the rate that a kernel states. Split vectors still take fewer instructions, which is worth a few percent.
double share_of_rate(size_t lanes) { return lanes == 16 && host_cpu().splits_avx512 ? 0.53 : 1; }

double cycles_per_step(const GemmKernel& tile, size_t columns) {
  // A last, narrower tile has too few sums in flight, and costs about half a vector more than its width.
  const size_t padded = round_up(columns, tile.lanes);
  return static_cast<double>(padded + (padded % tile.columns ? tile.lanes / 2 : 0)) / multiply_adds_per_cycle(tile);
}

}  // namespace

double multiply_adds_per_cycle(const GemmKernel& kernel) { return kernel.rate * share_of_rate(kernel.lanes); }

const GemmKernel& best_tile(std::span<const GemmKernel> tiles, size_t columns) {
  return *std::ranges::min_element(tiles, {}, [&](const GemmKernel& tile) { return cycles_per_step(tile, columns); });
}

const Kernels& level_for_columns(const Kernels& kernels, size_t columns) {
  if (!kernels.narrower) return kernels;
  const auto cycles = [&](const Kernels& level) {
    return cycles_per_step(best_tile(level.gemm.f32, columns), columns);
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
