// Convolutions and matrix products, one output element at a time.
#include <algorithm>
#include <cmath>
#include <functional>
#include <span>

#include "reference/reference.h"

namespace weft::test {
namespace {

// Replaces each of `runs` equal runs of values by what its 8-bit codes stand for.
void quantize_dynamically(std::vector<double>& values, const std::function<size_t(size_t)>& run_of, size_t runs) {
  std::vector<double> low(runs), high(runs);
  for (size_t i = 0; i < values.size(); ++i) {
    low[run_of(i)] = std::min(low[run_of(i)], values[i]);
    high[run_of(i)] = std::max(high[run_of(i)], values[i]);
  }
  for (size_t i = 0; i < values.size(); ++i) {
    const size_t run = run_of(i);
    const float scale = low[run] == high[run] ? 1 : static_cast<float>(high[run] - low[run]) / 255;
    const float zero = std::nearbyint(static_cast<float>(-low[run]) / scale) - 128;
    const float code = std::clamp(std::nearbyint(static_cast<float>(values[i]) / scale) + zero, -128.0F, 127.0F);
    values[i] = double{code - zero} * scale;
  }
}

double largest_magnitude(std::span<const double> values) {
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  return largest;
}

void round_to_steps(std::span<double> values, float factor, double step) {
  for (double& value : values) value = std::nearbyint(static_cast<float>(value) * factor) * step;
}

void quantize_to_shorts(std::span<double> row) {
  double length = 0;
  for (const double value : row) length += std::abs(value);
  const double step =
      std::max(largest_magnitude(row) / 32767, length / (0.99 * 0x1p24 - static_cast<double>(row.size())));
  if (step != 0) round_to_steps(row, 1 / static_cast<float>(step), step);
}

void quantize_to_bytes(std::span<double> row, size_t block) {
  for (size_t first = 0; first < row.size(); first += block) {
    const std::span part = row.subspan(first, std::min(block, row.size() - first));
    const double largest = largest_magnitude(part);
    if (largest != 0) round_to_steps(part, 127 / static_cast<float>(largest), largest / 127);
  }
}

bool is_even(std::span<const double> row) {
  double with_blocks = 0;
  double with_one_scale = 0;
  for (size_t first = 0; first < row.size(); first += 32) {
    with_blocks += std::pow(largest_magnitude(row.subspan(first, std::min<size_t>(32, row.size() - first))), 2);
    with_one_scale += std::pow(largest_magnitude(row), 2);
  }
  return with_one_scale <= 4 * with_blocks;
}

// A matrix product's rows, of which element k is at `position(row, k)`. With two planes they count as exact.
void quantize_rows(const Evaluation& e, std::vector<double>& values, size_t rows, size_t depth,
                   const std::function<size_t(size_t, size_t)>& position) {
  const Tensor& filter = e.input(1);
  const int32_t zero_point = filter.zero_points.empty() ? filter.zero_point : filter.zero_points[0];
  const bool centred = (filter.type == WEFT_QI8 && zero_point == 0) || (filter.type == WEFT_QU8 && zero_point == 128);
  const bool uniform = std::ranges::all_of(filter.zero_points, [&](int32_t other) { return other == zero_point; });
  const bool plain_bytes = (filter.type == WEFT_QI8 || filter.type == WEFT_QU8) && uniform && filter.block_size == 0;
  const size_t block = filter.block_size % 32 != 0 && filter.block_size < depth ? 16 : 32;
  std::vector<double> row(depth);
  for (size_t r = 0; r < rows; ++r) {
    for (size_t k = 0; k < depth; ++k) row[k] = values[position(r, k)];
    if (plain_bytes && e.multiplies_shorts && centred && depth <= 65536) {
      quantize_to_shorts(row);
    } else if (!e.node.fine_input) {
      quantize_to_bytes(row, plain_bytes && !e.multiplies_shorts && depth <= 32768 && is_even(row) ? depth : block);
    }
    for (size_t k = 0; k < depth; ++k) values[position(r, k)] = row[k];
  }
}

// The factors of the products, and the way from their sum to an output. For 8-bit inputs the factors are codes less
// their zero points, so that sums are exact.
struct Products {
  explicit Products(const Evaluation& e) : e(e), x(e.input(0).values()), w(e.input(1).values()) {
    if (e.input(0).is_quantized()) {
      for (size_t i = 0; i < x.size(); ++i) x[i] = static_cast<double>(e.input(0).code(i) - e.input(0).zero_point);
      for (size_t i = 0; i < w.size(); ++i) {
        w[i] = static_cast<double>(e.input(1).code(i) - e.input(1).zero_point_at(i));
      }
    }
  }

