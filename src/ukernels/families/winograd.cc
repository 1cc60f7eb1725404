// Winograd's transforms for floats and 8-bit codes, and the plain sums for float tiles that they would spoil.
#include "ukernels/winograd.h"

#include "ukernels/families/requantize.h"
#include "ukernels/families/tile.h"

namespace weft {
namespace {

// A tile touches too many short runs of memory for the hardware's prefetcher. The address need not be valid.
WEFT_INLINE void prefetch_beyond(const void* pointer, size_t bytes) {
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(pointer) + bytes), 0, 2);
}

// k * a + b.
WEFT_INLINE Floats scale_add(int k, Floats a, Floats b) { return multiply_add(splat(static_cast<float>(k)), a, b); }
WEFT_INLINE Shorts scale_add(int k, Shorts a, Shorts b) { return static_cast<int16_t>(k) * a + b; }
WEFT_INLINE Uints scale_add(int k, Uints a, Uints b) { return static_cast<uint32_t>(k) * a + b; }

// For 8-bit pixels, two passes of this grow 255 to at most 25500, which int16_t holds.
template <class Vector>
WEFT_INLINE void to_points(Vector (&d)[6]) {
  const Vector even = scale_add(-4, d[2], d[4]), odd = scale_add(-4, d[1], d[3]);
  const Vector even2 = d[4] - d[2], odd2 = d[3] - d[1];
  d[0] = scale_add(4, d[0] - d[2], even2);
  d[5] = scale_add(-4, odd2, d[5] - d[3]);
  d[1] = even + odd;
  d[2] = even - odd;
  d[3] = scale_add(2, odd2, even2);
  d[4] = scale_add(-2, odd2, even2);
}

template <class Vector>
WEFT_INLINE void to_points(Vector (&d)[4]) {
  const Vector middle = d[1];
  d[0] = d[0] - d[2];
  d[3] = d[3] - middle;
  d[1] = middle + d[2];
  d[2] = d[2] - middle;
}

// Leaves the m results at the front.
template <class Vector>
WEFT_INLINE void from_points(Vector (&p)[6]) {
  const Vector sum = p[1] + p[2], difference = p[1] - p[2], sum2 = p[3] + p[4], difference2 = p[3] - p[4];
  p[0] = p[0] + sum + sum2;
  p[1] = scale_add(2, difference2, difference);
  p[2] = scale_add(4, sum2, sum);
  p[3] = scale_add(8, difference2, difference) + p[5];
}

template <class Vector>
WEFT_INLINE void from_points(Vector (&p)[4]) {
  p[0] = p[0] + p[1] + p[2];
  p[1] = p[1] - p[2] + p[3];
}

// Applies a one-dimensional transform down the columns of a tile, then along its first kOut rows.
template <size_t kIn, size_t kOut, class Vector, class Load, class Transform, class StoreRow>
WEFT_INLINE void transform_tile(Load load_cell, Transform transform, StoreRow store_row) {
  Vector halfway[kOut][kIn];
  for (size_t x = 0; x < kIn; ++x) {
    Vector column[kIn];
    WEFT_UNROLL
    for (size_t y = 0; y < kIn; ++y) column[y] = load_cell(y * kIn + x);
    transform(column);
    WEFT_UNROLL
    for (size_t y = 0; y < kOut; ++y) halfway[y][x] = column[y];
  }
  for (size_t y = 0; y < kOut; ++y) {
    Vector row[kIn];
    WEFT_UNROLL
    for (size_t x = 0; x < kIn; ++x) row[x] = halfway[y][x];
    transform(row);
    store_row(y, row);
  }
}

template <size_t kCells, class Vector>
WEFT_INLINE void store_cells(const WinogradInput& input, size_t y, size_t offset, const Vector (&row)[kCells]) {
  char* to = advance<char>(input.planes, y * kCells * input.plane_stride + offset);
  WEFT_UNROLL
  for (size_t x = 0; x < kCells; ++x) store(to + x * input.plane_stride, row[x]);
}

