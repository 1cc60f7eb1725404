// The step-by-step part of recurrent layers, in every variant that files have. The usual ones become one node of the
// core. The others are spelt out for each step, which pins the number of steps.
#pragma once

#include <functional>

#include "model/nodes.h"

namespace weft::model {

// Empty for the usual one.
using Activation = std::function<Value(Value)>;

// Gates are in the order of weft.h, and all weights are floats.
struct Recurrence {
  weft_op op = WEFT_OP_LSTM;
  Value filter;   // [gates * units, outputs], or [gates * units] for one that is diagonal.
  Value hidden;   // [batch, outputs]. If it is quantised, each step is rounded likewise.
  Value lengths;  // Optional.
  bool reverse = false;
  weft_bounds bounds{};  // As in weft.h: an RNN's activation, or the limits of an LSTM's cell.
  float gate_clip = 0;   // If positive, limits what goes into the gates' activations.
  Activation gate_activation, candidate_activation;  // An RNN has only the second.

  // GRU only, as in weft.h.
  bool reset_first = false;
  Value candidate_bias;

  // LSTM only. All but the cell are optional.
  Value cell;  // [batch, units], rounded as the hidden state is.
  Activation cell_activation;
  bool forgets_by_input_gate = false;  // The forget gate is 1 less the input gate.
  Values peepholes;                    // For the input, forget and output gates.
  Values norm_scales, norm_shifts;     // For a layer norm of each gate.
  Value projection, projection_bias;   // [outputs, units] and [outputs]
  float projection_clip = 0;
  Encoding before_projection;  // What the projection's input is rounded to.
};

struct RecurrentResults {
  Value sequence;  // [steps, batch, outputs]
  Value hidden, cell;
};

// `gates` [steps, batch, gates * units] is what the input and the biases add. Results are encoded as the state is.
RecurrentResults recur(Value gates, const Recurrence& layer);

// x [..., in] times a filter [out, in], as floats. The bias may be none.
Value dense(Value x, Value filter, Value bias = {}, const weft_bounds& bounds = {});

// [-limit, limit] for a positive limit, and otherwise none.
inline weft_bounds clip_bounds(float limit) { return limit > 0 ? weft_bounds{true, -limit, limit} : weft_bounds{}; }

}  // namespace weft::model