  bool is_dynamic() const {
    return e.input(0).is_float() && e.input(1).is_quantized() && !e.node.dequantize_filter &&
           e.input(1).block_size % 16 == 0;
  }

  void finish(size_t position, size_t channel, double sum) const {
    Tensor& y = e.output();
    const double bias = e.has_input(2) ? e.input(2).get(channel) : 0;
    if (e.input(0).is_float()) return y.set(position, e.bound(sum + bias));
    if (y.type == WEFT_I32) return y.set_code(position, static_cast<int32_t>(static_cast<int64_t>(sum + bias)));
    const Tensor& filter = e.input(1);
    const double unit = double{e.input(0).scale} * (filter.scales.empty() ? filter.scale : filter.scales[channel]);
    if (y.is_float()) {
      return y.set(position, e.bound(sum * unit + bias * (e.has_input(2) && e.input(2).is_float() ? 1 : unit)));
    }
    const auto scale = static_cast<float>(unit / y.scale);
    float steps = std::nearbyint((static_cast<float>(sum) + static_cast<float>(bias)) * scale);
    if (e.node.bounds.enabled) {
      steps =
          std::clamp(steps, std::nearbyint(e.node.bounds.min / y.scale), std::nearbyint(e.node.bounds.max / y.scale));
    }
    y.set_code(position, static_cast<int64_t>(std::clamp(steps, -1e6F, 1e6F)) + y.zero_point);
  }