// Sums the squares of a tile's cells, each times what the transforms magnify its rounding error by. For F(4, 3) that
// is, along one axis, 7 / 3 at the far points 2 and -2, 1 at infinity, and 1 / 12 at the others. Only cells at a far
// point count: they hold most of the sum, and every pixel is in one of them but the corners, which are added.
struct CellEnergy {
  Floats both_far{}, far_and_infinite{}, light{};

  WEFT_INLINE void add_row(size_t y, const Floats (&row)[6]) {
    const auto add = [&](Floats& total, auto... x)
                         WEFT_INLINE_LAMBDA { ((total = multiply_add(row[x], row[x], total)), ...); };
    if (y == 3 || y == 4) {
      add(light, 0, 1, 2);
      add(both_far, 3, 4);
      add(far_and_infinite, 5);
    } else {
      if (y == 5) add(far_and_infinite, 3, 4);
      if (y != 5) add(light, 3, 4);
      if (y == 0 || y == 5) add(light, 0, 5);
    }
  }

  // The small tile magnifies nothing, so its energy only has to show what is not finite.
  WEFT_INLINE void add_row(size_t /*y*/, const Floats (&row)[4]) {
    light += multiply_add(row[0], row[0], multiply_add(row[1], row[1], row[3] * row[3]));
  }

  WEFT_INLINE Floats total() const {
    constexpr float kFar = 7.0F / 3, kNear = 1.0F / 12;
    return multiply_add(both_far, splat(kFar * kFar),
                        multiply_add(far_and_infinite, splat(kFar), light * (kFar * kNear)));
  }
};

template <size_t kTile>
void transform_float_input(const WinogradInput& given) {
  constexpr size_t kCells = kTile + 2, kCentre = kTile / 2 * (kCells + 1);
  constexpr size_t kCentralPixels[] = {kCentre, kCentre + 1, kCentre + kCells, kCentre + kCells + 1};
  const WinogradInput input = given;  // A copy, which stores cannot alias.
  Floats cells{}, central[4] = {};
  for_each_vector(input.channels, [&](size_t c, size_t count) WEFT_INLINE_LAMBDA {
    const auto load_pixel = [&](size_t i)
                                WEFT_INLINE_LAMBDA { return load(advance<float>(input.pixels[i], 4 * c), count); };
    CellEnergy energy;
    transform_tile<kCells, kCells, Floats>(
        [&](size_t i) WEFT_INLINE_LAMBDA {
          prefetch_beyond(input.pixels[i], 4 * c + input.lookahead);
          return load_pixel(i);
        },
        [](Floats(&line)[kCells]) WEFT_INLINE_LAMBDA { to_points(line); },
        [&](size_t y, Floats(&row)[kCells]) WEFT_INLINE_LAMBDA {
          store_cells(input, y, 4 * c, row);
          energy.add_row(y, row);
        });
    const Floats gains = load_bf16(input.gains + c);
    cells = multiply_add(energy.total(), gains, cells);
    WEFT_UNROLL
    for (size_t i = 0; i < 4; ++i) {
      const Floats pixel = load_pixel(kCentralPixels[i]);
      central[i] = multiply_add(pixel * pixel, gains, central[i]);
    }
  });
  const float upper = smaller(sum_lanes(central[0]), sum_lanes(central[1]));
  const float lower = smaller(sum_lanes(central[2]), sum_lanes(central[3]));
  *input.energies = {sum_lanes(cells), smaller(upper, lower)};
}

template <size_t kTile>
void transform_quantized_input(const WinogradInput& given) {
  constexpr size_t kCells = kTile + 2, kStep = 2 * kLanes;
  const WinogradInput input = given;
  const auto to_unsigned = static_cast<int16_t>(input.flip ^ 0x80);
  const auto offset = static_cast<int16_t>(input.zero_point + 128);
  for_each_vector<kStep>(input.channels, [&](size_t c, size_t count) WEFT_INLINE_LAMBDA {
    transform_tile<kCells, kCells, Shorts>(
        [&](size_t i) WEFT_INLINE_LAMBDA {
          prefetch_beyond(input.pixels[i], c + input.lookahead);
          const uint8_t* from = advance<uint8_t>(input.pixels[i], c);
          if (count == kStep) return (load_shorts(from) ^ to_unsigned) - offset;
          const auto few = load_bytes<Bytes>(from, count);
          return (load_shorts(advance<uint8_t>(&few, 0)) ^ to_unsigned) - offset;
        },
        [](Shorts(&line)[kCells]) WEFT_INLINE_LAMBDA { to_points(line); },
        [&](size_t y, Shorts(&row)[kCells]) WEFT_INLINE_LAMBDA { store_cells(input, y, 2 * c, row); });
  });
}

