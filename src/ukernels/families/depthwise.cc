#include "ukernels/depthwise.h"

#include "ukernels/families/requantize.h"

namespace weft {
namespace {

struct FloatPixels {
  static constexpr size_t kElementBytes = 4;

  WEFT_INLINE explicit FloatPixels(const DepthwiseRun& run) : run(run) {}
  WEFT_INLINE static Floats start(const float* group) { return weft::load(group); }
  WEFT_INLINE static Floats load(const char* from, size_t count) { return weft::load(advance<float>(from, 0), count); }

  template <size_t kPixels, size_t kVectors>
  WEFT_INLINE void finish(char* to, const float* /*group*/, Floats (&sums)[kPixels][kVectors], size_t count) const {
    const Floats min = splat(run.min), max = splat(run.max);
    const size_t stride = run.output_stride;
    WEFT_UNROLL
    for (size_t x = 0; x < kPixels; ++x) {
      WEFT_UNROLL
      for (size_t v = 0; v < kVectors; ++v)
        store(advance<float>(to, x * stride) + v * kLanes, clamp(sums[x][v], min, max), count);
    }
  }

  const DepthwiseRun& run;
};

struct QuantizedPixels {
  static constexpr size_t kElementBytes = 1;

  // A byte placed in the low bits of 2^23 is that float plus the byte, which spares a conversion.
  WEFT_INLINE explicit QuantizedPixels(const DepthwiseRun& run)
      : run(run),
        pattern(splat(0x4B000000 | (run.input_flip ^ 0x80))),
        offset(splat(0x1p23F + static_cast<float>(run.input_zero_point + 128))) {}
  WEFT_INLINE static Floats start(const float* /*group*/) { return Floats{}; }
  WEFT_INLINE Floats load(const char* from, size_t count) const {
    return bits_as<Floats>(load_widened(advance<uint8_t>(from, 0), count) ^ pattern) - offset;
  }

  template <size_t kPixels, size_t kVectors>
  WEFT_INLINE void finish(char* to, const float* group, Floats (&sums)[kPixels][kVectors], size_t count) const {
    const Requantizer codes(run.requantization);
    const size_t stride = run.output_stride, group_floats = run.group_vectors * kLanes;
    WEFT_UNROLL
    for (size_t x = 0; x < kPixels; ++x) {
      WEFT_UNROLL
      for (size_t v = 0; v < kVectors; ++v) {
        sums[x][v] =
            (sums[x][v] + weft::load(group + v * group_floats)) * weft::load(group + v * group_floats + kLanes);
      }
      codes.store(to + x * stride, sums[x], (kVectors - 1) * kLanes + count);
    }
  }

  const DepthwiseRun& run;
  Ints pattern;
  Floats offset;
};

// A tile is kPixels neighbouring outputs by kVectors of channels. Each input is loaded once for every row of taps, and
// used by all the outputs that it is under.
template <class Pixels, size_t kWidth, size_t kStride, size_t kMaxPixels, size_t kMaxVectors>
struct Depthwise {
  // `count` is the channels in a vector; it is less than kLanes only in tiles of one vector.
  template <size_t kPixels, size_t kVectors>
  WEFT_INLINE static void tile(const DepthwiseRun& run, const Pixels& pixels, size_t x0, size_t channel, size_t count) {
    constexpr size_t kSpan = (kPixels - 1) * kStride + kWidth;
    const ptrdiff_t first = run.first_column + static_cast<ptrdiff_t>(x0 * kStride);
    const ptrdiff_t begin = -first, end = static_cast<ptrdiff_t>(run.columns) - first;
    const size_t stride = run.input_stride, group_floats = run.group_vectors * kLanes;
    const float* group = run.weights + channel * run.group_vectors;
    Floats sums[kPixels][kVectors];
    WEFT_UNROLL
    for (size_t i = 0; i < kPixels * kVectors; ++i)
      sums[i / kVectors][i % kVectors] = Pixels::start(group + i % kVectors * group_floats);

    for (const DepthwiseTaps *row = run.rows, *last = row + run.row_count; row != last; ++row) {
      Floats weights[kVectors][kWidth];
      WEFT_UNROLL
      for (size_t i = 0; i < kVectors * kWidth; ++i) {
        weights[i / kWidth][i % kWidth] =
            load(group + i / kWidth * group_floats + (row->weight_offset + i % kWidth) * kLanes);
      }
      uintptr_t input = reinterpret_cast<uintptr_t>(row->input) + first * stride + channel * Pixels::kElementBytes;
      WEFT_UNROLL
      for (size_t i = 0; i < kSpan; ++i, input = in_register(input + stride)) {
        const auto column = static_cast<ptrdiff_t>(i);
        if (i + 1 < kWidth && column < begin) [[unlikely]]
          continue;
        if (i + kWidth > kSpan && column >= end) [[unlikely]]
          continue;
        WEFT_UNROLL
        for (size_t v = 0; v < kVectors; ++v) {
          const Floats value = in_register(
              pixels.load(reinterpret_cast<const char*>(input) + v * kLanes * Pixels::kElementBytes, count));
          WEFT_UNROLL
          for (size_t k = 0; k < kWidth; ++k) {
            if (i < k || (i - k) % kStride != 0 || (i - k) / kStride >= kPixels) continue;
            Floats& sum = sums[(i - k) / kStride][v];
            sum = multiply_add(value, weights[v][k], sum);
          }
        }
      }
    }
    pixels.finish(advance<char>(run.output, x0 * run.output_stride + channel * Pixels::kElementBytes), group, sums,
                  count);
  }