  const Evaluation& e;
  std::vector<double> x, w;
};

// `source(axis, cell, tap)` is the input cell that a tap of an output cell meets, or -1.
void convolve(const Evaluation& e, size_t height, size_t width,
              const std::function<int64_t(size_t, size_t, size_t)>& source) {
  const Dims &in = e.input(0).dims, &filter = e.input(1).dims;
  const bool last_is_output = e.node.op == WEFT_OP_DEPTHWISE_CONVOLUTION_2D;
  const size_t outputs = filter[last_is_output ? 3 : 0], group_inputs = last_is_output ? 1 : filter[3],
               groups = in[3] / group_inputs;
  const bool depthwise =
      e.node.op != WEFT_OP_TRANSPOSED_CONVOLUTION_2D && group_inputs == 1 && groups == outputs && groups > 1;
  Products products(e);
  const auto image_of = [&](size_t i) { return e.node.one_input_range ? 0 : i / (in[1] * in[2] * in[3]); };
  if (products.is_dynamic() && !depthwise) quantize_dynamically(products.x, image_of, in[0]);
  e.output().resize({in[0], height, width, outputs});
  std::vector<double> sums(outputs);
  for (size_t pixel = 0; pixel < in[0] * height * width; ++pixel) {
    std::fill(sums.begin(), sums.end(), 0);
    for (size_t tap = 0; tap < filter[1] * filter[2]; ++tap) {
      const int64_t y = source(0, pixel / width % height, tap / filter[2]),
                    x = source(1, pixel % width, tap % filter[2]);
      for (size_t out = 0; out < outputs && y >= 0 && x >= 0; ++out) {
        const size_t from =
            ((pixel / width / height * in[1] + y) * in[2] + x) * in[3] + out / (outputs / groups) * group_inputs;
        const size_t weight = last_is_output ? tap * outputs + out : (out * filter[1] * filter[2] + tap) * group_inputs;
        for (size_t c = 0; c < group_inputs; ++c) sums[out] += products.x[from + c] * products.w[weight + c];
      }
    }
    for (size_t out = 0; out < outputs; ++out) products.finish(pixel * outputs + out, out, sums[out]);
  }
}

void convolution_reference(const Evaluation& e) {
  const Dims &in = e.input(0).dims, &filter = e.input(1).dims;
  const Slide slides[] = {{e.node.window, 0, filter[1], in[1]}, {e.node.window, 1, filter[2], in[2]}};
  convolve(e, slides[0].output, slides[1].output,
           [&](size_t axis, size_t cell, size_t tap) { return slides[axis].source(cell, tap); });
}

// The transpose of the convolution that leads from its output to its input.
void transposed_convolution_reference(const Evaluation& e) {
  const weft_window& window = e.node.window;
  const Dims &in = e.input(0).dims, &filter = e.input(1).dims;
  std::vector<Slide> back;
  for (size_t i = 0; i < 2; ++i) {
    const size_t stride = std::max(window.stride[i], 1U),
                 reach = (filter[1 + i] - 1) * std::max(window.dilation[i], 1U) + 1;
    size_t size = (in[1 + i] - 1) * stride + reach + window.adjustment[i] - window.pad_before[i] - window.pad_after[i];
    if (window.padding == WEFT_PADDING_SAME) size = in[1 + i] * stride;
    back.emplace_back(window, i, filter[1 + i], e.has_input(3) ? e.input(3).code(i) : size);
  }
  convolve(e, back[0].input, back[1].input, [&](size_t axis, size_t cell, size_t tap) -> int64_t {
    for (size_t from = 0; from < in[1 + axis]; ++from) {
      if (back[axis].source(from, tap) == static_cast<int64_t>(cell)) return static_cast<int64_t>(from);
    }
    return -1;
  });
}

void matrix_reference(const Evaluation& e) {
  const bool dense = e.node.op == WEFT_OP_FULLY_CONNECTED, flip_a = !dense && e.node.transpose_a,
             flip_b = dense != e.node.transpose_b;
  Dims a = e.input(0).dims, b = e.input(1).dims;
  if (dense) a = {count_of({a.begin(), a.end() - 1}), a.back()};
  const size_t m = a[a.size() - (flip_a ? 1 : 2)], depth = a[a.size() - (flip_a ? 2 : 1)],
               n = b[b.size() - (flip_b ? 2 : 1)];
  const Tensor left{WEFT_F32, {a.begin(), a.end() - 2}}, right{WEFT_F32, {b.begin(), b.end() - 2}};
  const Tensor batch{WEFT_F32, broadcast_dims(left.dims, right.dims)};
  Products products(e);
  const auto position = [&](size_t row, size_t k) {
    return flip_a ? (row / m * depth + k) * m + row % m : row * depth + k;
  };
  if (products.is_dynamic() && e.node.one_input_range && e.input(1).block_size == 0) {
    quantize_dynamically(
        products.x, [](size_t) { return size_t{0}; }, 1);
  } else if (products.is_dynamic()) {
    quantize_rows(e, products.x, left.size() * m, depth, position);
  }
  Dims dims = dense ? Dims(e.input(0).dims.begin(), e.input(0).dims.end() - 1) : batch.dims;
  if (!dense) dims.push_back(m);
  dims.push_back(n);
  e.output().resize(dims);
  for (size_t row = 0; row < batch.size() * m; ++row) {
    const size_t i = row % m, a0 = left.broadcast_offset(batch.index(row / m)) * m * depth;
    const size_t b0 = right.broadcast_offset(batch.index(row / m)) * n * depth;
    for (size_t j = 0; j < n; ++j) {
      double sum = 0;
      for (size_t k = 0; k < depth; ++k) {
        sum += products.x[a0 + (flip_a ? k * m + i : i * depth + k)] *
               products.w[b0 + (flip_b ? j * depth + k : k * n + j)];
      }
      products.finish(row * n + j, j, sum);
    }
  }
}

const ReferenceFor kConvolutionReference({WEFT_OP_CONVOLUTION_2D, WEFT_OP_DEPTHWISE_CONVOLUTION_2D},
                                         convolution_reference);
const ReferenceFor kTransposedReference({WEFT_OP_TRANSPOSED_CONVOLUTION_2D}, transposed_convolution_reference);
const ReferenceFor kMatrixReference({WEFT_OP_FULLY_CONNECTED, WEFT_OP_MATRIX_MULTIPLY}, matrix_reference);

}  // namespace
}  // namespace weft::test
