// The loops of every GEMM kernel. A Step supplies what differs:
//
//   Sum, Total, kFormat, kInputBytes, kDepthStep, kHeaderArrays, kRate
//   kWeightBytes                   Of one vector and step.
//   kRowVectors                    The independent sums that one row alone needs, to hide the multiplier's latency.
//   load_weights(pointer), load_input(pointer), multiply_add(sum, input, weights)
//   start(block, row, header)      A total's first value.
//   finish(block, row, column, headers, totals, count)
//                                  Stores the first `count` columns of a tile.
//
// It may also have these constants:
//
//   kSegmented      It sums each segment apart, and has end_segment(total, sum).
//   kUnrolled       It leaves its sums in place, so that its loop can be unrolled without spills.
//   kExactChains    Its sums are integers. A tile with fewer than so many splits each, to hide the latency.
//   kStartsAlike    It looks at GemmBlock::rows_start_alike.
//   kCarries        It looks at GemmBlock::carries_sums.
//   kStreams        It is fast enough for one row to wait for memory.
//   kOwnLoop        It has multiply(rows, bytes, weight cursor, sums) in place of load_input and multiply_add.
#pragma once

#include <type_traits>

#include "ukernels/families/prefetch.h"
#include "ukernels/families/tile.h"
#include "ukernels/gemm.h"

namespace weft {
namespace {

// Where a vector of columns finds its part of a panel's header.
struct ColumnHeader {
  const char* first;
  size_t array_bytes;

  template <class Vector>
  WEFT_INLINE Vector get(size_t array) const {
    return load_as<Vector>(first + array * array_bytes);
  }
};

// The end of every kernel that stores floats.
template <size_t kRows, size_t kVectors>
WEFT_INLINE void store_floats(const GemmBlock& block, size_t row, size_t column, Floats (&values)[kRows][kVectors],
                              size_t count) {
  if (block.residual) {
    const size_t stride = block.residual_stride;
    const float* first = advance<float>(block.residual, row * stride) + column;
    for_tile<kRows, kVectors>([&](size_t r, size_t v) WEFT_INLINE_LAMBDA {
      values[r][v] += load(advance<float>(first, r * stride) + v * kLanes, count - v * kLanes);
    });
  }
  if (block.clamps) clamp_tile(values, block.min, block.max);
  store_tile(advance<float>(block.output, row * block.output_stride) + column, block.output_stride, values, count);
}

constexpr size_t kStreamAheadBytes = 512;

// Six rows of this many vectors fill the registers.
constexpr size_t kFullVectors = kRegisters / 8;
// At most two cache lines to a step, for kernels that a wider tile would give much more code and no more speed.
constexpr size_t kCompactVectors = smaller<size_t>(kFullVectors, 128 / kVectorBytes);
// Other widths pay where vectors are so wide that the last, narrower tile is a large part of a row.
constexpr bool kOtherWidths = kVectorBytes >= 32 && kTallestTile > 6;

// kPanelVectors is a panel's width. A tile is kRows by kVectors, and may be narrower than a panel or span several.
// With kForManyRows the tallest tiles prefetch and are stored in line; all others are built for size.
template <class Step, size_t kFittingRows, size_t kPanelVectors, bool kForManyRows = true>
struct Gemm {
  static constexpr size_t kMaxRows = smaller(kFittingRows, kTallestTile);
  using Sum = typename Step::Sum;
  using Total = typename Step::Total;
  static constexpr size_t kLanes = kLanesOf<Total>;
  static constexpr size_t kPanelColumns = kPanelVectors * kLanes;
  static constexpr size_t kArrayBytes = kPanelVectors * kVectorBytes, kHeaderBytes = Step::kHeaderArrays * kArrayBytes;
  static constexpr size_t kInputStepBytes = Step::kDepthStep * Step::kInputBytes;
  static constexpr size_t kWideVectors = Step::kRowVectors / kPanelVectors * kPanelVectors;
  // A core that runs two threads decodes half as much for each, and then the loop's own instructions count.
  static constexpr bool kUnrolled = requires { requires Step::kUnrolled; };
  static constexpr size_t kUnrolledSteps = 4;
  // With more, a tile that is narrower than a panel is a function of its own.
  static constexpr size_t kMostRowsInLine = 6;
  static constexpr size_t kStepsPerPrefetch = [] {
    if constexpr (requires { Step::kStepsPerPrefetch; }) return Step::kStepsPerPrefetch;
    return size_t{kUnrolled && kVectorBytes < 64 ? 2 : 1};
  }();
  static constexpr bool is_hot(size_t rows) { return kForManyRows && 4 * rows >= 3 * kMaxRows; }

