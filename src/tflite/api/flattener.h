// Translates operators of a network into one Weft subgraph, for a caller that has no interpreter: calls are inlined,
// and branches, loops and variables are refused.
#pragma once

#include <unordered_map>

#include "model/network.h"

namespace weft::tflite {

class Flattener {
 public:
  Flattener(const model::Network& network, const model::Allowance& allowance);

  // Declares an input before its first reader. A tensor that is read without any source becomes one as it is declared.
  model::Value add_input(model::TensorIndex tensor, const model::TensorType& type);

  // Returns the reason if the operator is refused. The subgraph is then good only for judging later operators, which
  // see this one's results as inputs. Throws if the model is damaged.
  std::optional<std::string> add_operator(size_t graph, size_t index);

  model::Value read(model::TensorIndex tensor);

  // The subgraph's constants need this object.
  model::Builder::Finished finish(const model::Values& outputs) const;

 private:
  class OperatorSite;

  void translate(size_t graph, size_t index);
  void inline_call(const model::Operator& op);

  const model::Network& network_;
  model::Builder builder_;
  std::unordered_map<model::TensorIndex, model::Value> values_;
  size_t inlined_operators_left_;
};

}  // namespace weft::tflite
