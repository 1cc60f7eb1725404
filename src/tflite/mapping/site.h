// One TFLite operator while a rule translates it: its operands by position, and the conventions that many operators
// share. Every call checks what it is asked for, so a rule states only the sound case.
#pragma once

#include "model/nodes.h"
#include "tflite/mapping/links.h"

namespace weft::tflite {

using model::Builder;
using model::concatenate;
using model::count_up;
using model::positive;
using model::stack;
using model::to_list;
using model::Value;
using model::Values;

// Refuses an activation that is not a clamp.
weft_bounds activation_bounds(Activation activation);

// Whether its elements are codes with a scale.
bool has_scale(const Encoding& encoding);

// As WEFT_F32: codes by their real values, and everything else by its numbers. None stays none.
Value to_reals(Value x);

// The stored constant that x is a widened or dequantised copy of, or else x.
Value stored_form(Value x);

class Site {
 public:
  Site(const Description& description, const Links& links, size_t graph, size_t index, weft_op op, model::Site& site);

  Builder& builder() { return site_.builder(); }
  weft_op op() const { return op_; }  // From the rule.
  const Operator& source() const { return source_; }
  const Options& options() const { return source_.options; }
  // The first graph that the operator names, such as a composite's decomposition.
  const Graph& called_graph() const;
  // If not, a pin would make a reshape fail, instead of having the rule run again.
  bool may_pin() const { return description_.use != Use::kSubgraph; }

  // ---- What the file says

  bool has_input(size_t i) const { return i < source_.inputs.size() && source_.inputs[i] != kAbsent; }
  const Tensor& input_tensor(size_t i) const { return graph_.tensors[input_index(i)]; }
  const Tensor& output_tensor(size_t i = 0) const { return graph_.tensors[output_index(i)]; }
  const Tensor& intermediate_tensor(size_t i) const;
  // WEFT_F32 for a tensor with several scales or under 8 bits, which is held by its real values.
  Encoding output_encoding(size_t i = 0) const;

  // ---- Inputs. A recurrent operator's state gives its present value.

  Value input(size_t i);
  Value optional_input(size_t i) { return has_input(i) ? input(i) : Value(); }
  Values inputs();
  // Optional, and as WEFT_F32. A scale on INT32 or INT64, as on a bias, counts.
  Value real_input(size_t i);
  // A filter or a table that meets floats. Old converters declared its signed codes as UINT8.
  Value weights_for_floats(size_t i);
  // COMPLEX64 as WEFT_F32 [..., 2].
  Value complex_input(size_t i);
  // As WEFT_I32 or WEFT_I64.
  Value indices(size_t i);
  // The same, fit for an input that weft.h calls "known".
  Value known(size_t i) { return builder().known(indices(i)); }
  // The contents, pinned, and saturated to 32 bits so that sums cannot overflow. `what` names the input in a failure.
  Integers integers(size_t i, const char* what);
  int64_t integer(size_t i, const char* what);

  // ---- Results

  // Converts it to what the file declares.
  void set_output(size_t i, Value value);
  void set_complex_output(size_t i, Value pairs);
  // Stores the next value of the state that is input `i`, converted likewise.
  void update_state(size_t i, Value value);

  // Defines the node that gives the only output, with the fused activation. Where Weft has no kernel for the operands'
  // codes, as for 16 bits, it computes with their real values and rounds the result.
  void finish(const weft_node& node, const Values& inputs);
  // The same without that second way. Returns whether the node was taken.
  bool try_finish(const weft_node& node, const Values& inputs);
  // Applies the fused activation to real values.
  Value activate(Value x);

  // ---- Resource variables, whose handle is input 0

  Value read_variable() { return site_.read_variable(variable(0)); }
  void assign_variable(Value value) { site_.assign_variable(variable(0), value); }

  void check_outputs_written() const;

 private:
  int input_index(size_t i) const;
  int output_index(size_t i) const;
  size_t variable(size_t i) const;
  Value activated_node(weft_node node, const Values& inputs, const Encoding& result);
  void finish_as_given(const weft_node& node, const Values& inputs);

  const Description& description_;
  const Links& links_;
  size_t graph_index_;
  const Graph& graph_;
  const Operator& source_;
  weft_op op_;
  model::Site& site_;
  std::vector<bool> written_;
};

}  // namespace weft::tflite