  static constexpr size_t chains_for(size_t rows, size_t vectors) {
    if constexpr (requires { Step::kExactChains; }) {
      const size_t wanted = (Step::kExactChains + rows * vectors - 1) / (rows * vectors);
      if (rows == 1 && vectors <= kPanelVectors) return smaller<size_t>(wanted, vectors > 2 ? 2 : 4);
      const bool two_fit = (2 * rows + 1) * vectors < kRegisters;
      if (is_hot(rows) && two_fit) return smaller<size_t>(wanted, 2);
    }
    return 1;
  }

  // A tile that lies in memory as [vectors][rows]. Its last vector may be partial.
  [[gnu::noinline]] static void finish_spilled(const GemmBlock& given, size_t row, size_t rows, size_t column,
                                               size_t vectors, const ColumnHeader* headers, const Total* totals) {
    const GemmBlock block = given;  // A copy, which stores cannot alias.
    for (; vectors > 0; --vectors, column += kLanes, ++headers) {
      const ColumnHeader header[] = {{headers->first, kArrayBytes}};
      const size_t count = block.columns - column;
      for (size_t r = 0; r < rows; ++r) {
        Total one[1][1] = {{*totals++}};
        Step::finish(block, row + r, column, header, one, count);
      }
    }
  }

  template <size_t kRows, size_t kVectors, class Fetcher>
  struct WeightCursor {
    static constexpr bool kIsHot = is_hot(kRows);
    const char* weights;
    size_t panel_bytes;
    Fetcher& prefetcher;

    WEFT_INLINE const char* at(size_t v) const {
      return weights + v / kPanelVectors * panel_bytes + v % kPanelVectors * Step::kWeightBytes;
    }
    WEFT_INLINE void prefetch() requires std::is_same_v<Fetcher, StreamPrefetcher> {
      prefetcher.keep_ahead_of(weights);
    }
    WEFT_INLINE void prefetch() requires std::is_same_v<Fetcher, Prefetcher> {
      if constexpr (kForManyRows && kRows > 1) prefetcher.advance();
      // One row reads each weight once, from memory, and unpacking integers leaves the hardware little room to run
      // ahead.
      WEFT_UNROLL
      for (size_t p = 0; kRows == 1 && Step::kInputBytes < 4 && p < kVectors / kPanelVectors; ++p) {
        prefetch_ahead(weights, p * panel_bytes + kStreamAheadBytes);
      }
    }
    WEFT_INLINE void next() { weights += kPanelVectors * Step::kWeightBytes; }
  };

