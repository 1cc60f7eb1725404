// One run's arguments and results, between Python's objects and weft_model.h's structs.
#pragma once

#include <vector>

#include "binding/arrays.h"
#include "client/model.h"

namespace weft::python {

// Any bytes from a file as a string. Those that are not UTF-8 become \xNN.
nb::str text_of(std::string_view bytes);

// A signature, with its ports' names as Python's strings.
struct NamedSignature {
  explicit NamedSignature(const client::Signature& signature);

  const client::Signature& signature;
  std::vector<nb::str> input_names, output_names;
};

class Call {
 public:
  // `inputs` is a dict, a list or a tuple, and `into` a dict or None. Checks all that it can without the model.
  Call(const NamedSignature& named, nb::handle inputs, nb::handle into);

  const std::vector<weft_model_input>& inputs() const { return input_views_; }
  bool writes_into_callers_arrays() const { return has_targets_; }

  // Needs no GIL.
  void run(client::Model& model, SpareBlocks& spares);
  // Once, after a run.
  nb::dict take_results();

 private:
  struct Output {
    DenseArray target;  // From `into`, if it has an owner.
    Block block;
  };

  void add_input(nb::handle value);
  void read_inputs(nb::handle inputs);
  void read_targets(nb::handle into);
  void bind_targets_that_are_inputs();
  void check_target(size_t output, const weft_shape& shape) const;
  static weft_status provide(void* context, size_t output, const weft_shape* shape, size_t bytes, void** data) noexcept;

  const NamedSignature& named_;
  std::vector<DenseArray> inputs_;
  std::vector<weft_model_input> input_views_;
  std::vector<Output> outputs_;
  std::vector<weft_model_output> output_views_;
  SpareBlocks* spares_ = nullptr;
  bool has_targets_ = false;
  std::exception_ptr refusal_;  // From `provide`.
};

}  // namespace weft::python
