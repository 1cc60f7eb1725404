// Turns operators of a Network into nodes of one Builder. It inlines calls and the branches that shapes decide, brings
// in constants as they are read, and follows variables as plain values.
#pragma once

#include <map>

#include "model/structure.h"

namespace weft::model {

// Thrown for an operator that only the interpreter can run: a loop, a branch on data, or a call that holds such a
// thing.
struct NeedsInterpreter : NeedsValue {};

// The failure of one operator's rule.
struct OperatorError : Error {
  OperatorError(const Structure& structure, Place where, const Error& error);
  Place place;
  std::string reason;  // Without the operator's name.
};

// Gives what the translated operators read but did not write. Each is asked for once.
class Surroundings {
 public:
  virtual Value tensor(TensorIndex tensor, Builder& builder) = 0;
  virtual Value variable(size_t variable, Builder& builder) = 0;

 protected:
  ~Surroundings() = default;
};

class Translation {
 public:
  Translation(Structure& structure, Surroundings& surroundings);

  Builder& builder() { return builder_; }

  // Both throw OperatorError or NeedsValue, and then leave no node behind. The second uses the operator's rule alone.
  void add(Place place);
  void add_by_rule(Place place);

  // None for kNoTensor.
  Value read(TensorIndex tensor);
  // Binding none forgets the tensor.
  void bind(TensorIndex tensor, Value value);

  // The latest value of each variable that has been assigned.
  const std::map<size_t, Value>& assigned() const { return assigned_; }
  // What a variable held at the start, or none if that was not read.
  Value first_value(size_t variable) const;

 private:
  class OperatorSite;
  struct Change {
    bool of_variable;
    size_t index;
    Value before;
  };

  template <class Attempt>
  void all_or_nothing(Attempt attempt);
  void set(bool of_variable, size_t index, Value value);
  void translate(Place place);
  void translate_composite(Place place);
  void apply_rule(Place place);
  void inline_graph(size_t graph, const Operator& caller);
  void compute_constant(TensorIndex tensor);
  Value read_variable(size_t variable);

  Structure& structure_;
  const Network& network_;
  Surroundings& surroundings_;
  Builder builder_;
  std::unordered_map<TensorIndex, Value> written_;
  std::map<size_t, Value> assigned_;
  std::vector<Change> changes_;  // To those two.
  // These are no results of nodes, so they outlast a failure.
  std::unordered_map<TensorIndex, Value> given_;
  std::unordered_map<size_t, Value> given_variables_;
};

}  // namespace weft::model
