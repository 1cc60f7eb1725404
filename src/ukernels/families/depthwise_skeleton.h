// The loops of every depthwise kernel. A Pixels class supplies the Vector of the sums, and starts, loads and stores it.
#pragma once

#include "ukernels/depthwise.h"
#include "ukernels/families/tile.h"

namespace weft {
namespace {

template <class Element>
struct FloatPixels {
  using Vector = decltype(weft::load(static_cast<const Element*>(nullptr), 0));
  static constexpr size_t kElementBytes = sizeof(Element);

  WEFT_INLINE explicit FloatPixels(const DepthwiseRun& /*run*/) {}
  WEFT_INLINE static Vector start(const float* group) { return load_as<Vector>(group); }
  WEFT_INLINE static Vector load(const char* from, size_t count) {
    return weft::load(advance<Element>(from, 0), count);
  }

  template <size_t kPixels, size_t kVectors>
  WEFT_INLINE static void finish(const DepthwiseRun& run, char* to, const float* const* /*groups*/,
                                 Vector (&sums)[kPixels][kVectors], size_t count) {
    if (run.clamps) clamp_tile(sums, run.min, run.max);
    store_tile(advance<Element>(to, 0), run.output_stride, sums, count);
  }
};

// A tile is kPixels neighbouring outputs by kVectors of channels. Each input is loaded once for every row of taps, and
// used by all the outputs that it is under.
template <class Pixels, size_t kWidth, size_t kStride, size_t kFittingPixels, size_t kMaxVectors>
struct Depthwise {
  static constexpr size_t kMaxPixels = smaller(kFittingPixels, 2 * kTallestTile);
  using Vector = typename Pixels::Vector;
  static constexpr size_t kChannels = kLanesOf<Vector>;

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
      group += channels / (kChannels / kLanes) * run.group_vectors;
      output += channels * Pixels::kElementBytes;
    }

    WEFT_INLINE void step_back(size_t channels) {
      input_offset -= channels * Pixels::kElementBytes;
      output -= channels * Pixels::kElementBytes;
    }

    ptrdiff_t begin, end;  // The tile's columns that lie inside the input.
    uintptr_t input_offset;
    const float* group;
    char* output;
  };

  // `count` is the channels in the last vector; it is less than kChannels only in tiles of one vector.
  template <size_t kPixels, size_t kVectors>
  WEFT_INLINE static void tile(const DepthwiseRun& run, const Pixels& pixels, const Cursor& at, size_t count) {
    constexpr size_t kSpan = (kPixels - 1) * kStride + kWidth;
    const size_t stride = run.input_stride;
    const float* groups[kVectors];
    WEFT_UNROLL
    for (size_t v = 0; v < kVectors; ++v) groups[v] = at.group + v * run.group_vectors * kLanes;
    Vector sums[kPixels][kVectors];
    for_tile<kPixels, kVectors>([&](size_t x, size_t v) WEFT_INLINE_LAMBDA { sums[x][v] = Pixels::start(groups[v]); });

    for (const DepthwiseTaps *row = run.rows, *last = row + run.row_count; row != last; ++row) {
      Vector weights[kVectors][kWidth];
      for_tile<kVectors, kWidth>([&](size_t v, size_t k) WEFT_INLINE_LAMBDA {
        weights[v][k] = load_as<Vector>(groups[v] + row->weight_offset + k * kLanes);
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
          const Vector value = in_register(pixels.load(pixel + v * kChannels * Pixels::kElementBytes, count));
          WEFT_UNROLL
          for (size_t k = 0; k < kWidth; ++k) {
            if (i < k || (i - k) % kStride != 0 || (i - k) / kStride >= kPixels) continue;
            Vector& sum = sums[(i - k) / kStride][v];
            sum = accumulate(sum, value, weights[v][k]);
          }
        }
      }
    }
    // A tile's many short streams defeat the hardware's prefetcher.
    if constexpr (kWidth > 1 && Pixels::kElementBytes > 1) {
      for_tile<kStride, kPixels * kStride>([&](size_t y, size_t x) WEFT_INLINE_LAMBDA {
        __builtin_prefetch(reinterpret_cast<const void*>(run.upcoming[y] + at.input_offset + (x + kWidth / 2) * stride),
                           0, 2);
      });
    }
    Pixels::finish(run, at.output, groups, sums, (kVectors - 1) * kChannels + count);
  }

  // The last tile of pixels may overlap the one before it, and so may the last vector of channels.
  template <size_t kPixels>
  [[gnu::noinline]] static void tiles(const DepthwiseRun& given) {
    const DepthwiseRun run = given;  // A copy, which stores cannot alias.
    const Pixels pixels(run);
    for (size_t x = 0; x < run.pixels; x += kPixels) {
      Cursor at(run, smaller(x, run.pixels - kPixels));
      size_t left = run.channels;
      for (; kMaxVectors > 1 && left >= kMaxVectors * kChannels; left -= kMaxVectors * kChannels) {
        tile<kPixels, kMaxVectors>(run, pixels, at, kChannels);
        at.skip(run, kMaxVectors * kChannels);
      }
      for (; left > 0; left = in_register(left - kChannels)) {
        if (left < kChannels) [[unlikely]] {
          at.step_back(kChannels - left);
          left = kChannels;
        }
        tile<kPixels, 1>(run, pixels, at, kChannels);
        at.skip(run, kChannels);
      }
    }
  }

  [[gnu::noinline]] static void few_channels(const DepthwiseRun& run) {
    const Pixels pixels(run);
    for (size_t x = 0; x < run.pixels; ++x) tile<1, 1>(run, pixels, Cursor(run, x), run.channels % kChannels);
  }

  static void run(const DepthwiseRun& run) {
    const auto cost = [&](size_t width) { return (run.pixels + width - 1) / width * (width + 1); };
    if (run.channels < kChannels) {
      few_channels(run);
    } else if (run.pixels >= kMaxPixels && cost(kMaxPixels) <= cost(kMaxPixels - 1)) {
      tiles<kMaxPixels>(run);
    } else if (run.pixels >= kMaxPixels - 1) {
      tiles<kMaxPixels - 1>(run);
    } else {
      tiles<1>(run);
    }
  }

  static constexpr DepthwiseKernel kKernel = {run, kWidth, kStride};
};

}  // namespace
}  // namespace weft
