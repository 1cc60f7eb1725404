#include "model/recipes/signal.h"

#include <cmath>
#include <numbers>

namespace weft::model {
namespace {

// A table of so many floats is still small beside a model.
constexpr int64_t kLongestWindow = int64_t{1} << 24;

}  // namespace

Value fit_length(Value x, int64_t axis, int64_t length) {
  if (length < 0) invalid("the length ", length, " is negative");
  Integers after(x.rank());
  after[x.axis(axis)] = length - x.size(axis);
  return pad(x, Integers(x.rank()), after);
}

Value fourier_transform(Value x, int64_t axis, bool inverse, int64_t bins) {
  if (x.axis(axis) + 1 == x.rank()) invalid("the last axis holds the parts of a number, and cannot be transformed");
  const weft_node node{
      .op = WEFT_OP_FOURIER_TRANSFORM, .count = bins ? positive(bins, "number of bins") : 0, .reverse = inverse};
  return move_axis(x.builder().node(node, {move_axis(x, axis, -2)}), -2, axis);
}

Value inverse_real_transform(Value bins, int64_t axis, int64_t length) {
  const Value half = fit_length(fit_length(bins, -1, 2), axis, positive(length, "length") / 2 + 1);
  const Value conjugate = half.builder().constant(WEFT_F32, {1, {2}}, std::vector<float>{1, -1});
  const Value mirror = slice(half, axis, (length - 1) / 2, 0, -1) * conjugate;
  return slice(fourier_transform(concatenate({half, mirror}, axis), axis, true), -1, 0, 1);
}

Value frames_of(Value x, int64_t axis, int64_t length, int64_t step) {
  Builder& builder = x.builder();
  const Value past_last_start = size_of(x, axis) - (positive(length, "length of a frame") - 1.0);
  const Values limits = {builder.integers({0}), past_last_start, builder.integers({positive(step, "step")})};
  const Value starts = builder.node({.op = WEFT_OP_RANGE}, limits, WEFT_I32);
  return gather(x, expand_dims(starts, {1}) + count_to(builder, length, WEFT_I32), axis);
}

Value squared_magnitude(Value pairs) {
  // Two lines are summed faster than many pairs.
  const Values parts = split(unary(WEFT_OP_SQUARE, pairs), -1, 2);
  return squeeze(parts[0] + parts[1], {-1});
}

Value cosine_window(Builder& builder, int64_t length, int64_t period, const std::vector<double>& terms) {
  if (length < 0) invalid("the length ", length, " is negative");
  if (length > kLongestWindow) refuse("a window is longer than ", kLongestWindow);
  std::vector<float> window(length);
  for (int64_t i = 0; i < length; ++i) {
    const double angle = 2 * std::numbers::pi * static_cast<double>(i) / static_cast<double>(period);
    double sum = 0;
    for (size_t k = 0; k < terms.size(); ++k) {
      sum += (k % 2 ? -terms[k] : terms[k]) * std::cos(static_cast<double>(k) * angle);
    }
    window[i] = static_cast<float>(sum);
  }
  return builder.constant(WEFT_F32, {1, {window.size()}}, window);
}

}  // namespace weft::model