// Finishes `count` channels from `c` on of output (y, x).
WEFT_INLINE void store_output(const WinogradOutput& tile, size_t y, size_t x, size_t c, size_t count, Floats value) {
  if (tile.residual) {
    const size_t offset = y * tile.residual_row_stride + x * tile.residual_pixel_stride;
    value += load(advance<float>(tile.residual, offset) + c, count);
  }
  float* pixel = advance<float>(tile.output, y * tile.row_stride + x * tile.pixel_stride);
  store(pixel + c, clamp(value, splat(tile.min), splat(tile.max)), count);
}

template <size_t kTile>
void transform_float_output(const WinogradOutput& given) {
  constexpr size_t kCells = kTile + 2;
  const WinogradOutput tile = given;
  for_each_vector(tile.channels, [&](size_t c, size_t count) WEFT_INLINE_LAMBDA {
    transform_tile<kCells, kTile, Floats>(
        [&](size_t i) WEFT_INLINE_LAMBDA { return load(advance<float>(tile.planes, i * tile.plane_stride) + c); },
        [](Floats(&points)[kCells]) WEFT_INLINE_LAMBDA { from_points(points); },
        [&](size_t y, Floats(&row)[kCells]) WEFT_INLINE_LAMBDA {
          WEFT_UNROLL
          for (size_t x = 0; x < kTile; ++x) {
            if (y >= tile.rows || x >= tile.columns) break;
            prefetch_beyond(tile.output, y * tile.row_stride + (x + 2 * kTile) * tile.pixel_stride + 4 * c);
            store_output(tile, y, x, c, count, row[x]);
          }
        });
  });
}

template <size_t kTile>
void measure_pixels(const WinogradInput& input, float* energies) {
  for (size_t i = 0; i < (kTile + 2) * (kTile + 2); ++i) {
    Floats energy{};
    for_each_vector(input.channels, [&](size_t c, size_t count) WEFT_INLINE_LAMBDA {
      const Floats pixel = load(advance<float>(input.pixels[i], 4 * c), count);
      energy = multiply_add(pixel * pixel, load_bf16(input.gains + c), energy);
    });
    energies[i] = sum_lanes(energy);
  }
}

// Undoes the filter transform along one axis: tap = scale * (points[first] + sign * points[second]).
struct TapRecovery {
  size_t first, second;
  float sign, scale;
};
constexpr TapRecovery kTapsOfTile2[3] = {{0, 0, 0, 1}, {1, 2, -1, 1}, {3, 3, 0, 1}};
constexpr TapRecovery kTapsOfTile4[3] = {{0, 0, 0, 4}, {2, 1, -1, 3}, {5, 5, 0, 1}};

// Adds one tap's products to two rows of outputs. `pixels` starts at the first output's pixel under that tap, and
// `weights` at one vector of columns in cell 0.
template <size_t kTile>
WEFT_INLINE void add_tap(const void* const* pixels, size_t channels, const float* weights, const WinogradPanels& panels,
                         size_t tap, Floats (&sums)[2][kTile]) {
  constexpr size_t kCells = kTile + 2;
  const TapRecovery* recoveries = kTile == 2 ? kTapsOfTile2 : kTapsOfTile4;
  const TapRecovery down = recoveries[tap / 3], across = recoveries[tap % 3];
  for (size_t k = 0; k < channels; ++k, weights += panels.columns) {
    const auto along_row = [&](size_t y) WEFT_INLINE_LAMBDA {
      const Floats first = load(advance<float>(weights, (y * kCells + across.first) * panels.cell_bytes));
      const Floats second = load(advance<float>(weights, (y * kCells + across.second) * panels.cell_bytes));
      return multiply_add(splat(across.sign), second, first);
    };
    const Floats unscaled = multiply_add(splat(down.sign), along_row(down.second), along_row(down.first));
    const Floats weight = unscaled * (down.scale * across.scale);
    for_tile<2, kTile>([&](size_t y, size_t x) WEFT_INLINE_LAMBDA {
      sums[y][x] = multiply_add(splat(*advance<float>(pixels[y * kCells + x], 4 * k)), weight, sums[y][x]);
    });
  }
}