  // Adds one segment to the sums, and returns the end of its weights.
  template <size_t kRows, size_t kVectors, class Fetcher>
  WEFT_INLINE static const char* multiply(const GemmBlock& block, const void* const* rows, const char* weights,
                                          Sum (&sums)[kRows][kVectors], Fetcher& prefetcher) {
    const char* inputs[kRows];
    WEFT_UNROLL
    for (size_t r = 0; r < kRows; ++r) inputs[r] = static_cast<const char*>(rows[r]);
    const size_t end = block.depth * Step::kInputBytes;
    WeightCursor<kRows, kVectors, Fetcher> cursor{weights, block.panel_bytes, prefetcher};
    if constexpr (requires { Step::kOwnLoop; }) {
      Step::multiply(inputs, end, cursor, sums);
    } else {
      const auto step_into = [&](Sum(&targets)[kRows][kVectors], size_t k) WEFT_INLINE_LAMBDA {
        decltype(Step::load_weights(weights)) loaded[kVectors];
        WEFT_UNROLL
        for (size_t v = 0; v < kVectors; ++v) loaded[v] = Step::load_weights(cursor.at(v));
        for_tile<kRows, kVectors>([&](size_t r, size_t v) WEFT_INLINE_LAMBDA {
          targets[r][v] = Step::multiply_add(targets[r][v], Step::load_input(inputs[r] + k), loaded[v]);
        });
        cursor.next();
      };
      const auto step = [&](size_t k) WEFT_INLINE_LAMBDA { step_into(sums, k); };
      size_t k = 0;
      if constexpr (constexpr size_t kChains = chains_for(kRows, kVectors); kChains > 1) {
        constexpr size_t kRoundBytes = kChains * kInputStepBytes;
        Sum others[kChains - 1][kRows][kVectors] = {};
        for (; k + kRoundBytes <= end; k += kRoundBytes) {
          cursor.prefetch();
          step(k);
          WEFT_UNROLL
          for (size_t i = 1; i < kChains; ++i) step_into(others[i - 1], k + i * kInputStepBytes);
        }
        for_tile<kRows, kVectors>([&](size_t r, size_t v) WEFT_INLINE_LAMBDA {
          WEFT_UNROLL
          for (const auto& other : others) sums[r][v] = wrapping_add(sums[r][v], other[r][v]);
        });
        if (k == end) return cursor.weights;
        k = in_register(k);
      }
      if constexpr (kUnrolled && is_hot(kRows) && kVectors == kPanelVectors) {
        constexpr size_t kRoundBytes = kUnrolledSteps * kInputStepBytes;
        for (const size_t whole = end - end % kRoundBytes; k != whole; k += kRoundBytes) {
          WEFT_UNROLL
          for (size_t i = 0; i < kUnrolledSteps; ++i) {
            if (i % kStepsPerPrefetch == 0) cursor.prefetch();
            step(k + i * kInputStepBytes);
          }
        }
        if (k == end) return cursor.weights;
        k = in_register(k);
      }
#pragma GCC unroll 1
      do {
        cursor.prefetch();
        step(k);
        k += kInputStepBytes;
      } while (k != end);
    }
    return cursor.weights;
  }

  // The columns of a tile, whose last vector alone may be partial.
  template <size_t kVectors>
  WEFT_INLINE static size_t columns_from(const GemmBlock& block, size_t column) {
    const size_t count = smaller(block.columns - column, kVectors * kLanes);
    if (count <= (kVectors - 1) * kLanes) __builtin_unreachable();
    return count;
  }

  template <size_t kRows, size_t kVectors>
  WEFT_INLINE static void start_tile(const GemmBlock& block, size_t row, size_t column, const ColumnHeader* headers,
                                     Total (&totals)[kRows][kVectors]) {
    const auto start_each = [&](auto first_value) WEFT_INLINE_LAMBDA {
      for_tile<kRows, kVectors>([&](size_t r, size_t v) WEFT_INLINE_LAMBDA { totals[r][v] = first_value(r, v); });
    };
    if constexpr (requires { requires Step::kCarries; }) {
      if (block.carries_sums) {
        const float* sums = advance<float>(block.output, row * block.output_stride) + column;
        return start_each([&](size_t r, size_t v) WEFT_INLINE_LAMBDA {
          return load(advance<float>(sums, r * block.output_stride) + v * kLanes);
        });
      }
    }
    if constexpr (requires { Step::kStartsAlike; }) {
      if (block.rows_start_alike) {
        return start_each([&](size_t /*r*/, size_t v) WEFT_INLINE_LAMBDA { return Step::start(block, 0, headers[v]); });
      }
    }
    start_each([&](size_t r, size_t v) WEFT_INLINE_LAMBDA { return Step::start(block, row + r, headers[v]); });
  }

