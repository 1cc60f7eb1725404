#include "weights/winograd.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

namespace weft {
namespace {

constexpr size_t kFilterTaps = 9;
// Transformed weights are 16 / 9 or 4 times as large, so a small gain is not worth having.
constexpr double kLeastWinogradGain = 1.15;
constexpr size_t kMaxLargeTileBytes = size_t{16} << 20;
// Past this many channels the large tile's rounding alone would send float tiles to the guard's plain sums.
constexpr size_t kMaxLargeTileDepth = 1024;

const WinogradFilterTransform& filter_transform(const WinogradKernel& transforms) {
  return transforms.tile == 2 ? kWinogradFilter2 : kWinogradFilter4;
}

PanelLayout winograd_layout(const Kernels& kernels, const WinogradKernel& transforms, const Filter& filter) {
  using Tiles = std::span<const GemmKernel>;
  const Tiles tiles = filter.arithmetic == Arithmetic::kFloat
                          ? Tiles(level_for_columns(kernels, filter.columns).gemm.f32)
                          : Tiles(kernels.integer_gemm.i16);
  const size_t depth = filter.depth / kFilterTaps;
  return {&best_tile(tiles, filter.columns, depth), (transforms.tile + 2) * (transforms.tile + 2), filter.columns,
          depth};
}

// No input can drive a sum of this filter further from zero.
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
    for (size_t k = 0; k < cell.size() / kChunk * kChunk; ++k)
      to[k] = a * from[k] + b * from[stride + k] + c * from[2 * stride + k];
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

PackedWinograd::PackedWinograd(const Kernels& kernels, const WinogradKernel& transforms, const Filter& filter,
                               const Allocator& allocator)
    : kernels(kernels),
      transforms(transforms),
      layout(winograd_layout(kernels, transforms, filter)),
      data(allocator.allocate(layout.groups * layout.group_bytes())),
      bias(layout.is_integer() ? layout.group_panels() * layout.kernel->columns : 0),
      scales(bias.size()),
      gains(layout.is_integer() ? 0 : round_up(layout.depth, kernels.lanes)) {
  for (size_t column = 0; column < filter.columns; ++column) {
    if (layout.is_integer()) {
      bias[column] = filter.bias(column);
      scales[column] = filter.sum_scale(column);
    } else {
      bias_energy += filter.bias(column) * filter.bias(column) / static_cast<float>(filter.columns);
    }
  }
  std::vector<float> squares(layout.is_integer() ? 0 : layout.depth * layout.kernel->columns);
  const PanelLayout plain{layout.kernel, 1, filter.columns, filter.depth};
  std::vector<std::byte> panel(plain.panel_bytes()), scratch(packing_scratch_bytes(plain));
  const size_t count = layout.depth * layout.kernel->columns, cells = transforms.tile + 2,
               header = layout.header_bytes();
  for (size_t p = 0; p < layout.group_panels(); ++p) {
    pack_panel(plain, filter, p, panel.data(), scratch.data());
    std::byte* first_cell = data.data() + p * layout.panel_bytes();
    for (size_t cell = 0; cell < layout.groups; ++cell)
      std::memset(first_cell + cell * layout.group_bytes(), 0, header);
    const auto transform = [&]<class Weight>(const Weight* taps) {
      transform_panel(filter_transform(transforms), cells, taps, count, first_cell + header, layout.group_bytes());
    };
    layout.is_integer() ? transform(reinterpret_cast<const int16_t*>(&panel[header]))
                        : transform(reinterpret_cast<const float*>(&panel[header]));
    if (layout.is_integer()) continue;
    const size_t bias_cell = transforms.tile == 2 ? kWinogradBiasCell<2> : kWinogradBiasCell<4>;
    std::memcpy(first_cell + bias_cell * layout.group_bytes(), panel.data(), header);
    add_squares(reinterpret_cast<const float*>(&panel[header]), count, squares.data());
  }
  for (size_t k = 0; k * layout.kernel->columns < squares.size(); ++k) {
    const float* row = &squares[k * layout.kernel->columns];
    const float sum = std::accumulate(row, row + layout.kernel->columns, 0.0F);
    gains[k] = std::bit_cast<uint32_t>(sum / static_cast<float>(kFilterTaps * filter.columns)) >> 16;
  }
}

WinogradCost::WinogradCost(const Kernels& kernels, const WinogradKernel& transforms, const PanelLayout& layout,
                           size_t tiles) {
  const double cells = static_cast<double>(tiles) * static_cast<double>(layout.groups);
  const double cycles_per_vector = transforms.tile == 2 ? 2.5 : 3;
  const auto vectors = [&](size_t channels) { return static_cast<double>(divide_up(channels, kernels.lanes) + 1); };
  input_transforms = cells * vectors(layout.depth) * cycles_per_vector / (layout.is_integer() ? 1.5 : 1);
  output_transforms = cells * vectors(layout.columns) * cycles_per_vector;
  // Each row of a product also starts and stores its sums.
  products = cells * static_cast<double>((layout.depth + 3) * round_up(layout.columns, kernels.lanes)) /
             multiply_adds_per_cycle(*layout.kernel);
  weights = static_cast<double>(layout.groups * layout.group_bytes()) / 6;
}

double WinogradCost::total() const { return input_transforms + std::max(products, weights) + output_transforms; }

const Kernels& level_for_winograd(const Kernels& kernels, const Filter& filter) {
  const PanelLayout layout = winograd_layout(kernels, kernels.winograd.f32[0], filter);
  return layout.kernel->columns % kernels.lanes == 0 ? kernels : *kernels.narrower;
}

const WinogradKernel* choose_winograd(const Kernels& kernels, const Filter& filter, const Window& window) {
  const auto fits = [](const WindowAxis& axis) { return axis.size == 3 && axis.stride == 1 && axis.dilation == 1; };
  if (!fits(window.y) || !fits(window.x) || filter.arithmetic == Arithmetic::kDynamic || filter.depth == 0)
    return nullptr;
  const bool quantized = filter.arithmetic == Arithmetic::kStatic;
  // The 16-bit kernels take channels in pairs, which must not straddle two taps.
  if (quantized && filter.depth % 2 != 0) return nullptr;

  const PanelLayout plain = choose_panel_layout(kernels, filter, 1, window.output_pixels());
  const size_t columns = round_up(filter.columns, plain.kernel->lanes);
  double least = static_cast<double>(window.output_pixels()) * static_cast<double>(filter.depth * columns) /
                 multiply_adds_per_cycle(*plain.kernel) / kLeastWinogradGain;
  const int64_t largest = quantized ? largest_sum(filter) : 0;
  const WinogradKernel* best = nullptr;
  for (const WinogradKernel& transforms : quantized ? kernels.winograd.quantized : kernels.winograd.f32) {
    const size_t tiles =
        window.batch * divide_up(window.y.output, transforms.tile) * divide_up(window.x.output, transforms.tile);
    const PanelLayout layout = winograd_layout(kernels, transforms, filter);
    if (largest >= filter_transform(transforms).exact_below) continue;
    if (transforms.tile > 2 && layout.groups * layout.group_bytes() > kMaxLargeTileBytes) continue;
    if (transforms.tile > 2 && !quantized && layout.depth > kMaxLargeTileDepth) continue;
    const double cycles = WinogradCost(kernels, transforms, layout, tiles).total();
    if (cycles < least) {
      least = cycles;
      best = &transforms;
    }
  }
  return best;
}

}  // namespace weft
