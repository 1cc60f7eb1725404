// Decides which float tiles Winograd's algorithm may compute. Its transforms add every pixel of a tile into outputs
// whose window does not hold it, and rely on that to cancel. It does not for a NaN or an infinity, and a very large
// pixel leaves its rounding error behind. The decision depends on the tile's pixels alone, so not on threads or tiling.
#pragma once

#include "ukernels/winograd.h"

namespace weft {

class WinogradGuard {
 public:
  // `bias_energy` is the mean square of the bias.
  WinogradGuard(const WinogradKernel& kernel, size_t channels, float bias_energy);

  // For a tile that has just been transformed, of which `rows` by `columns` outputs are wanted.
  bool accepts(const WinogradInput& tile, size_t rows, size_t columns) const;

 private:
  bool tolerates(float error_energy, float window_energy) const;
  float least_window_energy(const WinogradInput& tile, size_t rows, size_t columns) const;

  const WinogradKernel& kernel_;
  float error_per_energy_;  // In squared tolerances.
  float bias_energy_;
};

}  // namespace weft
