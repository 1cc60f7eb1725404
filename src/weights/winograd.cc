#include "weights/winograd.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

#include "ukernels/integer_gemm.h"
#include "weights/matrix_choice.h"

namespace weft {
namespace {

constexpr size_t kFilterTaps = 9;
// Transformed weights are 16 / 9 or 4 times as large, so a small gain is not worth having.
constexpr double kLeastWinogradGain = 1.15;
constexpr size_t kMaxLargeTileBytes = size_t{16} << 20;
// Past this many channels the large tile's rounding alone would send float tiles to the guard's plain sums.
constexpr size_t kMaxLargeTileDepth = 1024;

// The gains are padded to this, which is a whole number of vectors at every level.
constexpr size_t kGainsGranule = 16;

const WinogradFilterTransform& filter_transform(size_t tile) { return tile == 2 ? kWinogradFilter2 : kWinogradFilter4; }

WinogradLayout winograd_layout(const Kernels& kernels, const Machine& machine, const Filter& filter, size_t tile) {
  using Tiles = std::span<const GemmKernel>;
  const Tiles tiles = filter.arithmetic == Arithmetic::kFloat
                          ? Tiles(level_for_columns(kernels, machine, filter.columns).gemm.f32)
                          : Tiles(kernels.integer_gemm.i16);
  const size_t depth = filter.depth / kFilterTaps, side = tile + 2;
  WinogradLayout layout{
      tile, panels_for(best_tile(tiles, machine, filter.columns, depth), side * side, filter.columns, depth)};
  layout.cells.has_headers = false;
  return layout;
}

bool is_too_large(const WinogradLayout& layout) {
  if (layout.tile == 2) return false;
  return layout.cells.bytes() > kMaxLargeTileBytes ||
         (!layout.cells.is_integer() && layout.cells.depth > kMaxLargeTileDepth);
}

// `taps` is a plain panel's weights: nine runs of `count`, each laid out as the weights of one cell's panel are.
template <class Weight>
void transform_panel(const WinogradFilterTransform& transform, size_t cells, const Weight* taps, size_t count,
                     std::byte* first_cell, size_t cell_stride) {
  constexpr size_t kChunk = 8;  // Divides every panel's width, and is a fixed count that compilers vectorise.
  const auto point = [&](size_t i, size_t tap) {
    const double fraction =
        std::is_integral_v<Weight> ? 1 : static_cast<double>(transform.factors[i]) / transform.divisor;
    return static_cast<Weight>(transform.taps[i][tap] * fraction);
  };
  std::vector<Weight> rows(3 * round_up(count, kChunk)), cell(round_up(count, kChunk)),
      padded(kFilterTaps * count + kChunk);
  std::copy_n(taps, kFilterTaps * count, padded.begin());
  const auto combine = [&](size_t i, const Weight* __restrict from, size_t stride, Weight* __restrict to) {
    const Weight a = point(i, 0), b = point(i, 1), c = point(i, 2);
    for (size_t k = 0; k < cell.size() / kChunk * kChunk; ++k) {
      to[k] = a * from[k] + b * from[stride + k] + c * from[2 * stride + k];
    }
  };
  for (size_t y = 0; y < cells; ++y) {
    for (size_t kx = 0; kx < 3; ++kx) combine(y, &padded[kx * count], 3 * count, &rows[kx * cell.size()]);
    for (size_t x = 0; x < cells; ++x) {
      combine(x, rows.data(), cell.size(), cell.data());
      std::memcpy(first_cell + (y * cells + x) * cell_stride, cell.data(), count * sizeof(Weight));
    }
  }
}

// Adds the squares of a plain panel's nine runs of `count` weights.
void add_squares(const float* __restrict taps, size_t count, float* __restrict squares) {
  for (size_t tap = 0; tap < kFilterTaps; ++tap, taps += count) {
    for (size_t i = 0; i < count / 4 * 4; ++i) squares[i] += taps[i] * taps[i];
  }
}

}  // namespace

size_t WinogradLayout::bytes() const {
  return cells.bytes() + (cells.is_integer() ? 0 : round_up(cells.depth, kGainsGranule) * sizeof(uint16_t));
}

void WinogradLayout::pack_cells(const Filter& filter, std::byte* packed) const {
  PanelLayout plain = cells;
  plain.groups = 1;
  plain.depth = filter.depth;
  const size_t count = cells.depth * cells.width;
  std::vector<std::byte> taps(plain.panel_bytes()), scratch(plain.scratch_bytes());
  std::vector<float> squares(cells.is_integer() ? 0 : count);
  for (size_t p = 0; p < cells.group_panels(); ++p) {
    pack_panel(plain, filter, p, nullptr, taps.data(), scratch.data());
    const auto transform = [&]<class Weight>(const Weight* weights) {
      transform_panel(filter_transform(tile), tile + 2, weights, count, packed + p * cells.panel_bytes(),
                      cells.group_bytes());
    };
    if (cells.is_integer()) {
      transform(reinterpret_cast<const int16_t*>(taps.data()));
    } else {
      transform(reinterpret_cast<const float*>(taps.data()));
      add_squares(reinterpret_cast<const float*>(taps.data()), count, squares.data());
    }
  }

  auto* gains = reinterpret_cast<uint16_t*>(packed + cells.bytes());
  std::memset(gains, 0, bytes() - cells.bytes());
  for (size_t k = 0; k < squares.size() / cells.width; ++k) {
    const float* row = &squares[k * cells.width];
    const float mean = std::accumulate(row, row + cells.width, 0.0F) / static_cast<float>(kFilterTaps * filter.columns);
    gains[k] = std::bit_cast<uint32_t>(mean) >> 16;
  }
}

void WinogradLayout::pack_headers(const Filter& filter, std::byte* packed) const {
  std::memset(packed, 0, headers_bytes());
  auto* bias = reinterpret_cast<float*>(packed);
  float* rest = bias + padded_columns();
  for (size_t column = 0; column < filter.columns; ++column) {
    bias[column] = filter.bias(column);
    if (cells.is_integer()) {
      rest[column] = filter.sum_scale(column);
    } else {
      *rest += bias[column] * bias[column] / static_cast<float>(filter.columns);
    }
  }
}

WinogradCost::WinogradCost(const Kernels& kernels, const Machine& machine, const WinogradLayout& layout, size_t tiles) {
  // Measured: the cycles that a transform spends on one vector of a cell, and how much faster 16-bit inputs are.
  constexpr double kSmallTileCycles = 2.5, kLargeTileCycles = 3, kShortsGain = 1.5;
  constexpr size_t kStepsToStartAndStore = 3;
  const PanelLayout& panels = layout.cells;
  const size_t lanes = level_for_winograd(kernels, layout).lanes;
  const double cells = static_cast<double>(tiles) * static_cast<double>(panels.groups);
  const auto transform = [&](size_t channels) {
    return cells * static_cast<double>(divide_up(channels, lanes) + 1) *
           (layout.tile == 2 ? kSmallTileCycles : kLargeTileCycles);
  };
  input_transforms = transform(panels.depth) / (panels.is_integer() ? kShortsGain : 1);
  output_transforms = transform(panels.columns);
  const size_t cell_products = (panels.depth + kStepsToStartAndStore) * round_up(panels.columns, lanes);
  products = cells * static_cast<double>(cell_products) / multiply_adds_per_cycle(kernel_for(kernels, panels), machine);
  weights = static_cast<double>(panels.bytes()) / machine.scattered_bytes_per_cycle;
}

double WinogradCost::total() const { return input_transforms + std::max(products, weights) + output_transforms; }

const Kernels& level_for_winograd(const Kernels& kernels, const WinogradLayout& layout) {
  return layout.cells.width % kernels.lanes == 0 ? kernels : *kernels.narrower;
}

bool suits_winograd(const Filter& filter, const Window& window) {
  const auto fits = [](const WindowAxis& axis) { return axis.size == 3 && axis.stride == 1 && axis.dilation == 1; };
  if (!fits(window.y) || !fits(window.x)) return false;
  // The 16-bit kernels take channels in pairs, which must not straddle two taps.
  return filter.arithmetic == Arithmetic::kFloat || (filter.result == GemmResult::kCodes && filter.depth % 2 == 0);
}

int64_t largest_sum(const Filter& filter) {
  std::vector<int16_t> codes(filter.depth);
  int64_t largest = 0;
  for (size_t column = 0; column < filter.columns; ++column) {
    filter.codes(column, codes.data());
    int64_t sum = 0;
    for (const int16_t code : codes) sum += std::abs(code);
    largest = std::max(largest, 255 * sum);
  }
  return largest;
}

std::optional<WinogradLayout> choose_winograd(const Kernels& kernels, const Machine& machine, const Filter& filter,
                                              const Window& window, const std::function<int64_t()>& find_largest_sum) {
  const PanelLayout plain = choose_panel_layout(kernels, machine, filter, 1);
  const double plain_cycles = product_cycles(kernels, machine, plain, window.output_pixels());
  double least = plain_cycles / kLeastWinogradGain;
  std::optional<WinogradLayout> best;
  for (const size_t tile : {2, 4}) {
    const WinogradLayout layout = winograd_layout(kernels, machine, filter, tile);
    const size_t tiles = window.batch * divide_up(window.y.output, tile) * divide_up(window.x.output, tile);
    const double cycles = WinogradCost(kernels, machine, layout, tiles).total();
    if (cycles >= least || is_too_large(layout)) continue;
    if (layout.cells.is_integer() && find_largest_sum() >= filter_transform(tile).exact_below) continue;
    least = cycles;
    best = layout;
  }
  return best;
}

}  // namespace weft
