#include "ukernels/normalize.h"

#include "ukernels/simd/map.h"
#include "ukernels/simd/math.h"

namespace weft {
namespace {

constexpr auto kAdd = [](Floats a, Floats b) WEFT_INLINE_LAMBDA { return a + b; };
// It may drop a NaN, which then reaches the results through the sum.
constexpr auto kLarger = [](Floats a, Floats b) WEFT_INLINE_LAMBDA { return at_least(a, b); };

// y = (x - top) * beta - shift, or y = x * factor, as the last pass of the two forms of softmax.
struct SoftmaxEnding {
  Floats top, factor, shift;

  WEFT_INLINE SoftmaxEnding(const SoftmaxParams& params, Floats row_top, Floats sum)
      : top(params.logarithm ? row_top : Floats{}),
        factor(params.logarithm ? splat(params.beta) : 1 / sum),
        shift(params.logarithm ? -logarithm(sum) : Floats{}) {}
  WEFT_INLINE Floats operator()(Floats x) const { return multiply_add(x - top, factor, shift); }
};

[[gnu::noinline]] void softmax_columns(const NormalizeBlock& given, const SoftmaxParams& given_params) {
  const NormalizeBlock block = given;  // Copies, which stores cannot alias.
  const SoftmaxParams params = given_params;
  const Floats beta = splat(params.beta);
  for (size_t column = 0; column < block.columns; column += kLanes) {
    const size_t count = opaque(block.columns - column);
    const auto x = [&](size_t row) WEFT_INLINE_LAMBDA { return block.input + column + row * block.stride; };
    const auto y = [&](size_t row) WEFT_INLINE_LAMBDA { return block.output + column + row * block.stride; };
    Floats top = splat(-kInfinity), sum{};
    for (size_t row = 0; row < block.rows; ++row) top = kLarger(top, flip_sign(load(x(row), count), beta));
    top = flip_sign(top, beta);
    // Summed in runs, so that a long column stays precise.
    for (size_t first = 0; first < block.rows; first += 256) {
      Floats partial{};
      for (size_t row = first; row < smaller(first + 256, block.rows); ++row) {
        const Floats given_row = load(x(row), count), e = exponential((given_row - top) * beta);
        store(y(row), params.logarithm ? given_row : e, count);
        partial += e;
      }
      sum += partial;
    }
    const SoftmaxEnding ending(params, top, sum);
    for (size_t row = 0; row < block.rows; ++row) store(y(row), ending(load(y(row), count)), count);
  }
}

// Rows shorter than this are transposed, so that each lane has a row of its own.
constexpr size_t kShortRow = 8;

void softmax_short_rows(const NormalizeBlock& given, const SoftmaxParams& params) {
  const NormalizeBlock block = given;
  constexpr size_t kBatch = 64;
  alignas(kVectorBytes) float turned[kShortRow * kBatch];
  for (size_t first = 0; first < block.rows; first += kBatch) {
    const size_t rows = opaque(smaller(kBatch, block.rows - first));
    for (size_t i = 0; i < opaque(block.columns); ++i) {
      for (size_t row = 0; row < rows; row = opaque(row + 1)) {
        turned[i * kBatch + row] = block.input[(first + row) * block.stride + i];
      }
    }
    softmax_columns({block.columns, rows, kBatch, turned, turned}, params);
    for (size_t i = 0; i < opaque(block.columns); ++i) {
      for (size_t row = 0; row < rows; row = opaque(row + 1)) {
        block.output[(first + row) * block.stride + i] = turned[i * kBatch + row];
      }
    }
  }
}

// The sum of e^((x - top) * beta). Softmax also keeps the terms in `y`.
WEFT_INLINE float sum_exponentials(const float* x, float* y, size_t length, Floats top, const SoftmaxParams& params) {
  const auto exponent = [&](size_t i, size_t count)
                            WEFT_INLINE_LAMBDA { return (load(x + i, count) - top) * params.beta; };
  Floats sum{};
  size_t i = 0;
  for (; i + kBundle * kLanes <= length; i += kBundle * kLanes) {
    Bundle terms;
    WEFT_UNROLL
    for (size_t v = 0; v < kBundle; ++v) terms.parts[v] = exponent(i + v * kLanes, kLanes);
    terms = exponential(terms);
    Floats partial = terms.parts[0];
    WEFT_UNROLL
    for (size_t v = 0; v < kBundle; ++v) {
      if (v > 0) partial += terms.parts[v];
      if (!params.logarithm) store(y + i + v * kLanes, terms.parts[v]);
    }
    sum += partial;
  }
  for (i = opaque(i); i < length; i += kLanes) {
    const size_t count = smaller(kLanes, length - i);
    const Floats term = exponential(exponent(i, count));
    if (!params.logarithm) store(y + i, term, count);
    sum += first_lanes(count) ? term : Floats{};
  }
  return sum_lanes(sum);
}

// Each pass takes several rows before the next begins, so that their latencies overlap.
constexpr size_t kRowBatch = 4;

void softmax_rows(const NormalizeBlock& given, const SoftmaxParams& given_params) {
  if (given.columns < kShortRow) return softmax_short_rows(given, given_params);
  const NormalizeBlock block = given;
  const SoftmaxParams params = given_params;
  const Floats beta = splat(params.beta);
  for (size_t first = 0; first < block.rows; first += kRowBatch) {
    const size_t rows = opaque(smaller(kRowBatch, block.rows - first));
    const auto x = [&](size_t row) WEFT_INLINE_LAMBDA { return block.input + (first + row) * block.stride; };
    const auto y = [&](size_t row) WEFT_INLINE_LAMBDA { return block.output + (first + row) * block.stride; };
    Floats tops[kRowBatch], sums[kRowBatch];
    for (size_t row = 0; row < rows; row = opaque(row + 1)) {
      const float top =
          fold_row(block.columns, splat(-kInfinity), kLarger,
                   [&](size_t i, size_t count) WEFT_INLINE_LAMBDA { return flip_sign(load(x(row) + i, count), beta); });
      tops[row] = flip_sign(splat(top), beta);
    }
    for (size_t row = 0; row < rows; row = opaque(row + 1)) {
      sums[row] = splat(sum_exponentials(x(row), y(row), block.columns, tops[row], params));
    }
    for (size_t row = 0; row < rows; row = opaque(row + 1)) {
      map_row<kFourVectors>(y(row), block.columns, SoftmaxEnding(params, tops[row], sums[row]),
                            MappedRow<float>{params.logarithm ? x(row) : y(row)});
    }
  }
}

void norm_rows(const NormalizeBlock& given, const NormParams& params) {
  const NormalizeBlock block = given;
  const NormForm form = params.form;
  const float epsilon = params.epsilon, length = static_cast<float>(block.columns);
  static constexpr float kOne = 1, kZero = 0;
  float ones[kFourVectors * kLanes], zeros[kFourVectors * kLanes];
  const MappedRow<float> scale = mapped_row({params.scale ? params.scale : &kOne, 0, !params.scale}, 0, ones);
  const MappedRow<float> shift = mapped_row({params.shift ? params.shift : &kZero, 0, !params.shift}, 0, zeros);
  for (size_t first = 0; first < block.rows; first += kRowBatch) {
    const size_t rows = opaque(smaller(kRowBatch, block.rows - first));
    const auto x = [&](size_t row) WEFT_INLINE_LAMBDA { return block.input + (first + row) * block.stride; };
    float means[kRowBatch] = {}, factors[kRowBatch];
    for (size_t row = 0; row < rows && form == NormForm::kLayer; row = opaque(row + 1)) {
      const auto lanes = [&](size_t i, size_t count) WEFT_INLINE_LAMBDA { return load(x(row) + i, count); };
      means[row] = fold_row(block.columns, Floats{}, kAdd, lanes) / length;
    }
    for (size_t row = 0; row < rows; row = opaque(row + 1)) {
      const float squares = fold_row(block.columns, Floats{}, kAdd, [&](size_t i, size_t count) WEFT_INLINE_LAMBDA {
        const Floats centred = load(x(row) + i, count) - means[row];
        return centred * centred;
      });
      const float divisor = form == NormForm::kLength ? larger(__builtin_sqrtf(squares), epsilon)
                                                      : __builtin_sqrtf(squares / length + epsilon);
      factors[row] = divisor == 0 ? 0 : 1 / divisor;
    }
    for (size_t row = 0; row < rows; row = opaque(row + 1)) {
      const Floats mean = splat(means[row]), factor = splat(factors[row]);
      map_row<kFourVectors>(
          block.output + (first + row) * block.stride, block.columns,
          [&](Floats value, Floats gain, Floats offset)
              WEFT_INLINE_LAMBDA { return multiply_add((value - mean) * factor, gain, offset); },
          MappedRow<float>{x(row)}, scale, shift);
    }
  }
}

template <size_t kVectors>
WEFT_INLINE void sum_strip(const NormalizeBlock& block, size_t column, size_t count, float* sums, float* squares) {
  Floats first[kVectors], sum[kVectors] = {}, square[kVectors] = {};
  WEFT_UNROLL
  for (size_t v = 0; v < kVectors; ++v) first[v] = load(block.input + column + v * kLanes, count);
  for (size_t row = 1; row < block.rows; ++row) {
    WEFT_UNROLL
    for (size_t v = 0; v < kVectors; ++v) {
      const Floats deviation = load(block.input + row * block.stride + column + v * kLanes, count) - first[v];
      sum[v] += deviation;
      square[v] = multiply_add(deviation, deviation, square[v]);
    }
  }
  WEFT_UNROLL
  for (size_t v = 0; v < kVectors; ++v) {
    store(sums + column + v * kLanes, sum[v], count);
    store(squares + column + v * kLanes, square[v], count);
  }
}

void sum_deviations(const NormalizeBlock& given, float* sums, float* squares) {
  const NormalizeBlock block = given;
  size_t column = 0;
  for (; column + kFourVectors * kLanes <= block.columns; column += kFourVectors * kLanes) {
    sum_strip<kFourVectors>(block, column, kLanes, sums, squares);
  }
  for (column = opaque(column); column < block.columns; column += kLanes) {
    sum_strip<1>(block, column, block.columns - column, sums, squares);
  }
}

void scale_columns(const NormalizeBlock& given, const ColumnScaling& given_scaling) {
  const NormalizeBlock block = given;
  const ColumnScaling scaling = given_scaling;
  const auto scale = [](Floats x, Floats mean, Floats factor, Floats shift)
                         WEFT_INLINE_LAMBDA { return multiply_add(x - mean, factor, shift); };
  using Row = MappedRow<float>;
  for (size_t row = 0; row < block.rows; ++row) {
    map_row<kFourVectors>(block.output + row * block.stride, block.columns, scale,
                          Row{block.input + row * block.stride}, Row{scaling.mean}, Row{scaling.factor},
                          Row{scaling.shift});
  }
}

}  // namespace

extern const NormalizeKernels WEFT_EXPORTED(normalize) = {softmax_rows, softmax_columns, norm_rows, sum_deviations,
                                                          scale_columns};

}  // namespace weft