  template <size_t kRows, size_t kVectors, class Fetcher>
  WEFT_INLINE static void tile(const GemmBlock& block, size_t row, size_t column, const char* panel,
                               Fetcher& prefetcher) {
    const char* header = block.headers ? advance<char>(block.headers, column / kPanelColumns * kHeaderBytes) : panel;
    const size_t header_stride = block.headers ? kHeaderBytes : block.panel_bytes;
    ColumnHeader headers[kVectors];
    WEFT_UNROLL
    for (size_t v = 0; v < kVectors; ++v) {
      headers[v] = {header + v / kPanelVectors * header_stride + v % kPanelVectors * kVectorBytes, kArrayBytes};
    }
    Total totals[kRows][kVectors];
    start_tile(block, row, column, headers, totals);
    const char* weights = block.headers ? panel : panel + kHeaderBytes;
    for (size_t run = row, end = block.segments * block.rows; run < end; run += block.rows) {
      if constexpr (Step::kSegmented) {
        Sum sums[kRows][kVectors] = {};
        weights = multiply(block, block.inputs + run, weights, sums, prefetcher);
        for_tile<kRows, kVectors>(
            [&](size_t r, size_t v) WEFT_INLINE_LAMBDA { totals[r][v] = Step::end_segment(totals[r][v], sums[r][v]); });
      } else {
        weights = multiply(block, block.inputs + run, weights, totals, prefetcher);
      }
    }

    // Wide vectors are often not filled, so there a partial tile is stored in line too.
    constexpr bool kStoresWhole = kVectors == kPanelVectors || kVectorBytes < 32;
    constexpr bool kStoresInLine =
        kStoresWhole && (is_hot(kRows) || (kForManyRows && kRows == 1 && kVectors == kPanelVectors));
    if (kStoresInLine && column + kVectors * kLanes <= block.columns) [[likely]] {
      return Step::finish(block, row, column, headers, totals, kVectors * kLanes);
    }
    if constexpr (is_hot(kRows) && kVectorBytes >= 32) {
      return Step::finish(block, row, column, headers, totals, columns_from<kVectors>(block, column));
    }
    Total spilled[kVectors][kRows];
    for_tile<kRows, kVectors>([&](size_t r, size_t v) WEFT_INLINE_LAMBDA { spilled[v][r] = totals[r][v]; });
    ColumnHeader spilled_headers[kVectors];
    WEFT_UNROLL
    for (size_t v = 0; v < kVectors; ++v) spilled_headers[v].first = headers[v].first;
    finish_spilled(block, row, kRows, column, kVectors, spilled_headers, spilled[0]);
  }

  template <size_t kRows, size_t kVectors>
  WEFT_INLINE static void last_tile(const GemmBlock& block, size_t row, size_t column, const char* panel,
                                    Prefetcher& prefetcher) {
    if constexpr (kVectors > 0) {
      if (column + (kVectors - 1) * kLanes < block.columns) {
        return tile<kRows, kVectors>(block, row, column, panel, prefetcher);
      }
      last_tile<kRows, kVectors - 1>(block, row, column, panel, prefetcher);
    }
  }

  // Within strips(), GCC takes this tile for rare and leaves no registers for the pointers to so many rows.
  template <size_t kRows>
  [[gnu::noinline]] static Prefetcher tall_last_tile(const GemmBlock& block, size_t row, size_t column,
                                                     const char* panel, Prefetcher prefetcher) {
    last_tile<kRows, kPanelVectors - 1>(block, row, column, panel, prefetcher);
    return prefetcher;
  }

  // One row waits for memory if the weights are many, so it reads them as one run. Returns the columns that it took.
  WEFT_INLINE static size_t stream_panels(const GemmBlock& block, size_t row) {
    // A narrow panel has too few sums in flight to keep up with the second-level cache.
    constexpr size_t kLeastBytes = kPanelVectors * Step::kWeightBytes >= 256 ? 64 << 10 : 512 << 10;
    if constexpr (requires { requires Step::kStreams; }) {
      const size_t panels = block.columns / kPanelColumns;
      if (block.rows > 1 || panels * block.panel_bytes < kLeastBytes) return 0;
      StreamPrefetcher stream(block.panels, (block.columns + kPanelColumns - 1) / kPanelColumns * block.panel_bytes);
      for (size_t p = 0; p < panels; ++p) {
        tile<1, kPanelVectors>(block, row, p * kPanelColumns, advance<char>(block.panels, p * block.panel_bytes),
                               stream);
      }
      return panels * kPanelColumns;
    }
    return 0;
  }

