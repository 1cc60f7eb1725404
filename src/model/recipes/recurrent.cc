#include "model/recipes/recurrent.h"

namespace weft::model {
namespace {

// A step that is spelt out takes about twenty nodes.
constexpr int64_t kMaxSpeltSteps = 4096;
// As in LiteRT, whose format alone has such layers.
constexpr float kGateNormEpsilon = 1e-8F;

enum LstmGate : size_t { kInputGate, kForgetGate, kCandidate, kOutputGate };

Value as_floats(Value x) { return x ? convert(x, WEFT_F32) : x; }

Value bounded(Value x, const weft_bounds& bounds) { return bounds.enabled ? clamp(x, bounds.min, bounds.max) : x; }

Encoding state_encoding(Value state) { return is_half(state.type()) ? WEFT_F32 : state.encoding(); }

bool suits_core(const Recurrence& layer) {
  const bool usual_activations = !layer.gate_activation && !layer.candidate_activation && !layer.cell_activation;
  const bool plain_gates = layer.peepholes.empty() && layer.norm_scales.empty() && !layer.forgets_by_input_gate;
  return usual_activations && plain_gates && !(layer.gate_clip > 0) && !layer.projection && layer.filter.rank() == 2;
}

RecurrentResults recur_in_core(Value gates, const Recurrence& layer) {
  const bool has_cell = layer.op == WEFT_OP_LSTM;
  const weft_node node{
      .op = layer.op, .bounds = layer.bounds, .reverse = layer.reverse, .reset_first = layer.reset_first};
  std::vector<Encoding> encodings(2, state_encoding(layer.hidden));
  if (has_cell) encodings.push_back(state_encoding(layer.cell));
  const Value extra = has_cell ? layer.cell : layer.candidate_bias;
  const Value lengths = layer.lengths ? cast(layer.lengths, WEFT_I32) : Value();
  const Values results =
      gates.builder().nodes(node, {gates, as_floats(layer.filter), layer.hidden, extra, lengths}, encodings);
  return {results[0], results[1], has_cell ? results[2] : Value()};
}

// Holds the state as floats, and takes it through one step after another.
class SpeltRecurrence {
 public:
  explicit SpeltRecurrence(const Recurrence& layer)
      : layer_(layer), hidden_(as_floats(layer.hidden)), cell_(as_floats(layer.cell)) {
    if (layer.op == WEFT_OP_GRU) gate_filters_ = split(layer.filter, 0, 3);
  }

  RecurrentResults run(Value gates) {
    const int64_t steps = gates.size(0);
    if (steps > kMaxSpeltSteps) refuse("this variant of a recurrent layer takes at most ", kMaxSpeltSteps, " steps");
    Values outputs(steps);
    for (int64_t i = 0; i < steps; ++i) {
      const int64_t time = layer_.reverse ? steps - 1 - i : i;
      outputs[time] = take_step(squeeze(slice(gates, 0, time, time + 1), {0}), time);
    }
    const Value sequence = steps ? stack(outputs, 0) : slice(expand_dims(hidden_, {0}), 0, 0, 0);
    const Encoding encoding = state_encoding(layer_.hidden);
    return {convert(sequence, encoding), convert(hidden_, encoding),
            cell_ ? convert(cell_, state_encoding(layer_.cell)) : cell_};
  }

 private:
  static Value rounded(Value x, const Encoding& encoding) { return as_floats(convert(x, encoding)); }

  Value take_step(Value given, int64_t time) {
    const Value hidden_before = hidden_, cell_before = cell_;
    const Value next = layer_.op == WEFT_OP_LSTM  ? lstm_step(given)
                       : layer_.op == WEFT_OP_GRU ? gru_step(given)
                                                  : rnn_step(given);
    hidden_ = rounded(next, state_encoding(layer_.hidden));
    if (!layer_.lengths) return hidden_;
    const Value active = expand_dims(greater(layer_.lengths, static_cast<double>(time)), {1});
    const Value output = select(active, hidden_, 0);
    hidden_ = select(active, hidden_, hidden_before);
    if (cell_) cell_ = select(active, cell_, cell_before);
    return output;
  }

  Value activate(Value x, const Activation& activation, weft_op usual) const {
    const Value clipped = bounded(x, clip_bounds(layer_.gate_clip));
    return activation ? activation(clipped) : unary(usual, clipped);
  }
  Value open_gate(Value x) const { return activate(x, layer_.gate_activation, WEFT_OP_SIGMOID); }
  Value propose(Value x) const { return activate(x, layer_.candidate_activation, WEFT_OP_TANH); }

  Value rnn_step(Value given) const {
    const Value sum = given + dense(hidden_, layer_.filter);
    return layer_.bounds.enabled ? bounded(bounded(sum, clip_bounds(layer_.gate_clip)), layer_.bounds) : propose(sum);
  }

  Value gru_step(Value given) const {
    const Values parts = split(given, 1, 3);
    const Value update = open_gate(parts[0] + dense(hidden_, gate_filters_[0]));
    const Value reset = open_gate(parts[1] + dense(hidden_, gate_filters_[1]));
    const Value memory = layer_.reset_first ? dense(reset * hidden_, gate_filters_[2])
                                            : reset * dense(hidden_, gate_filters_[2], layer_.candidate_bias);
    const Value candidate = propose(parts[2] + memory);
    return candidate + update * (hidden_ - candidate);
  }

  // Adds what a gate sees of the cell, and normalises it.
  Value complete_gate(const Values& sums, LstmGate gate) const {
    Value sum = sums[gate];
    if (!layer_.peepholes.empty() && gate != kCandidate) {
      sum = sum + cell_ * layer_.peepholes.at(std::min<size_t>(gate, 2));
    }
    if (layer_.norm_scales.empty()) return sum;
    const weft_node norm{.op = WEFT_OP_LAYER_NORM, .epsilon = kGateNormEpsilon};
    return sum.builder().node(norm, {sum, layer_.norm_scales.at(gate), layer_.norm_shifts.at(gate)});
  }

  Value lstm_step(Value given) {
    const bool diagonal = layer_.filter.rank() == 1;
    const Value recalled =
        diagonal ? concatenate(Values(4, hidden_), 1) * layer_.filter : dense(hidden_, layer_.filter);
    const Values sums = split(given + recalled, 1, 4);
    const Value input = open_gate(complete_gate(sums, kInputGate));
    const Value forget = layer_.forgets_by_input_gate ? 1 - input : open_gate(complete_gate(sums, kForgetGate));
    const Value cell = forget * cell_ + input * propose(complete_gate(sums, kCandidate));
    cell_ = rounded(bounded(cell, layer_.bounds), state_encoding(layer_.cell));

    const Value shown = layer_.cell_activation ? layer_.cell_activation(cell_) : unary(WEFT_OP_TANH, cell_);
    const Value output = open_gate(complete_gate(sums, kOutputGate)) * shown;
    if (!layer_.projection) return output;
    return dense(rounded(output, layer_.before_projection), layer_.projection, layer_.projection_bias,
                 clip_bounds(layer_.projection_clip));
  }

  const Recurrence& layer_;
  Value hidden_, cell_;
  Values gate_filters_;
};

}  // namespace

Value dense(Value x, Value filter, Value bias, const weft_bounds& bounds) {
  return x.builder().node({.op = WEFT_OP_FULLY_CONNECTED, .bounds = bounds}, {x, filter, bias}, WEFT_F32);
}

RecurrentResults recur(Value gates, const Recurrence& layer) {
  return suits_core(layer) ? recur_in_core(gates, layer) : SpeltRecurrence(layer).run(gates);
}

}  // namespace weft::model
