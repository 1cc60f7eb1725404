// Fits ONNX's loops to the interpreter's. A Scan is spelt as a Loop that slices its inputs on each turn.
#pragma once

#include "onnx/rules/rules.h"

namespace weft::onnx {

// A graph with the Scan node's inputs and outputs. Beside Loop it uses the rules below. Throws if the node is
// malformed.
Graph scan_as_loop(const Node& scan);

// A Loop's body that takes its turn as a scalar, and gives the parts to collect in one type on every turn.
Graph fit_loop_body(const Graph& body, size_t carried_count);

constexpr std::string_view kScanDomain = "weft.scan";
std::span<const Rule> scan_rules();

}  // namespace weft::onnx