  // `count` strips of kRows rows, each across all columns, so that its inputs stay in the first-level cache.
  template <size_t kRows>
  [[gnu::noinline]] static void strips(const GemmBlock& block, size_t row, size_t count, Prefetcher& shared) {
    Prefetcher prefetcher = shared;
    for (; count > 0; --count, row += kRows) {
      const auto* panel = static_cast<const char*>(block.panels);
      size_t column = 0;
      if constexpr (kRows == 1) {
        column = stream_panels(block, row);
        panel += column / kPanelColumns * block.panel_bytes;
        for (; column + kWideVectors * kLanes <= block.columns; column += kWideVectors * kLanes) {
          tile<1, kWideVectors>(block, row, column, panel, prefetcher);
          panel += kWideVectors / kPanelVectors * block.panel_bytes;
        }
      }
      for (; column + kPanelColumns - kLanes < block.columns; column += kPanelColumns, panel += block.panel_bytes) {
        tile<kRows, kPanelVectors>(block, row, column, panel, prefetcher);
      }
      if constexpr (kRows > kMostRowsInLine && kPanelVectors > 1) {
        if (column < block.columns) prefetcher = tall_last_tile<kRows>(block, row, column, panel, prefetcher);
      } else {
        last_tile<kRows, kPanelVectors - 1>(block, row, column, panel, prefetcher);
      }
    }
    shared = prefetcher;
  }

  template <size_t kRows = kMaxRows>
  WEFT_INLINE static void strips_of(size_t rows, const GemmBlock& block, size_t row, size_t count,
                                    Prefetcher& prefetcher) {
    if constexpr (kRows > 0) {
      if (rows == kRows) {
        strips<kRows>(block, row, count, prefetcher);
      } else {
        strips_of<kRows - 1>(rows, block, row, count, prefetcher);
      }
    }
  }

  static void run(const GemmBlock& block) {
    if (block.rows == 1) {
      Prefetcher idle = Prefetcher::spread(nullptr, 0, 0, block.panels);
      return strips<1>(block, 0, 1, idle);
    }
    // Strips differ by at most one row, since a thin last strip would run far below the multiplier's rate.
    const size_t count = (block.rows + kMaxRows - 1) / kMaxRows, rows = block.rows / count, taller = block.rows % count;
    const size_t steps = count * ((block.columns + kPanelColumns - 1) / kPanelColumns) * block.segments *
                         (block.depth / Step::kDepthStep) / kStepsPerPrefetch;
    Prefetcher prefetcher = Prefetcher::spread(block.upcoming, block.upcoming_bytes, steps, block.panels);
    if (taller) strips_of(rows + 1, block, 0, taller, prefetcher);
    strips_of(rows, block, taller * (rows + 1), count - taller, prefetcher);
  }

  static void widen(const void* narrow, size_t count, void* wide) {
    const size_t vectors = count / (kVectorBytes / Step::kInputBytes);
#pragma GCC unroll 4
    for (size_t v = 0; v < vectors; ++v) {
      store(advance<char>(wide, v * kVectorBytes), Step::load_weights(advance<char>(narrow, v * Step::kWeightBytes)));
    }
  }

  // `efficiency` ranks a level's tiles against each other.
  static constexpr GemmKernel kernel(double efficiency = 1) {
    GemmKernel entry{run,    Step::kFormat,           Step::kInputBytes, kMaxRows, kPanelColumns, Step::kDepthStep,
                     kLanes, Step::kRate * efficiency};
    if constexpr (Step::kWeightBytes < kVectorBytes && !Step::kSegmented) entry.widen = widen;
    return entry;
  }
};

}  // namespace
}  // namespace weft
