#include "ukernels/transformer.h"

#include "ukernels/simd/math.h"

namespace weft {
namespace {

WEFT_INLINE Floats mask_terms(const float* mask, size_t count) { return load(mask, count); }
WEFT_INLINE Floats mask_terms(const uint8_t* mask, size_t count) {
  return load_widened(mask, count) != 0 ? Floats{} : splat(-kInfinity);
}

template <class Mask>
void add_mask(float* scores, size_t count, float scale, const Mask* mask, size_t mask_step) {
  const Floats first = splat(mask_terms(mask, 1)[0]);
  for_each_vector(count, [&](size_t i, size_t lanes) WEFT_INLINE_LAMBDA {
    store(scores + i,
          multiply_add(load(scores + i, lanes), splat(scale), mask_step ? mask_terms(mask + i, lanes) : first), lanes);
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

void rotate_halves(const float* x, const float* table, size_t pairs, float* y) {
  for_each_vector(pairs, [&](size_t i, size_t count) WEFT_INLINE_LAMBDA {
    const Floats a = load(x + i, count), b = load(x + pairs + i, count);
    const Floats cosine = load(table + i, count), sine = load(table + pairs + i, count);
    store(y + i, multiply_add(a, cosine, -b * sine), count);
    store(y + pairs + i, multiply_add(b, cosine, a * sine), count);
  });
}

void rotate_neighbours(const float* x, const float* table, size_t pairs, float* y) {
  for_each_vector(2 * pairs, [&](size_t i, size_t count) WEFT_INLINE_LAMBDA {
    const Floats own = load(x + i, count), cosines = load(table + i / 2, count / 2),
                 sines = load(table + pairs + i / 2, count / 2);
    Floats partner{}, cosine{}, sine{};
    WEFT_UNROLL
    for (size_t lane = 0; lane < kLanes; ++lane) {
      partner[lane] = own[lane ^ 1];
      cosine[lane] = cosines[lane / 2];
      sine[lane] = sines[lane / 2];
    }
    store(y + i, multiply_add(own, cosine, ((lane_numbers() & 1) != 0 ? partner : -partner) * sine), count);
  });
}

}  // namespace

extern const TransformerKernels WEFT_EXPORTED(transformer) = {.add_float_mask = add_mask<float>,
                                                              .add_bool_mask = add_mask<uint8_t>,
                                                              .weigh_scores = weigh_scores,
                                                              .scale_row = scale_row,
                                                              .rotate_halves = rotate_halves,
                                                              .rotate_neighbours = rotate_neighbours};

}  // namespace weft
