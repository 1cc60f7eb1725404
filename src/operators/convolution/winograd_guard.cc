// Estimates a tile's error from its energies, and compares it with the size of its smallest output.
#include "operators/convolution/winograd_guard.h"

#include <algorithm>
#include <cmath>

namespace weft {
namespace {

// The error that an output may have, as a share of the size of its own window's products.
constexpr float kTolerance = 1e-4F;
// An output below 1 may have ten times that share, up to an error of kTolerance itself. This is that factor's square.
constexpr float kSmallOutputAllowance = 100;

// A sum of n products is off by about a third of kRounding * sqrt(n) of its size, so this is three deviations.
constexpr float kRounding = 0x1p-24F;
constexpr size_t kTransformRoundings = 32;  // What the three transforms add to n.

}  // namespace

WinogradGuard::WinogradGuard(const WinogradKernel& kernel, size_t channels, float bias_energy)
    : kernel_(kernel), bias_energy_(bias_energy) {
  // The small tile adds only its central pixels to every output, and those lie in every window.
  const bool leaks = kernel.tile > 2;
  const float rounding = leaks ? kRounding / kTolerance : 0;
  error_per_energy_ = rounding * rounding * static_cast<float>(channels + kTransformRoundings);
}

bool WinogradGuard::accepts(const WinogradInput& tile, size_t rows, size_t columns) const {
  if (!std::isfinite(tile.energies->cells)) return false;
  const float error_energy = error_per_energy_ * tile.energies->cells;
  if (tolerates(error_energy, tile.energies->centre)) return true;
  return tolerates(error_energy, least_window_energy(tile, rows, columns));
}

bool WinogradGuard::tolerates(float error_energy, float window_energy) const {
  const float for_small_outputs = std::min(1.0F, kSmallOutputAllowance * (window_energy + bias_energy_));
  return error_energy <= std::max(window_energy, for_small_outputs);
}

float WinogradGuard::least_window_energy(const WinogradInput& tile, size_t rows, size_t columns) const {
  float pixels[kMaxWinogradCells];
  kernel_.measure_pixels(tile, pixels);
  const size_t side = kernel_.tile + 2;
  const auto three_from = [&](size_t i) { return pixels[i] + pixels[i + 1] + pixels[i + 2]; };
  float least = INFINITY;
  for (size_t y = 0; y < rows; ++y) {
    for (size_t first = y * side; first < y * side + columns; ++first) {
      least = std::min(least, three_from(first) + three_from(first + side) + three_from(first + 2 * side));
    }
  }
  return least;
}

}  // namespace weft
