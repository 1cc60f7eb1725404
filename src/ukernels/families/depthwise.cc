#include "ukernels/depthwise.h"

#include "ukernels/families/requantize.h"
#include "ukernels/families/tile.h"

namespace weft {
namespace {

struct FloatPixels {
  static constexpr size_t kElementBytes = 4;

  WEFT_INLINE explicit FloatPixels(const DepthwiseRun& /*run*/) {}
  WEFT_INLINE static Floats start(const float* group) { return weft::load(group); }
  WEFT_INLINE static Floats load(const char* from, size_t count) { return weft::load(advance<float>(from, 0), count); }

  template <size_t kPixels, size_t kVectors>
  WEFT_INLINE static void finish(const DepthwiseRun& run, char* to, const float* const* /*groups*/,
                                 Floats (&sums)[kPixels][kVectors], size_t count) {
    if (run.clamps) clamp_tile(sums, run.min, run.max);
    store_tile(advance<float>(to, 0), run.output_stride, sums, count);
  }
};

struct QuantizedPixels {
  static constexpr size_t kElementBytes = 1;

  // A byte placed in the low bits of 2^23 is that float plus the byte, which spares a conversion.
  WEFT_INLINE explicit QuantizedPixels(const DepthwiseRun& run)
      : pattern(splat(0x4B000000 | (run.input_flip ^ 0x80))),
        offset(splat(0x1p23F + static_cast<float>(run.input_zero_point + 128))) {}
  WEFT_INLINE static Floats start(const float* /*group*/) { return Floats{}; }
  WEFT_INLINE Floats load(const char* from, size_t count) const {
    return bits_as<Floats>(load_widened(advance<uint8_t>(from, 0), count) ^ pattern) - offset;
  }

  template <size_t kPixels, size_t kVectors>
  WEFT_INLINE static void finish(const DepthwiseRun& run, char* to, const float* const* groups,
                                 Floats (&sums)[kPixels][kVectors], size_t count) {
    for_tile<kPixels, kVectors>([&](size_t x, size_t v) WEFT_INLINE_LAMBDA {
      sums[x][v] = (sums[x][v] + weft::load(groups[v])) * weft::load(groups[v] + kLanes);
    });
    Requantizer(run.requantization).store(to, run.output_stride, sums, count);
  }

  Ints pattern;
  Floats offset;
};

// A tile is kPixels neighbouring outputs by kVectors of channels. Each input is loaded once for every row of taps, and
// used by all the outputs that it is under.
template <class Pixels, size_t kWidth, size_t kStride, size_t kFittingPixels, size_t kMaxVectors>
struct Depthwise {
  static constexpr size_t kMaxPixels = smaller(kFittingPixels, 2 * kTallestTile);

  // Moves through the channels of one place in the run.
  struct Cursor {
    WEFT_INLINE Cursor(const DepthwiseRun& run, size_t x)
        : begin(-run.first_column - static_cast<ptrdiff_t>(x * kStride)),
          end(begin + static_cast<ptrdiff_t>(run.columns)),
          input_offset(-begin * run.input_stride),
          group(run.weights),
          output(advance<char>(run.output, x * run.output_stride)) {}

    WEFT_INLINE void skip(const DepthwiseRun& run, size_t channels) {
      input_offset += channels * Pixels::kElementBytes;
      group += channels * run.group_vectors;
      output += channels * Pixels::kElementBytes;
    }

    ptrdiff_t begin, end;  // The tile's columns that lie inside the input.
    uintptr_t input_offset;
    const float* group;
    char* output;
  };

