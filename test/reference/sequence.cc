// Recurrent layers and the Fourier transform.
#include <cmath>
#include <complex>
#include <numbers>

#include "reference/reference.h"

namespace weft::test {
namespace {

using State = std::vector<double>;

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

double rounded_like(const Tensor& encoding, double real) {
  return encoding.is_quantized()
             ? make_tensor({}, {real}, {encoding.type, {}, encoding.scale, encoding.zero_point}).get(0)
             : real;
}

// `row` counts the rows of the gates.
void take_recurrent_step(const Evaluation& e, size_t row, State& hidden, State& cell) {
  const size_t units = hidden.size();
  const State before = hidden;
  const auto given = [&](size_t gate, size_t u) { return e.input(0).get(row * e.input(0).dims[2] + gate * units + u); };
  const auto product = [&](size_t gate, size_t u, const State& state) {
    double sum = 0;
    for (size_t k = 0; k < units; ++k) sum += e.input(1).get((gate * units + u) * units + k) * state[k];
    return sum;
  };
  const auto gate = [&](size_t number, size_t u) { return given(number, u) + product(number, u, before); };
  State reset_state = before;
  for (size_t u = 0; u < units && e.node.op == WEFT_OP_GRU; ++u) reset_state[u] *= logistic(gate(1, u));
  for (size_t u = 0; u < units; ++u) {
    if (e.node.op == WEFT_OP_RNN) {
      hidden[u] = e.node.bounds.enabled ? e.bound(gate(0, u)) : std::tanh(gate(0, u));
    } else if (e.node.op == WEFT_OP_GRU) {
      const double update = logistic(gate(0, u)), bias = e.has_input(3) ? e.input(3).get(u) : 0;
      const double memory =
          e.node.reset_first ? product(2, u, reset_state) : logistic(gate(1, u)) * (product(2, u, before) + bias);
      hidden[u] = update * before[u] + (1 - update) * std::tanh(given(2, u) + memory);
    } else {
      cell[u] = rounded_like(e.output(2),
                             e.bound(logistic(gate(1, u)) * cell[u] + logistic(gate(0, u)) * std::tanh(gate(2, u))));
      hidden[u] = logistic(gate(3, u)) * std::tanh(cell[u]);
    }
    hidden[u] = rounded_like(e.output(1), hidden[u]);
  }
}

void recurrent_reference(const Evaluation& e) {
  const bool has_cell = e.node.op == WEFT_OP_LSTM;
  const size_t steps = e.input(0).dims[0], batch = e.input(2).dims[0], units = e.input(2).dims[1];
  e.output(0).resize({steps, batch, units});
  for (size_t i = 0; i < e.output(0).size(); ++i) e.output(0).set(i, 0);
  for (size_t i = 1; i < e.outputs.size(); ++i) e.output(i).resize({batch, units});
  for (size_t b = 0; b < batch; ++b) {
    State hidden(units), cell(units);
    for (size_t u = 0; u < units; ++u) {
      hidden[u] = e.input(2).get(b * units + u);
      if (has_cell) cell[u] = e.input(3).get(b * units + u);
    }
    const size_t length = e.has_input(4) ? e.input(4).code(b) : steps;
    for (size_t i = 0; i < length; ++i) {
      const size_t row = (e.node.reverse ? length - 1 - i : i) * batch + b;
      take_recurrent_step(e, row, hidden, cell);
      for (size_t u = 0; u < units; ++u) e.output(0).set(row * units + u, hidden[u]);
    }
    for (size_t u = 0; u < units; ++u) {
      e.output(1).set(b * units + u, hidden[u]);
      if (has_cell) e.output(2).set(b * units + u, cell[u]);
    }
  }
}

void fourier_reference(const Evaluation& e) {
  const Tensor& x = e.input(0);
  Dims dims = x.dims;
  const size_t length = dims[dims.size() - 2], parts = dims.back(), bins = e.node.count ? e.node.count : length;
  dims[dims.size() - 2] = bins;
  dims.back() = 2;
  Tensor& y = e.output().resize(dims);
  const double turn = (e.node.reverse ? 2 : -2) * std::numbers::pi / static_cast<double>(length);
  for (size_t i = 0; i < y.size() / 2; ++i) {
    std::complex<double> sum;
    for (size_t k = 0; k < length; ++k) {
      const size_t at = (i / bins * length + k) * parts;
      sum += std::complex(x.get(at), parts == 2 ? x.get(at + 1) : 0) *
             std::polar(1.0, turn * static_cast<double>(i % bins * k));
    }
    if (e.node.reverse) sum /= static_cast<double>(length);
    y.set(2 * i, sum.real());
    y.set(2 * i + 1, sum.imag());
  }
}

const ReferenceFor kSequenceReferences[] = {{{WEFT_OP_RNN, WEFT_OP_GRU, WEFT_OP_LSTM}, recurrent_reference},
                                            {{WEFT_OP_FOURIER_TRANSFORM}, fourier_reference}};

}  // namespace
}  // namespace weft::test
