// What ties a model's graphs together: which graph calls which, and which variable each resource tensor stands for.
// Both are settled when the model is opened, so no handle exists while it runs.
#pragma once

#include <map>

#include "model/network.h"
#include "tflite/mapping/description.h"

namespace weft::tflite {

class Links {
 public:
  // Throws if a graph calls itself or one that does not exist, or if calls nest too deeply.
  explicit Links(const Description& description);

  // Of a resource tensor or of a recurrent operator's state. None for a handle that could be one of several variables.
  std::optional<size_t> variable_of(size_t graph, int tensor) const;

  const std::vector<model::Variable>& variables() const { return variables_; }

 private:
  using Handle = std::pair<size_t, int>;  // A graph and one of its tensors.

  void find_state(const Graph& graph, size_t index);
  void follow_handles(const Description& description);

  std::map<Handle, size_t> variable_of_;
  std::vector<model::Variable> variables_;
};

}  // namespace weft::tflite
