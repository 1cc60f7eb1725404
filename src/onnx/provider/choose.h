// Which of a graph's nodes the provider takes, and in which parts. What is left should run as fast as without Weft, so
// nothing is taken that would only break up ONNX Runtime's own fusions.
#pragma once

#include <string>
#include <vector>

#include "onnx/provider/host.h"

namespace weft::onnx {

struct Choice {
  std::vector<std::vector<const host::Node*>> parts;
  std::vector<std::string> report;
};

Choice choose_parts(const host::Graph& graph);

}  // namespace weft::onnx
