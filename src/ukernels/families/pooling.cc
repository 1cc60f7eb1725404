#include "ukernels/pooling.h"

#include "ukernels/families/resampling.h"

namespace weft {
namespace {

// A pooling says how kStep channels are read, how cells combine, and how the total over some cells is written.

struct FloatPooling {
  using Element = float;
  using Vector = Floats;
  static constexpr size_t kStep = kLanes;

  WEFT_INLINE static Floats read(const float* from, size_t count, const Rescaling& /*rescaling*/) {
    return load(from, count);
  }
  WEFT_INLINE static void write(float* to, Floats x, size_t count, size_t /*cells*/, const Rescaling& rescaling) {
    store(to, clamp(x, splat(rescaling.min), splat(rescaling.max)), count);
  }
};

struct FloatMax : FloatPooling {
  WEFT_INLINE static Floats identity() { return splat(-kInfinity); }
  WEFT_INLINE static Floats combine(Floats a, Floats b) { return maximum(a, b); }
  // The first NaN beats everything.
  WEFT_INLINE static Ints beats(Floats x, Floats best) { return ~((x <= best) | is_nan(best)); }
};

struct FloatAverage : FloatPooling {
  WEFT_INLINE static Floats identity() { return Floats{}; }
  WEFT_INLINE static Floats combine(Floats a, Floats b) { return a + b; }
  WEFT_INLINE static void write(float* to, Floats sum, size_t count, size_t cells, const Rescaling& rescaling) {
    FloatPooling::write(to, sum / static_cast<float>(larger<size_t>(cells, 1)), count, cells, rescaling);
  }
};

struct CodeAverage {
  using Element = uint8_t;
  using Vector = Ints;
  static constexpr size_t kStep = kLanes;

  WEFT_INLINE static Ints identity() { return Ints{}; }
  WEFT_INLINE static Ints read(const uint8_t* from, size_t count, const Rescaling& rescaling) {
    return load_codes(from, count, rescaling);
  }
  WEFT_INLINE static Ints combine(Ints a, Ints b) { return a + b; }
  WEFT_INLINE static void write(uint8_t* to, Ints sum, size_t count, size_t cells, const Rescaling& rescaling) {
    const Floats steps = to_floats(sum - static_cast<int32_t>(cells * rescaling.input_zero)) * rescaling.ratio /
                         static_cast<float>(larger<size_t>(cells, 1));
    store_codes<kLanes>(to, round_to_codes({steps, steps, steps, steps}, rescaling), count, rescaling);
  }
};

struct CodeMax : CodeAverage {
  WEFT_INLINE static Ints combine(Ints a, Ints b) { return a < b ? b : a; }
  WEFT_INLINE static Ints beats(Ints x, Ints best) { return x > best; }
  WEFT_INLINE static void write(uint8_t* to, Ints max, size_t count, size_t /*cells*/, const Rescaling& rescaling) {
    CodeAverage::write(to, max, count, 1, rescaling);
  }
};

// Takes kBytes channels at a time, which may be less than a vector.
template <size_t kBytes>
struct LikeCodeMax {
  using Element = uint8_t;
  using Vector = Bytes;
  static constexpr size_t kStep = kBytes;