template <size_t kTile>
void convolve_directly(const WinogradInput& input, const WinogradPanels& panels, const WinogradOutput& tile) {
  constexpr size_t kCells = kTile + 2;
  for (size_t c = 0; c < tile.channels; c += kLanes) {
    const float* weights = advance<float>(panels.first, c / panels.columns * panels.panel_bytes) + c % panels.columns;
    const Floats bias = load(tile.bias + c);
    for (size_t top = 0; top < tile.rows; top += 2) {
      Floats sums[2][kTile];
      for_tile<2, kTile>([&](size_t y, size_t x) WEFT_INLINE_LAMBDA { sums[y][x] = bias; });
#pragma GCC unroll 1
      for (size_t tap = 0; tap < 9; ++tap) {
        const void* const* pixels = input.pixels + (top + tap / 3) * kCells + tap % 3;
        add_tap<kTile>(pixels, input.channels, weights, panels, tap, sums);
      }
      for_tile<2, kTile>([&](size_t y, size_t x) WEFT_INLINE_LAMBDA {
        if (top + y < tile.rows && x < tile.columns) store_output(tile, top + y, x, c, tile.channels - c, sums[y][x]);
      });
    }
  }
}

template <size_t kTile>
void transform_quantized_output(const WinogradOutput& given) {
  constexpr size_t kCells = kTile + 2;
  constexpr WinogradFilterTransform kFilter = kTile == 2 ? kWinogradFilter2 : kWinogradFilter4;
  // The results are 4 or 576 = 9 * 64 times too large, and 9 has an inverse modulo 2^32.
  constexpr uint32_t kInverse = kTile == 2 ? 1 : 0x38E38E39;
  constexpr int kShift = kTile == 2 ? 2 : 6;
  const WinogradOutput tile = given;
  const Requantizer codes(tile.requantization);
  for_each_vector(tile.channels, [&](size_t c, size_t count) WEFT_INLINE_LAMBDA {
    transform_tile<kCells, kTile, Uints>(
        [&](size_t i)
            WEFT_INLINE_LAMBDA { return load_as<Uints>(advance<char>(tile.planes, i * tile.plane_stride + 4 * c)); },
        [&](Uints(&points)[kCells]) WEFT_INLINE_LAMBDA {
          WEFT_UNROLL
          for (size_t i = 0; i < kCells; ++i) points[i] *= static_cast<uint32_t>(kFilter.factors[i]);
          from_points(points);
        },
        [&](size_t y, Uints(&row)[kCells]) WEFT_INLINE_LAMBDA {
          WEFT_UNROLL
          for (size_t x = 0; x < kTile; ++x) {
            if (y >= tile.rows || x >= tile.columns) break;
            const Floats sum = to_floats(bits_as<Ints>(row[x] * kInverse) >> kShift);
            const Floats steps[1][1] = {{(sum + load(tile.bias + c)) * load(tile.scales + c)}};
            codes.store(advance<char>(tile.output, y * tile.row_stride + x * tile.pixel_stride + c), 0, steps, count);
          }
        });
  });
}

template <size_t kTile>
constexpr WinogradKernel kFloatKernel = {kTile, transform_float_input<kTile>, transform_float_output<kTile>,
                                         measure_pixels<kTile>, convolve_directly<kTile>};
template <size_t kTile>
constexpr WinogradKernel kQuantizedKernel = {kTile, transform_quantized_input<kTile>,
                                             transform_quantized_output<kTile>};

}  // namespace

extern const WinogradKernels WEFT_EXPORTED(winograd) = {.f32 = {kFloatKernel<2>, kFloatKernel<4>},
                                                        .quantized = {kQuantizedKernel<2>, kQuantizedKernel<4>}};

}  // namespace weft