  // `count` is the channels in the last vector; it is less than kLanes only in tiles of one vector.
  template <size_t kPixels, size_t kVectors>
  WEFT_INLINE static void tile(const DepthwiseRun& run, const Pixels& pixels, const Cursor& at, size_t count) {
    constexpr size_t kSpan = (kPixels - 1) * kStride + kWidth;
    const size_t stride = run.input_stride;
    const float* groups[kVectors];
    WEFT_UNROLL
    for (size_t v = 0; v < kVectors; ++v) groups[v] = at.group + v * run.group_vectors * kLanes;
    Floats sums[kPixels][kVectors];
    for_tile<kPixels, kVectors>([&](size_t x, size_t v) WEFT_INLINE_LAMBDA { sums[x][v] = Pixels::start(groups[v]); });

    for (const DepthwiseTaps *row = run.rows, *last = row + run.row_count; row != last; ++row) {
      Floats weights[kVectors][kWidth];
      for_tile<kVectors, kWidth>([&](size_t v, size_t k) WEFT_INLINE_LAMBDA {
        weights[v][k] = load(groups[v] + row->weight_offset + k * kLanes);
      });
      uintptr_t input = reinterpret_cast<uintptr_t>(row->input) + at.input_offset;
      WEFT_UNROLL
      for (size_t i = 0; i < kSpan; ++i) {
        // Every other column is reached by indexing, which halves the additions.
        if (i != 0 && i % 2 == 0) input = in_register(input + 2 * stride);
        const auto column = static_cast<ptrdiff_t>(i);
        if (i + 1 < kWidth && column < at.begin) [[unlikely]]
          continue;
        if (i + kWidth > kSpan && column >= at.end) [[unlikely]]
          break;
        const char* pixel = reinterpret_cast<const char*>(input + i % 2 * stride);
        WEFT_UNROLL
        for (size_t v = 0; v < kVectors; ++v) {
          const Floats value = in_register(pixels.load(pixel + v * kLanes * Pixels::kElementBytes, count));
          WEFT_UNROLL
          for (size_t k = 0; k < kWidth; ++k) {
            if (i < k || (i - k) % kStride != 0 || (i - k) / kStride >= kPixels) continue;
            Floats& sum = sums[(i - k) / kStride][v];
            sum = multiply_add(value, weights[v][k], sum);
          }
        }
      }
    }
    // A tile's many short streams defeat the hardware's prefetcher.
    if constexpr (kWidth > 1 && Pixels::kElementBytes == 4) {
      for_tile<kStride, kPixels * kStride>([&](size_t y, size_t x) WEFT_INLINE_LAMBDA {
        __builtin_prefetch(reinterpret_cast<const void*>(run.upcoming[y] + at.input_offset + (x + kWidth / 2) * stride),
                           0, 2);
      });
    }
    Pixels::finish(run, at.output, groups, sums, (kVectors - 1) * kLanes + count);
  }

  // Covers the channels that fill whole vectors. The last tile may overlap the one before it.
  template <size_t kPixels>
  [[gnu::noinline]] static void tiles(const DepthwiseRun& given) {
    const DepthwiseRun run = given;  // A copy, which stores cannot alias.
    const Pixels pixels(run);
    for (size_t x = 0; x < run.pixels; x += kPixels) {
      Cursor at(run, smaller(x, run.pixels - kPixels));
      for (size_t left = run.channels / (kMaxVectors * kLanes); left > 0; --left, at.skip(run, kMaxVectors * kLanes)) {
        tile<kPixels, kMaxVectors>(run, pixels, at, kLanes);
      }
      if (run.channels / kLanes % kMaxVectors != 0) tile<kPixels, 1>(run, pixels, at, kLanes);
    }
  }

  [[gnu::noinline]] static void last_channels(const DepthwiseRun& run, size_t count) {
    const Pixels pixels(run);
    for (size_t x = 0; x < run.pixels; ++x) {
      Cursor at(run, x);
      at.skip(run, run.channels - count);
      tile<1, 1>(run, pixels, at, count);
    }
  }

  static void run(const DepthwiseRun& run) {
    const auto cost = [&](size_t width) { return (run.pixels + width - 1) / width * (width + 1); };
    if (run.pixels >= kMaxPixels && cost(kMaxPixels) <= cost(kMaxPixels - 1)) {
      tiles<kMaxPixels>(run);
    } else if (run.pixels >= kMaxPixels - 1) {
      tiles<kMaxPixels - 1>(run);
    } else {
      tiles<1>(run);
    }
    if (run.channels % kLanes != 0) last_channels(run, run.channels % kLanes);
  }

  static constexpr DepthwiseKernel kKernel = {run, kWidth, kStride};
};

}  // namespace

extern const DepthwiseKernels WEFT_EXPORTED(depthwise) = {
    .f32 = {Depthwise<FloatPixels, 1, 1, 4, 2>::kKernel, Depthwise<FloatPixels, 3, 1, 4, 2>::kKernel,
            Depthwise<FloatPixels, 3, 2, 4, 2>::kKernel, Depthwise<FloatPixels, 5, 1, 8, 1>::kKernel,
            Depthwise<FloatPixels, 5, 2, 8, 1>::kKernel},
    .quantized = {Depthwise<QuantizedPixels, 1, 1, 4, 2>::kKernel, Depthwise<QuantizedPixels, 3, 1, 8, 1>::kKernel,
                  Depthwise<QuantizedPixels, 3, 2, 8, 1>::kKernel, Depthwise<QuantizedPixels, 5, 1, 8, 1>::kKernel,
                  Depthwise<QuantizedPixels, 5, 2, 8, 1>::kKernel}};

}  // namespace weft