  WEFT_INLINE static Bytes identity() { return Bytes{}; }
  WEFT_INLINE static Bytes read(const uint8_t* from, [[maybe_unused]] size_t count, const Rescaling& rescaling) {
#ifdef WEFT_SIMD_MASKS
    if (kBytes == kVectorBytes && count < kBytes) return load_masked(from, count) ^ rescaling.flip;
#endif
    if constexpr (kBytes == kVectorBytes) return load_as<Bytes>(from) ^ rescaling.flip;
    using Words = uint64_t __attribute__((vector_size(kVectorBytes)));
    return bits_as<Bytes>(Words{} + load_as<uint64_t>(from)) ^ rescaling.flip;
  }
  WEFT_INLINE static Bytes combine(Bytes a, Bytes b) { return a < b ? b : a; }
  WEFT_INLINE static void write(uint8_t* to, Bytes max, size_t count, size_t /*cells*/, const Rescaling& rescaling) {
    store_codes<kBytes>(to, max, count, rescaling);
  }
};

// Pools kVectors vectors of `count` channels over one window. Each row is totalled first, which shortens the chains of
// dependent operations and keeps the rounding error of a large sum small.
template <class Pooling, size_t kVectors>
WEFT_INLINE void pool_window(const typename Pooling::Element* window, typename Pooling::Element* to, size_t count,
                             const PoolingRun& run, const Rescaling& rescaling) {
  typename Pooling::Vector totals[kVectors], in_row[kVectors];
  const auto read = [&](size_t row, size_t column, size_t v) WEFT_INLINE_LAMBDA {
    const auto* cell = advance<typename Pooling::Element>(window, row * run.row_stride + column * run.column_stride);
    return Pooling::read(cell + v * Pooling::kStep, count, rescaling);
  };
  WEFT_UNROLL
  for (size_t v = 0; v < kVectors; ++v) totals[v] = Pooling::identity();
  for (size_t row = 0; row < run.rows; ++row) {
    WEFT_UNROLL
    for (size_t v = 0; v < kVectors; ++v) in_row[v] = read(row, 0, v);
    for (size_t column = 1; column < run.columns; ++column) {
      WEFT_UNROLL
      for (size_t v = 0; v < kVectors; ++v) in_row[v] = Pooling::combine(in_row[v], read(row, column, v));
    }
    WEFT_UNROLL
    for (size_t v = 0; v < kVectors; ++v) totals[v] = row ? Pooling::combine(totals[v], in_row[v]) : in_row[v];
  }
  const size_t cells = run.rows * run.columns;
  WEFT_UNROLL
  for (size_t v = 0; v < kVectors; ++v) Pooling::write(to + v * Pooling::kStep, totals[v], count, cells, rescaling);
}

// Calls `body(window, output, pixel)` for each pixel of the run.
template <class Element, class Body>
WEFT_INLINE void for_each_window(const PoolingRun& run, Body body) {
  for (size_t pixel = 0; pixel < run.pixels; ++pixel) {
    body(advance<Element>(run.input, pixel * run.window_stride),
         advance<Element>(run.output, pixel * run.output_stride), pixel);
  }
}

// With a kSide, the windows are whole squares of that side and there is at least a vector of channels.
template <class Pooling, size_t kSide = 0>
void pool_run(const PoolingRun& given_run, const Rescaling& given_rescaling) {
  constexpr size_t kStep = Pooling::kStep;
  PoolingRun run = given_run;  // Copies, which stores cannot alias.
  const Rescaling rescaling = given_rescaling;
  if (kSide) run.rows = run.columns = kSide;
  for_each_window<typename Pooling::Element>(run, [&](auto* window, auto* to, size_t /*pixel*/) WEFT_INLINE_LAMBDA {
    if (!kSide && run.channels < kStep) {
      return pool_window<Pooling, 1>(window, to, run.channels % kStep, run, rescaling);
    }
    size_t c = 0;
    for (; !kSide && c + 4 * kStep <= run.channels; c += 4 * kStep) {
      pool_window<Pooling, 4>(window + c, to + c, kStep, run, rescaling);
    }
    for (; c + 2 * kStep <= run.channels; c += 2 * kStep) {
      pool_window<Pooling, 2>(window + c, to + c, kStep, run, rescaling);
    }
    for (; c < run.channels; c += kStep) {
      const size_t first = smaller(c, run.channels - kStep);
      pool_window<Pooling, 1>(window + first, to + first, kStep, run, rescaling);
    }
  });
}

template <class Pooling>
void pool(const PoolingRun& run, const Rescaling& rescaling) {
  const size_t side = run.rows == run.columns && run.channels >= Pooling::kStep ? run.rows : 0;
  if (side == 2) return pool_run<Pooling, 2>(run, rescaling);
  if (side == 3) return pool_run<Pooling, 3>(run, rescaling);
  pool_run<Pooling>(run, rescaling);
}

void max_of_like_codes(const PoolingRun& run, const Rescaling& rescaling) {
  if (run.channels >= kVectorBytes) return pool<LikeCodeMax<kVectorBytes>>(run, rescaling);
#ifdef WEFT_SIMD_MASKS
  if (run.channels > 16) return pool<LikeCodeMax<kVectorBytes>>(run, rescaling);
#endif
  if (run.channels >= 8) return pool<LikeCodeMax<8>>(run, rescaling);
  pool_run<CodeMax>(run, rescaling);
}

template <class Pooling>
void argmax(const PoolingRun& given_run, const Rescaling& given_rescaling) {
  using Element = typename Pooling::Element;
  const PoolingRun run = given_run;
  const Rescaling rescaling = given_rescaling;
  for_each_window<Element>(run, [&](auto* window, auto* to, size_t pixel) WEFT_INLINE_LAMBDA {
    for_each_overlapping<kLanes>(run.channels, [&](size_t c, size_t count) WEFT_INLINE_LAMBDA {
      auto best = Pooling::identity();
      Ints where = splat(static_cast<int32_t>(run.first_position));
      for (size_t column = 0; column < run.columns; ++column) {
        Ints position = splat(static_cast<int32_t>(run.first_position + column * run.window_height));
        for (size_t row = 0; row < run.rows; ++row, position += 1) {
          const auto* cell = advance<Element>(window + c, row * run.row_stride + column * run.column_stride);
          const auto x = Pooling::read(cell, count, rescaling);
          const Ints better = Pooling::beats(x, best);
          best = better < 0 ? x : best;
          where = better < 0 ? position : where;
        }
      }
      Pooling::write(to + c, best, count, 1, rescaling);
      store(advance<int32_t>(run.positions, pixel * run.positions_stride) + c, where, count);
    });
  });
}

template <class Element>
bool unpool(const UnpoolingRun& given) {
  const UnpoolingRun run = given;
  const auto last_position = static_cast<int32_t>(run.window_height * run.window_width - 1);
  Ints outside{};
  for (size_t pixel = 0, column = run.first_column, source = 0; pixel < run.pixels; ++pixel) {
    const Ints here = splat(static_cast<int32_t>(column * run.window_height + run.row));
    const Element* values = static_cast<const Element*>(run.values) + source;
    Element* to = static_cast<Element*>(run.output) + pixel * run.pixel_stride;
    for_each_overlapping<kLanes>(run.channels, [&](size_t c, size_t count) WEFT_INLINE_LAMBDA {
      const Ints position = load(run.positions + source + c, count);
      outside |= (position < 0) | (position > last_position);
      if constexpr (sizeof(Element) == 1) {
        store_narrowed(to + c, position == here ? load_widened(values + c, count) : splat(run.zero_code), count);
      } else {
        store(to + c, load(values + c, count) & (position == here), count);
      }
    });
    if (++column == run.window_width) {
      column = 0;
      source += run.pixel_stride;
    }
  }
  return !any(outside);
}

}  // namespace

extern const PoolingKernels WEFT_EXPORTED(pooling) = {
    .floats = {pool<FloatMax>, pool<FloatAverage>, argmax<FloatMax>, unpool<int32_t>},
    .codes = {pool_run<CodeMax>, pool<CodeAverage>, argmax<CodeMax>, unpool<uint8_t>},
    .max_of_like_codes = max_of_like_codes};

}  // namespace weft
