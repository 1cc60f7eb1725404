// Turns an ONNX model into a Network: resolves names, expands local functions, and finds each node's rule.
#pragma once

#include "onnx/graph.h"

namespace weft::onnx {

// Signature i and graph i of the result are the model's graph i, and that graph's operator j is its node j. Bodies and
// functions become further graphs. Throws if the model is damaged.
std::shared_ptr<const model::Network> make_network(Model source);

}  // namespace weft::onnx
