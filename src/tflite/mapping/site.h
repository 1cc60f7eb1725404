#pragma once

#include <cstring>

#include "tflite/mapping/translator.h"

namespace weft::tflite {

using Ids = std::vector<weft_id>;
using Integers = std::vector<int64_t>;

// Refuses more entries than a tensor has axes.
weft_list to_list(const Integers& values);

// The axes [first, last).
weft_list axis_run(size_t first, size_t last);

// A parameter for which Weft would take 0 as a default.
uint32_t positive(int64_t value, const char* what);

// One operator while it is mapped: its operands by position, and the means to define nodes. Every call checks what it
// is asked for, so a rule states only the sound case.
class Site {
 public:
  Site(Translator& translator, size_t index, weft_op op);

  weft_op op() const { return op_; }  // From the rule.
  const Operator& source() const { return source_; }
  const Options& options() const { return source_.options; }

  bool has_input(size_t i) const { return i < source_.inputs.size() && source_.inputs[i] != kAbsent; }
  const Tensor& input_tensor(size_t i) const { return network_.tensors[input_index(i)]; }
  const Tensor& output_tensor(size_t i = 0) const { return network_.tensors[output_index(i)]; }
  weft_tensor output_encoding() const { return translator_.tensors_.encoding(output_index(0)); }

  weft_id input(size_t i) { return translator_.read(input_index(i)); }
  Ids all_inputs();
  // A filter or a bias, which may be absent. One that is stored in 16 bits is not widened first.
  weft_id weights(size_t i);
  // The same, for operations that take no 4-bit filter.
  weft_id wide_weights(size_t i);

  weft_shape shape(size_t i) { return translator_.shape(input(i)); }
  size_t rank(size_t i) { return shape(i).rank; }
  weft_shape shape_of(weft_id id) const { return translator_.shape(id); }
  weft_type type_of(weft_id id) const { return translator_.encoding(id).type; }

  // The contents of inputs that must be constant. `what` names the input in a refusal.
  Integers integers(size_t i, const char* what);
  int32_t integer(size_t i, const char* what);
  float real(size_t i, const char* what);

  // Constants of the rule's own.
  template <class T>
  weft_id constant(weft_type type, const weft_shape& shape, std::span<const T> values) {
    uint8_t* data = translator_.tensors_.allocate(values.size_bytes());
    if (!values.empty()) std::memcpy(data, values.data(), values.size_bytes());
    return translator_.define({.type = type, .shape = shape, .role = WEFT_CONSTANT, .data = data});
  }
  // As WEFT_I32, saturating, or as WEFT_I64.
  weft_id integer_vector(weft_type type, const Integers& values);
  // A scalar whose real value is 0.
  weft_id zero(const weft_tensor& encoding);

  // Defines a node with an intermediate result, of the given type or else encoded like the first input.
  weft_id step(const weft_node& node, const Ids& inputs);
  weft_id step(const weft_node& node, const Ids& inputs, weft_type type);

  // Defines the node that writes the operator's outputs, followed by its fused activation.
  void finish(weft_node node, const Ids& inputs);

  // For operators whose outputs come from different nodes.
  weft_id output(size_t i);
  weft_id intermediate(const weft_tensor& encoding);
  void add(weft_node node, const Ids& inputs, const Ids& outputs);

  // MediaPipe declares pooling indices as floats. These keep the integers at hand, and cast only where they are not.
  void write_positions(size_t i, weft_id positions);
  weft_id read_positions(size_t i);

  void check_outputs_written() const;

 private:
  int input_index(size_t i) const;
  int output_index(size_t i) const;
  weft_tensor stored_constant(size_t i, const char* what);

  Translator& translator_;
  const Network& network_;
  const Operator& source_;
  weft_op op_;
  std::string name_;
  size_t written_ = 0;
};

}  // namespace weft::tflite
