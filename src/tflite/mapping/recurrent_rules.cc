// LSTM, RNN and SVDF layers. Their state is an input that is a variable. Integer forms are computed in floats, with the
// state rounded at every step as the file declares it.
#include <cmath>

#include "model/recipes/recurrent.h"
#include "tflite/mapping/rules.h"

namespace weft::tflite {
namespace {

using model::dense;
using model::Recurrence;
using model::RecurrentResults;

constexpr size_t kNoInput = SIZE_MAX / 2;
constexpr size_t kLstmGates = 4;

// Where one direction of an LSTM has its inputs. Each group starts with the input gate's.
struct LstmInputs {
  size_t filters, hidden, norm_scales = kNoInput, auxiliary_filters = kNoInput;

  size_t recurrent_filters() const { return filters + 4; }
  size_t peepholes() const { return filters + 8; }
  size_t biases() const { return filters + 11; }
  size_t projection() const { return filters + 15; }
  size_t cell() const { return hidden + 1; }
};
constexpr LstmInputs kOnlyLstm{.filters = 1, .hidden = 18, .norm_scales = 20};
constexpr LstmInputs kForwardLstm{.filters = 1, .hidden = 35, .auxiliary_filters = 40};
constexpr LstmInputs kBackwardLstm{.filters = 18, .hidden = 37, .auxiliary_filters = 44};
constexpr size_t kLstmAuxiliaryInput = 39;

// Likewise for an RNN, whose filter is followed by the recurrent one, the bias and the state.
struct RnnInputs {
  size_t filter, auxiliary_filter = kNoInput;
};
constexpr RnnInputs kOnlyRnn{1}, kForwardRnn{1, 10}, kBackwardRnn{5, 11};
constexpr size_t kRnnAuxiliaryInput = 9;

// What one direction reads, as [steps, batch, channels].
struct Sequences {
  Value main, auxiliary;
  bool reverse = false;
};

// An input of rank 2 is one step.
Value to_steps(Site& site, Value x) {
  if (!x || x.rank() == 2) return x ? expand_dims(x, {0}) : x;
  if (x.rank() != 3) invalid("the input has rank ", x.rank(), ", but must have 2 or 3");
  return site.options().recurrence.time_major ? x : transpose(x, {1, 0, 2});
}

Value from_steps(Site& site, Value sequence) {
  return site.input(0).rank() == 2 ? squeeze(sequence, {0}) : to_steps(site, sequence);
}

// In the file's type where the core has a product for it, and otherwise as floats.
Value project(Site& site, Value x, size_t filter_input, Value bias = {}, const weft_bounds& bounds = {}) {
  if (x.type() == WEFT_QI8) return dense(x, site.input(filter_input), bias, bounds);
  if (has_scale(x.encoding())) return dense(to_reals(x), site.real_input(filter_input), bias, bounds);
  return dense(x, site.weights_for_floats(filter_input), bias, bounds);
}

Value real_weights(Site& site, size_t input) {
  const bool hybrid =
      site.has_input(input) && model::is_float(site.input(0).type()) && has_scale(site.input(input).encoding());
  return hybrid ? to_reals(site.weights_for_floats(input)) : site.real_input(input);
}

// A file may declare the state flat.
Value state_of(Site& site, size_t input, Value width_like, int64_t axis) {
  const Value state = site.input(input);
  return state.rank() == 2 ? state : reshape(state, Integers{-1, width_like.size(axis)});
}

void store_state(Site& site, size_t input, Value next) {
  const Value before = site.input(input);
  site.update_state(input, before.rank() == next.rank() ? next : reshape(next, shape_of(before)));
}

model::Activation activation_of(Site& site) {
  if (site.options().activation == Activation::TANH) return {};
  return [&site](Value x) { return site.activate(x); };
}

// One tensor for each of `count` gates, or none at all. Without an input gate, it is 1 less the forget gate, which is
// what the forget gate's weights give with their signs changed.
Values for_gates(Site& site, size_t first, size_t count, bool changes_sign = true) {
  if (!site.has_input(first + 1)) return {};
  Values parts(count);
  for (size_t gate = 0; gate < count; ++gate) parts[gate] = real_weights(site, first + gate);
  if (!parts[0]) parts[0] = changes_sign ? -parts[1] : parts[1];
  return parts;
}

// An integer LSTM holds a gate's sum in 16 bits, which its input alone can fill.
weft_bounds gate_limits(Site& site, size_t gate, bool normalised) {
  constexpr float kUsualStep = 0x1p-12F;
  if (!has_scale(site.input(0).encoding())) return {};
  float step = kUsualStep;
  if (normalised) {
    const std::vector<float>& scales = site.intermediate_tensor(gate).scales.values;
    if (scales.empty()) refuse("intermediate tensor ", gate, " has no scale");
    step = scales[0];
  }
  return {true, INT16_MIN * step, INT16_MAX * step};
}

// `biases` may be empty.
Value lstm_gates(Site& site, Value x, size_t filters, const Values& biases, bool normalised) {
  if (site.input(filters + 1).type() == WEFT_F32) {
    return dense(x, concatenate(for_gates(site, filters, kLstmGates), 0),
                 biases.empty() ? Value() : concatenate(biases, 0));
  }
  // Each gate's filter has a scale of its own.
  Values gates(kLstmGates);
  for (size_t gate = site.has_input(filters) ? 0 : 1; gate < kLstmGates; ++gate) {
    gates[gate] =
        project(site, x, filters + gate, biases.empty() ? Value() : biases[gate], gate_limits(site, gate, normalised));
  }
  if (!gates[0]) gates[0] = -gates[1];
  return concatenate(gates, -1);
}

Encoding encoding_before_projection(Site& site) {
  constexpr size_t kHiddenIntermediate = 4, kIntermediates = 5;
  if (!has_scale(site.input(0).encoding())) return WEFT_F32;
  if (site.source().intermediates.size() != kIntermediates) refuse("an integer LSTM must have 5 intermediate tensors");
  return encoding_of(site.intermediate_tensor(kHiddenIntermediate)).value_or(WEFT_F32);
}

Value run_lstm(Site& site, const LstmInputs& at, const Sequences& x) {
  const auto& options = site.options().recurrence;
  const bool integer = has_scale(x.main.encoding());  // LiteRT then takes tanh, whatever the file says.
  Recurrence layer{.op = WEFT_OP_LSTM,
                   .filter = concatenate(for_gates(site, at.recurrent_filters(), kLstmGates), 0),
                   .reverse = x.reverse,
                   .bounds = model::clip_bounds(options.cell_clip),
                   .candidate_activation = integer ? model::Activation() : activation_of(site),
                   .peepholes = for_gates(site, at.peepholes(), 3),
                   .norm_scales = for_gates(site, at.norm_scales, kLstmGates, false),
                   .projection = real_weights(site, at.projection()),
                   .projection_bias = site.real_input(at.projection() + 1),
                   .projection_clip = options.projection_clip,
                   .before_projection = encoding_before_projection(site)};
  layer.cell_activation = layer.candidate_activation;
  layer.hidden = state_of(site, at.hidden, site.input(at.recurrent_filters() + 1), -1);
  layer.cell = state_of(site, at.cell(), site.input(at.filters + 1), 0);

  const bool normalised = !layer.norm_scales.empty();
  Values biases = for_gates(site, at.biases(), kLstmGates);
  if (biases.empty()) refuse("its biases are missing");
  if (normalised) layer.norm_shifts.swap(biases);
  Value gates = lstm_gates(site, x.main, at.filters, biases, normalised);
  if (x.auxiliary) gates = gates + lstm_gates(site, x.auxiliary, at.auxiliary_filters, {}, normalised);

  const RecurrentResults results = recur(gates, layer);
  store_state(site, at.hidden, results.hidden);
  store_state(site, at.cell(), results.cell);
  return from_steps(site, results.sequence);
}

// (x, hidden, filter, bias, cell) -> hidden, cell, and two inner results. LiteRT then overwrites the given state.
void map_basic_lstm(Site& site) {
  const Value joined = concatenate({site.real_input(0), site.real_input(1)}, -1);
  const Value sums = dense(joined, site.real_input(2), site.real_input(3));
  const Values gates = split(sums, -1, kLstmGates);
  const auto open = [&](size_t gate) { return unary(WEFT_OP_SIGMOID, gates[gate]); };
  const Value cell = open(0) * unary(WEFT_OP_TANH, gates[1]) + open(2) * site.real_input(4);
  const Value hidden = open(3) * unary(WEFT_OP_TANH, cell);
  const Value results[] = {hidden, cell, joined, sums};
  for (size_t i = 0; i < std::size(results); ++i) site.set_output(i, results[i]);
  if (site.input_tensor(1).variable) site.update_state(1, hidden);
  if (site.input_tensor(4).variable) site.update_state(4, cell);
}

void map_lstm(Site& site) {
  if (site.options().recurrence.basic_kernel) return map_basic_lstm(site);
  site.set_output(0, run_lstm(site, kOnlyLstm, {to_steps(site, site.input(0))}));
}

Value run_rnn(Site& site, const RnnInputs& at, const Sequences& x) {
  const size_t recurrent_filter = at.filter + 1, bias = at.filter + 2, state = at.filter + 3;
  Value gates = project(site, x.main, at.filter, site.real_input(bias));
  if (x.auxiliary) gates = gates + project(site, x.auxiliary, at.auxiliary_filter);
  Recurrence layer{.op = WEFT_OP_RNN,
                   .filter = real_weights(site, recurrent_filter),
                   .hidden = site.input(state),
                   .reverse = x.reverse};
  if (site.options().activation != Activation::TANH) {
    layer.bounds = activation_bounds(site.options().activation);
    if (!layer.bounds.enabled) layer.bounds = {true, -INFINITY, INFINITY};
  }
  const RecurrentResults results = recur(gates, layer);
  site.update_state(state, results.hidden);
  return from_steps(site, results.sequence);
}

void map_rnn(Site& site) { site.set_output(0, run_rnn(site, kOnlyRnn, {to_steps(site, site.input(0))})); }

// An auxiliary input without filters of its own is the backward direction's main one.
std::pair<Sequences, Sequences> directions_of(Site& site, size_t auxiliary_input, size_t auxiliary_filter) {
  const Value x = to_steps(site, site.input(0)), auxiliary = to_steps(site, site.optional_input(auxiliary_input));
  if (site.has_input(auxiliary_filter)) return {{x, auxiliary}, {x, auxiliary, true}};
  return {{x}, {auxiliary ? auxiliary : x, {}, true}};
}

void set_directions(Site& site, Value forward, Value backward) {
  if (site.options().recurrence.merge_outputs) return site.set_output(0, concatenate({forward, backward}, -1));
  site.set_output(0, forward);
  site.set_output(1, backward);
}

void map_bidirectional_lstm(Site& site) {
  const auto [forward, backward] = directions_of(site, kLstmAuxiliaryInput, kForwardLstm.auxiliary_filters + 1);
  const Value first = run_lstm(site, kForwardLstm, forward);
  set_directions(site, first, run_lstm(site, kBackwardLstm, backward));
}

void map_bidirectional_rnn(Site& site) {
  const auto [forward, backward] = directions_of(site, kRnnAuxiliaryInput, kForwardRnn.auxiliary_filter);
  const Value first = run_rnn(site, kForwardRnn, forward);
  set_directions(site, first, run_rnn(site, kBackwardRnn, backward));
}

// (x, feature filter, time filter [filters, memory], bias?, state). Each filter remembers its latest features, and a
// unit sums `rank` filters.
void map_svdf(Site& site) {
  constexpr size_t kState = 4;
  const Value by_time = real_weights(site, 2), before = site.input(kState);
  const int64_t filters = by_time.size(0), memory = by_time.size(1),
                rank = positive(site.options().recurrence.rank, "rank");
  const Value features = convert(project(site, site.input(0), 1), before.encoding());
  const Value kept = slice(reshape(before, Integers{-1, filters, memory}), 2, 1, INT64_MAX);
  const Value history = concatenate({kept, expand_dims(features, {2})}, 2);
  store_state(site, kState, history);
  const Value terms = reshape_axes(to_reals(history) * by_time, 1, 3, {-1, rank * memory});
  const Value sums = reduce(WEFT_OP_REDUCE_SUM, terms, {2});
  site.set_output(0, site.activate(site.has_input(3) ? sums + site.real_input(3) : sums));
}

constexpr Rule kRecurrentRules[] = {
    {Builtin::LSTM, 4, map_lstm},
    {Builtin::UNIDIRECTIONAL_SEQUENCE_LSTM, 4, map_lstm},
    {Builtin::BIDIRECTIONAL_SEQUENCE_LSTM, 3, map_bidirectional_lstm},
    {Builtin::RNN, 3, map_rnn},
    {Builtin::UNIDIRECTIONAL_SEQUENCE_RNN, 3, map_rnn},
    {Builtin::BIDIRECTIONAL_SEQUENCE_RNN, 3, map_bidirectional_rnn},
    {Builtin::SVDF, 4, map_svdf},
};

}  // namespace

std::span<const Rule> recurrent_rules() { return kRecurrentRules; }

}  // namespace weft::tflite
