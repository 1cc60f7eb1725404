#include "ukernels/winograd.h"

#include "ukernels/families/requantize.h"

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

template <size_t kTile, bool kQuantized>
void transform_input(const WinogradInput& given) {
  constexpr size_t kCells = kTile + 2, kStep = kQuantized ? 2 * kLanes : kLanes;
  const WinogradInput input = given;  // A copy, which stores cannot alias.
  const auto to_unsigned = static_cast<int16_t>(input.flip ^ 0x80),
             offset = static_cast<int16_t>(input.zero_point + 128);
  for_each_vector<kStep>(input.channels, [&](size_t c, size_t count) WEFT_INLINE_LAMBDA {
    const auto load_cell = [&](size_t i) WEFT_INLINE_LAMBDA {
      prefetch_beyond(input.pixels[i], c * (kQuantized ? 1 : 4) + input.lookahead);
      if constexpr (kQuantized) {
        const uint8_t* from = advance<uint8_t>(input.pixels[i], c);
        if (count == kStep) return (load_shorts(from) ^ to_unsigned) - offset;
        const auto few = load_bytes<Bytes>(from, count);
        return (load_shorts(advance<uint8_t>(&few, 0)) ^ to_unsigned) - offset;
      } else {
        return load(advance<float>(input.pixels[i], 4 * c), count);
      }
    };
    using Vector = decltype(load_cell(0));
    transform_tile<kCells, kCells, Vector>(
        load_cell, [](Vector(&cells)[kCells]) WEFT_INLINE_LAMBDA { to_points(cells); },
        [&](size_t y, Vector(&row)[kCells]) WEFT_INLINE_LAMBDA {
          char* to = advance<char>(input.planes, y * kCells * input.plane_stride + c * (kVectorBytes / kStep));
          WEFT_UNROLL
          for (size_t x = 0; x < kCells; ++x) store(to + x * input.plane_stride, row[x]);
        });
  });
}

template <size_t kTile>
void transform_float_output(const WinogradOutput& given) {
  constexpr size_t kCells = kTile + 2;
  const WinogradOutput tile = given;
  const Floats min = splat(tile.min), max = splat(tile.max);
  for_each_vector(tile.channels, [&](size_t c, size_t count) WEFT_INLINE_LAMBDA {
    transform_tile<kCells, kTile, Floats>(
        [&](size_t i) WEFT_INLINE_LAMBDA { return load(advance<float>(tile.planes, i * tile.plane_stride) + c); },
        [](Floats(&points)[kCells]) WEFT_INLINE_LAMBDA { from_points(points); },
        [&](size_t y, Floats(&row)[kCells]) WEFT_INLINE_LAMBDA {
          WEFT_UNROLL
          for (size_t x = 0; x < kTile; ++x) {
            if (y >= tile.rows || x >= tile.columns) break;
            Floats value = row[x] + load(tile.bias + c);
            prefetch_beyond(tile.output, y * tile.row_stride + (x + 2 * kTile) * tile.pixel_stride + 4 * c);
            if (tile.residual) {
              value +=
                  load(advance<float>(tile.residual, y * tile.residual_row_stride + x * tile.residual_pixel_stride) + c,
                       count);
            }
            store(advance<float>(tile.output, y * tile.row_stride + x * tile.pixel_stride) + c, clamp(value, min, max),
                  count);
          }
        });
  });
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

}  // namespace

extern const WinogradKernels WEFT_EXPORTED(winograd) = {
    .f32 = {{2, transform_input<2, false>, transform_float_output<2>},
            {4, transform_input<4, false>, transform_float_output<4>}},
    .quantized = {{2, transform_input<2, true>, transform_quantized_output<2>},
                  {4, transform_input<4, true>, transform_quantized_output<4>}}};

}  // namespace weft
