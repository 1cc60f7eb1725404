// Scan, spelt as a Loop that slices its inputs on each turn.
#pragma once

#include "onnx/rules/rules.h"

namespace weft::onnx {

// A graph with the Scan node's inputs and outputs. Beside Loop it uses the rules below. Throws if the node is
// malformed.
Graph scan_as_loop(const Node& scan);

constexpr std::string_view kScanDomain = "weft.scan";
std::span<const Rule> scan_rules();

}  // namespace weft::onnx
