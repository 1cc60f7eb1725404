#include "ukernels/transformer.h"

#include "ukernels/families/prefetch.h"
#include "ukernels/simd/math.h"

namespace weft {
namespace {

void add_float_mask(float* scores, size_t count, float scale, const float* mask, size_t mask_step) {
  const Floats first = splat(mask[0]);
  for_each_vector(count, [&](size_t i, size_t lanes) WEFT_INLINE_LAMBDA {
    const Floats terms = mask_step ? load(mask + i, lanes) : first;
    store(scores + i, multiply_add(load(scores + i, lanes), splat(scale), terms), lanes);
  });
}

void add_bool_mask(float* scores, size_t count, float scale, const uint8_t* mask, size_t mask_step, float hidden) {
  const Ints first = Ints{} + mask[0];
  for_each_vector(count, [&](size_t i, size_t lanes) WEFT_INLINE_LAMBDA {
    const Ints seen = mask_step ? load_widened(mask + i, lanes) : first;
    store(scores + i, seen != 0 ? load(scores + i, lanes) * scale : splat(hidden), lanes);
  });
}

// `seen(first, count)` tells which of some keys are, and gives 0 in the lanes past them.
template <class Seen>
WEFT_INLINE KeySpan span_of(size_t count, Seen seen) {
  KeySpan span{0, count};
  while (span.begin + kLanes <= count && !any(seen(span.begin, kLanes))) span.begin += kLanes;
  while (span.begin < count && !any(seen(span.begin, 1))) ++span.begin;
  while (span.begin + kLanes <= span.end && !any(seen(span.end - kLanes, kLanes))) span.end -= kLanes;
  while (span.begin < span.end && !any(seen(span.end - 1, 1))) --span.end;
  return span;
}

KeySpan span_above(const float* mask, size_t count, float floor) {
  return span_of(count, [&](size_t first, size_t lanes) WEFT_INLINE_LAMBDA {
    return ~(load(mask + first, lanes) <= floor) & (lane_numbers() < static_cast<int32_t>(lanes));
  });
}

KeySpan span_of_true(const uint8_t* mask, size_t count) {
  return span_of(count,
                 [&](size_t first, size_t lanes) WEFT_INLINE_LAMBDA { return load_widened(mask + first, lanes) != 0; });
}

void scale_row(float* row, size_t count, float factor) {
  for_each_vector(
      count, [&](size_t i, size_t lanes) WEFT_INLINE_LAMBDA { store(row + i, load(row + i, lanes) * factor, lanes); });
}

void weigh_scores(const AttentionScores& given) {
  static_assert(kBundle == 4);
  const AttentionScores row = given;
  const Floats scale = splat(row.scale);
  const auto higher = [](Floats a, Floats b) WEFT_INLINE_LAMBDA { return a > b ? a : b; };
  const auto scaled = [&](size_t i) WEFT_INLINE_LAMBDA { return load(row.scores + i) * scale; };
  const auto visible = [&](size_t i) WEFT_INLINE_LAMBDA {
    return lane_numbers() < static_cast<int32_t>(row.visible - i) ? scaled(i) : splat(-kInfinity);
  };
  const size_t whole = row.visible / (kBundle * kLanes) * (kBundle * kLanes);

  Floats most = splat(row.softmax->max);
  for (size_t i = 0; i < whole; i += kBundle * kLanes) {
    most = higher(higher(higher(scaled(i), scaled(i + kLanes)), higher(scaled(i + 2 * kLanes), scaled(i + 3 * kLanes))),
                  most);
  }
  for (size_t i = whole; i < row.visible; i += kLanes) most = higher(visible(i), most);
  const float max = fold_lanes(most, higher);
  // While every score is -inf, so that all weights come out as 0 and not NaN.
  const Floats shift = splat(max == -kInfinity ? 0.0F : max);

  Floats sum{};
  for (size_t i = 0; i < whole; i += kBundle * kLanes) {
    Bundle exponents;
    WEFT_UNROLL
    for (size_t v = 0; v < kBundle; ++v) exponents.parts[v] = scaled(i + v * kLanes) - shift;
    const auto [weights] = exponential(exponents);
    WEFT_UNROLL
    for (size_t v = 0; v < kBundle; ++v) store(row.scores + i + v * kLanes, weights[v]);
    sum += (weights[0] + weights[1]) + (weights[2] + weights[3]);
  }
  for (size_t i = whole; i < row.count; i += kLanes) {
    const Floats weights = i < row.visible ? exponential(visible(i) - shift) : Floats{};
    store(row.scores + i, weights);
    sum += weights;
  }

  float earlier = 0;
  if (row.mixture) {
    const float fade = exponential(row.softmax->max - shift)[0];
    scale_row(row.mixture, row.mixture_size, fade);
    earlier = row.softmax->sum * fade;
  }
  *row.softmax = {max, earlier + sum_lanes(sum)};
}

void rotate_halves(const Rotation& given) {
  const Rotation run = given;  // A copy, which stores cannot alias.
  const size_t second = run.full_width ? run.half : 0;
  for_each_vector(run.pairs, [&](size_t i, size_t count) WEFT_INLINE_LAMBDA {
    const Floats a = load(run.x + i, count), b = load(run.x + run.half + i, count);
    const Floats a_turned = multiply_add(a, load(run.cosines + i, count), -b * load(run.sines + i, count));
    const Floats b_turned =
        multiply_add(b, load(run.cosines + second + i, count), a * load(run.sines + second + i, count));
    store(run.y + i, a_turned, count);
    store(run.y + run.half + i, b_turned, count);
  });
}

void rotate_neighbours(const Rotation& given) {
  const Rotation run = given;
  for_each_vector(2 * run.pairs, [&](size_t i, size_t count) WEFT_INLINE_LAMBDA {
    const auto by_channel = [&](const float* table) WEFT_INLINE_LAMBDA {
      if (run.full_width) return load(table + i, count);
      const Floats by_pair = load(table + i / 2, count / 2);
      Floats doubled{};
      WEFT_UNROLL
      for (size_t lane = 0; lane < kLanes; ++lane) doubled[lane] = by_pair[lane / 2];
      return doubled;
    };
    const Floats own = load(run.x + i, count), partner = swap_lanes(own, 1);
    const Floats signed_partner = (lane_numbers() & 1) != 0 ? partner : -partner;
    store(run.y + i, multiply_add(own, by_channel(run.cosines), signed_partner * by_channel(run.sines)), count);
  });
}

// Fetches the matrix of a direct product, and at the same pace the one that comes next.
class MatrixPrefetcher {
 public:
  // The matrix is `lines` runs of `length`.
  WEFT_INLINE MatrixPrefetcher(const DirectProduct& product, size_t lines, size_t length)
      : first_(advance<char>(product.matrix, 0)),
        line_bytes_(length * sizeof(float)),
        stride_(product.matrix_stride * sizeof(float)),
        gapped_bytes_(stride_ > line_bytes_ && !product.is_fetched ? lines * stride_ : 0),
        own_(first_, stride_ == line_bytes_ && !product.is_fetched ? lines * line_bytes_ : 0),
        next_(product.upcoming, product.upcoming_count * sizeof(float)) {}

