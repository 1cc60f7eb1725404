// Pooling and resizing. Results on codes follow the documented rounding rules, step by step.
#include <algorithm>
#include <cmath>

#include "reference/reference.h"

namespace weft::test {
namespace {

// A float's value, or a code's distance from the zero point.
double centred(const Tensor& x, const Dims& at) {
  const size_t i = x.offset(at);
  return x.is_quantized() ? static_cast<double>(x.code(i) - x.zero_point) : x.get(i);
}

// Stores a bounded result that is given in steps of the output's scale.
void set_steps(const Evaluation& e, size_t i, float steps) {
  Tensor& y = e.output();
  int64_t code = std::llrint(steps) + y.zero_point;
  if (e.node.bounds.enabled) {
    const auto nearest = [&](float real) {
      return std::llrint(std::clamp(real / y.scale, -1e9F, 1e9F)) + y.zero_point;
    };
    code = std::clamp<int64_t>(code, nearest(e.node.bounds.min), nearest(e.node.bounds.max));
  }
  y.set_code(i, code);
}

struct PooledWindow {
  double sum = 0, max = 0, cells = 0;
  size_t position = 0;

  void add(double value, size_t at) {
    if (cells == 0 || value > max || (std::isnan(value) && !std::isnan(max))) {
      max = value;
      position = at;
    }
    sum += value;
    ++cells;
  }
};

void pooling_reference(const Evaluation& e) {
  const Tensor& x = e.input(0);
  const bool argmax = e.node.op == WEFT_OP_ARGMAX_POOLING_2D, average = e.node.op == WEFT_OP_AVERAGE_POOLING_2D;
  weft_window window = e.node.window;
  for (size_t i = 0; argmax && i < 2; ++i) window.stride[i] = window.stride[i] ? window.stride[i] : window.size[i];
  const Slide down(window, 0, window.size[0], x.dims[1]), across(window, 1, window.size[1], x.dims[2]);
  for (Tensor* output : e.outputs) output->resize({x.dims[0], down.output, across.output, x.dims[3]});
  Tensor& y = e.output();
  for (size_t i = 0, size = y.size(); i < size; ++i) {
    const Dims at = y.index(i);
    Dims from = at;
    PooledWindow pooled;
    for (size_t tap = 0; tap < size_t{window.size[0]} * window.size[1]; ++tap) {
      const int64_t row = down.source(at[1], tap % window.size[0]), column = across.source(at[2], tap / window.size[0]);
      from[1] = row;
      from[2] = column;
      if (row >= 0 && column >= 0) pooled.add(centred(x, from), tap);
    }
    const double total = average ? pooled.sum : pooled.max, divisor = average ? std::max(pooled.cells, 1.0) : 1;
    if (y.is_quantized()) {
      set_steps(e, i, static_cast<float>(total) * (x.scale / y.scale) / static_cast<float>(divisor));
    } else {
      y.set(i, e.bound(total / divisor));
    }
    if (argmax) e.output(1).set_code(i, static_cast<int64_t>(pooled.position));
  }
}

void unpooling_reference(const Evaluation& e) {
  const Tensor& x = e.input(0);
  const weft_window& window = e.node.window;
  Dims dims = x.dims;
  for (size_t a = 0; a < 2; ++a) {
    if (dims[a + 1]) dims[a + 1] = dims[a + 1] * window.size[a] - window.pad_before[a] - window.pad_after[a];
  }
  Tensor& y = e.output() = make_tensor(dims, std::vector<double>(count_of(dims)), e.output());
  for (size_t i = 0, size = x.size(); i < size; ++i) {
    Dims at = x.index(i);
    const size_t position = e.input(1).code(i);
    // A cell that is cropped at the start wraps round to a huge number.
    at[1] = at[1] * window.size[0] + position % window.size[0] - window.pad_before[0];
    at[2] = at[2] * window.size[1] + position / window.size[0] - window.pad_before[1];
    if (at[1] < dims[1] && at[2] < dims[2]) y.set(y.offset(at), x.get(i));
  }
}

// Where an output cell samples the input, as whole numbers over a denominator.
struct SampledCell {
  SampledCell(const Evaluation& e, size_t axis, size_t cell) {
    const auto in = static_cast<double>(e.input(0).dims[axis]), out = static_cast<double>(e.output().dims[axis]);
    const auto i = static_cast<double>(cell);
    const weft_sampling sampling = e.node.resize.sampling;
    const double denominator = sampling == WEFT_SAMPLING_ALIGN_CORNERS ? std::max(out - 1, 1.0) : out;
    const double numerator = sampling == WEFT_SAMPLING_HALF_PIXEL      ? (i + 0.5) * in - 0.5 * out
                             : sampling == WEFT_SAMPLING_ALIGN_CORNERS ? i * (in - 1)
                                                                       : i * in;
    const double inside = std::clamp(numerator, 0.0, (in - 1) * denominator);
    below = static_cast<size_t>(inside / denominator);
    weight = std::fmod(inside, denominator) / denominator;
    above = below + (weight > 0);
    const auto ratio = static_cast<float>((sampling == WEFT_SAMPLING_ALIGN_CORNERS ? in - 1 : in) / denominator);
    const auto position = static_cast<float>((sampling == WEFT_SAMPLING_HALF_PIXEL ? i + 0.5 : i) * ratio);
    nearest = static_cast<size_t>(std::min(position + (sampling == WEFT_SAMPLING_ALIGN_CORNERS ? 0.5 : 0), in - 1));
  }

  size_t below, above, nearest;
  double weight;
};

template <class Real>
Real between_cells(Real first, Real second, double weight) {
  return first + (second - first) * static_cast<Real>(weight);
}

void resize_reference(const Evaluation& e) {
  const Tensor& x = e.input(0);
  const auto side = [&](size_t i) -> size_t { return e.has_input(1) ? e.input(1).code(i) : e.node.resize.size[i]; };
  Tensor& y = e.output().resize({x.dims[0], side(0), side(1), x.dims[3]});
  for (size_t i = 0, size = y.size(); i < size; ++i) {
    const Dims at = y.index(i);
    const SampledCell row(e, 1, at[1]), column(e, 2, at[2]);
    const auto along = [&]<class Real>(size_t r, Real factor) {
      return factor * between_cells(static_cast<Real>(centred(x, {at[0], r, column.below, at[3]})),
                                    static_cast<Real>(centred(x, {at[0], r, column.above, at[3]})), column.weight);
    };
    if (e.node.op == WEFT_OP_RESIZE_NEAREST_2D) {
      y.set(i, x.get(x.offset({at[0], row.nearest, column.nearest, at[3]})));
    } else if (y.is_quantized()) {
      const float ratio = x.scale / y.scale;
      set_steps(e, i, between_cells(along(row.below, ratio), along(row.above, ratio), row.weight));
    } else {
      y.set(i, e.bound(between_cells(along(row.below, 1.0), along(row.above, 1.0), row.weight)));
    }
  }
}

const ReferenceFor kResamplingReferences[] = {
    {{WEFT_OP_MAX_POOLING_2D, WEFT_OP_AVERAGE_POOLING_2D, WEFT_OP_ARGMAX_POOLING_2D}, pooling_reference},
    {{WEFT_OP_UNPOOLING_2D}, unpooling_reference},
    {{WEFT_OP_RESIZE_BILINEAR_2D, WEFT_OP_RESIZE_NEAREST_2D}, resize_reference},
};

}  // namespace
}  // namespace weft::test
