// The order of a graph's nodes, mended between reading the file and translating it.
#pragma once

#include "onnx/graph.h"

namespace weft::onnx {

// Puts writers before their readers. ONNX asks for that order, but some converters append the casts that they add, and
// ONNX Runtime accepts it. A graph that is in order stays as it is, and a cycle is left for a later stage to report.
void put_in_order(Graph& graph);

}  // namespace weft::onnx
