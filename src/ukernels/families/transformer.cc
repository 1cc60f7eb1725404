#include "ukernels/transformer.h"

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

// Lane i becomes lane i ^ distance.
WEFT_INLINE Floats swap_lanes(Floats x, size_t distance) {
  Floats swapped{};
  WEFT_UNROLL
  for (size_t lane = 0; lane < kLanes; ++lane) swapped[lane] = x[lane ^ distance];
  return swapped;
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

// The columns of a recurrent product that are summed together.
constexpr size_t kProductColumns = 4;

// Lane i of the result is the sum of the lanes of parts[i % 4].
WEFT_INLINE Floats sum_each(const Floats (&parts)[kProductColumns]) {
  const auto merge = [](Floats a, Floats b, int32_t distance) WEFT_INLINE_LAMBDA {
    const Ints upper = (lane_numbers() & distance) != 0;
    return (upper ? b : a) + swap_lanes(upper ? a : b, distance);
  };
  Floats sums = merge(merge(parts[0], parts[1], 1), merge(parts[2], parts[3], 1), 2);
  WEFT_UNROLL
  for (size_t distance = kProductColumns; distance < kLanes; distance *= 2) sums += swap_lanes(sums, distance);
  return sums;
}

template <size_t kRows>
WEFT_INLINE void add_product_tile(const RecurrentProduct& product, size_t row, size_t column) {
  const size_t columns = smaller(kProductColumns, product.columns - column);
  const float* weights[kProductColumns];
  WEFT_UNROLL
  for (size_t c = 0; c < kProductColumns; ++c)
    weights[c] = product.filter + (column + smaller(c, columns - 1)) * product.depth;
  Floats sums[kRows][kProductColumns] = {};
  for_each_vector(product.depth, [&](size_t k, size_t count) WEFT_INLINE_LAMBDA {
    WEFT_UNROLL
    for (size_t r = 0; r < kRows; ++r) {
      const Floats state = load(product.states + (row + r) * product.depth + k, count);
      WEFT_UNROLL
      for (size_t c = 0; c < kProductColumns; ++c)
        sums[r][c] = multiply_add(state, load(weights[c] + k, count), sums[r][c]);
    }
  });
  WEFT_UNROLL
  for (size_t r = 0; r < kRows; ++r) {
    float* target = product.sums + (row + r) * product.sums_stride + column;
    store(target, load(target, columns) + sum_each(sums[r]), columns);
  }
}

// The filter is read as it is stored. With few rows, time goes to reading it, which no packing would shorten.
void add_products(const RecurrentProduct& given) {
  const RecurrentProduct product = given;
  for (size_t column = 0; column < product.columns; column += kProductColumns) {
    size_t row = 0;
    for (; row + 2 <= product.rows; row += 2) add_product_tile<2>(product, row, column);
    if (row < product.rows) add_product_tile<1>(product, row, column);
  }
}

}  // namespace

extern const TransformerKernels WEFT_EXPORTED(transformer) = {.add_float_mask = add_float_mask,
                                                              .add_bool_mask = add_bool_mask,
                                                              .weigh_scores = weigh_scores,
                                                              .scale_row = scale_row,
                                                              .rotate_halves = rotate_halves,
                                                              .rotate_neighbours = rotate_neighbours,
                                                              .add_products = add_products};

}  // namespace weft