  WEFT_INLINE void reach(const float* position) {
    const auto done = static_cast<size_t>(advance<char>(position, 0) - first_);
    own_.keep_ahead_of(first_ + done);
    next_.fetch(done);
    for (; next_line_ < smaller(gapped_bytes_, done + kLinesAhead * stride_); next_line_ += stride_) {
      for (size_t i = 0; i < smaller(line_bytes_, kMostLineBytes); i += kLineBytes) {
        prefetch_ahead(first_, next_line_ + i);
      }
    }
  }

 private:
  // For a matrix with gaps. The hardware picks up a longer line by itself.
  static constexpr size_t kLinesAhead = 12, kMostLineBytes = 512;

  const char* first_;
  size_t line_bytes_, stride_, gapped_bytes_, next_line_ = 0;
  StreamPrefetcher own_, next_;
};

// The columns of a direct product that are summed together.
constexpr size_t kProductColumns = kFoldedTogether;

template <size_t kRows>
WEFT_INLINE void add_product_tile(const DirectProduct& product, size_t row, size_t column) {
  const size_t columns = smaller(kProductColumns, product.columns - column);
  const float* weights[kProductColumns];
  WEFT_UNROLL
  for (size_t c = 0; c < kProductColumns; ++c) {
    weights[c] = product.matrix + (column + smaller(c, columns - 1)) * product.matrix_stride;
  }
  Floats sums[kRows][kProductColumns] = {};
  for_each_vector(product.depth, [&](size_t k, size_t count) WEFT_INLINE_LAMBDA {
    Floats inputs[kRows];
    WEFT_UNROLL
    for (size_t r = 0; r < kRows; ++r) inputs[r] = load(product.inputs + (row + r) * product.input_stride + k, count);
    WEFT_UNROLL
    for (size_t c = 0; c < kProductColumns; ++c) {
      const Floats own = in_register(load(weights[c] + k, count));
      WEFT_UNROLL
      for (size_t r = 0; r < kRows; ++r) sums[r][c] = multiply_add(inputs[r], own, sums[r][c]);
    }
  });
  WEFT_UNROLL
  for (size_t r = 0; r < kRows; ++r) {
    float* target = product.sums + (row + r) * product.sums_stride + column;
    const Floats folded = fold_each(sums[r], [](Floats a, Floats b) WEFT_INLINE_LAMBDA { return a + b; });
    // Masked accesses would each wait for the neighbouring store.
    using Few = float __attribute__((vector_size(kProductColumns * sizeof(float))));
    if (columns == kProductColumns) {
      store(target, load_as<Few>(target) + load_as<Few>(&folded));
    } else {
      store(target, load(target, columns) + folded, columns);
    }
  }
}

void add_products(const DirectProduct& given) {
  const DirectProduct product = given;
  MatrixPrefetcher prefetcher(product, product.columns, product.depth);
  for (size_t column = 0; column < product.columns; column += kProductColumns) {
    prefetcher.reach(product.matrix + smaller(column + kProductColumns, product.columns) * product.matrix_stride);
    size_t row = 0;
    for (; row + 3 <= product.rows; row += 3) add_product_tile<3>(product, row, column);
    for (; row < product.rows; ++row) add_product_tile<1>(product, row, column);
  }
}

// `count` is the columns of the last vector.
template <size_t kRows, size_t kVectors>
WEFT_INLINE void add_combination_tile(const DirectProduct& product, size_t row, size_t column, size_t count,
                                      MatrixPrefetcher& prefetcher) {
  const auto lanes = [&](size_t v) WEFT_INLINE_LAMBDA { return v + 1 < kVectors ? kLanes : count; };
  const float* inputs = product.inputs + row * product.input_stride;
  float* targets = product.sums + row * product.sums_stride + column;
  Floats sums[kRows][kVectors] = {};
  for (size_t k = 0; k < product.depth; ++k) {
    const float* line = product.matrix + k * product.matrix_stride + column;
    if (kVectors > 1) prefetcher.reach(line + kVectors * kLanes);
    Floats factors[kRows];
    WEFT_UNROLL
    for (size_t r = 0; r < kRows; ++r) factors[r] = splat(inputs[r * product.input_stride + k]);
    WEFT_UNROLL
    for (size_t v = 0; v < kVectors; ++v) {
      const Floats own = in_register(load(line + v * kLanes, lanes(v)));
      WEFT_UNROLL
      for (size_t r = 0; r < kRows; ++r) sums[r][v] = multiply_add(factors[r], own, sums[r][v]);
    }
  }
  WEFT_UNROLL
  for (size_t r = 0; r < kRows; ++r) {
    WEFT_UNROLL
    for (size_t v = 0; v < kVectors; ++v) {
      float* target = targets + r * product.sums_stride + v * kLanes;
      store(target, load(target, lanes(v)) + sums[r][v], lanes(v));
    }
  }
}

template <size_t kVectors>
WEFT_INLINE void add_combination_columns(const DirectProduct& product, size_t column, size_t count,
                                         MatrixPrefetcher& prefetcher) {
  size_t row = 0;
  for (; row + 3 <= product.rows; row += 3) add_combination_tile<3, kVectors>(product, row, column, count, prefetcher);
  for (; row < product.rows; ++row) add_combination_tile<1, kVectors>(product, row, column, count, prefetcher);
}

void add_combinations(const DirectProduct& given) {
  // So many lines of the matrix stay in the first cache until all their columns have been used.
  constexpr size_t kLines = 32, kVectors = 4;
  DirectProduct part = given;
  MatrixPrefetcher prefetcher(given, given.depth, given.columns);
  for (size_t first = 0; first < given.depth; first += kLines) {
    part.depth = smaller(kLines, given.depth - first);
    part.inputs = given.inputs + first;
    part.matrix = given.matrix + first * given.matrix_stride;
    size_t column = 0;
    for (; column + kVectors * kLanes <= part.columns; column += kVectors * kLanes) {
      add_combination_columns<kVectors>(part, column, kLanes, prefetcher);
    }
    for (; column < part.columns; column += kLanes) {
      add_combination_columns<1>(part, column, part.columns - column, prefetcher);
    }
  }
}

}  // namespace

extern const TransformerKernels WEFT_EXPORTED(transformer) = {.add_float_mask = add_float_mask,
                                                              .add_bool_mask = add_bool_mask,
                                                              .span_above = span_above,
                                                              .span_of_true = span_of_true,
                                                              .weigh_scores = weigh_scores,
                                                              .scale_row = scale_row,
                                                              .rotate_halves = rotate_halves,
                                                              .rotate_neighbours = rotate_neighbours,
                                                              .add_products = add_products,
                                                              .add_combinations = add_combinations};

}  // namespace weft