  // `count` neighbouring tiles of kPixels, over the channels that fill whole vectors.
  template <size_t kPixels>
  [[gnu::noinline]] static void tiles(const DepthwiseRun& run, size_t x, size_t count) {
    const Pixels pixels(run);
    for (; count > 0; --count, x += kPixels) {
      size_t channel = 0;
      for (; channel + kMaxVectors * kLanes <= run.channels; channel += kMaxVectors * kLanes) {
        tile<kPixels, kMaxVectors>(run, pixels, x, channel, kLanes);
      }
      if (kMaxVectors > 1 && channel + kLanes <= run.channels) tile<kPixels, 1>(run, pixels, x, channel, kLanes);
    }
  }

  template <size_t kPixels = kMaxPixels>
  WEFT_INLINE static void tiles_of(size_t width, const DepthwiseRun& run, size_t x, size_t count) {
    if constexpr (kPixels > 0)
      width == kPixels ? tiles<kPixels>(run, x, count) : tiles_of<kPixels - 1>(width, run, x, count);
  }

  static void run(const DepthwiseRun& run) {
    const size_t count = (run.pixels + kMaxPixels - 1) / kMaxPixels, width = run.pixels / count,
                 wider = run.pixels % count;
    if (wider) tiles_of(width + 1, run, 0, wider);
    tiles_of(width, run, wider * (width + 1), count - wider);
    if (const size_t left = run.channels % kLanes) {
      const Pixels pixels(run);
      for (size_t x = 0; x < run.pixels; ++x) tile<1, 1>(run, pixels, x, run.channels - left, left);
    }
  }

  static constexpr DepthwiseKernel kKernel = {run, kWidth, kStride};
};

}  // namespace

extern const DepthwiseKernels WEFT_EXPORTED(depthwise) = {
    .f32 = {Depthwise<FloatPixels, 1, 1, 4, 2>::kKernel, Depthwise<FloatPixels, 3, 1, 4, 2>::kKernel,
            Depthwise<FloatPixels, 3, 2, 4, 2>::kKernel, Depthwise<FloatPixels, 5, 1, 8, 1>::kKernel,
            Depthwise<FloatPixels, 5, 2, 8, 1>::kKernel},
    .quantized = {Depthwise<QuantizedPixels, 1, 1, 4, 2>::kKernel, Depthwise<QuantizedPixels, 3, 1, 8, 1>::kKernel,
                  Depthwise<QuantizedPixels, 3, 2, 8, 1>::kKernel, Depthwise<QuantizedPixels, 5, 1, 7, 1>::kKernel,
                  Depthwise<QuantizedPixels, 5, 2, 7, 1>::kKernel}};

}  // namespace weft
