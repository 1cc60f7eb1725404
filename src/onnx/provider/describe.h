// From ONNX Runtime's graph to the plain description that the reader fills too.
#pragma once

#include <functional>

#include "onnx/graph.h"
#include "onnx/provider/host.h"

namespace weft::onnx {

// The one graph of `model` has the host's nodes in order. Its inputs are whatever they read from outside.
struct Description {
  Model model;
  std::vector<const host::Node*> nodes;
  std::vector<std::vector<std::string>> reads;  // For each node: its inputs, and what its bodies read from around them.
  std::vector<bool> foreign;                    // For each node: another provider has it, or something in its bodies.
};

// What becomes of a constant's bytes, which the host frees when the callback returns.
enum class Keeping { kBorrow, kCopy, kLeaveEmpty };

// `keeping` is asked for each constant of the graph itself, by name. Those of bodies follow `in_bodies`.
Description describe(const host::Graph& graph, const std::function<Keeping(const std::string&)>& keeping,
                     Keeping in_bodies);

// "" for an operand that is left out.
std::vector<std::string> input_names(const host::Node& node);
std::vector<std::string> output_names(const host::Node& node);

// The bytes of a tensor of numbers.
Bytes bytes_of(const host::Value& value);

}  // namespace weft::onnx
