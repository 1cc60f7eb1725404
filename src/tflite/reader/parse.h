#pragma once

#include "tflite/mapping/network.h"

namespace weft::tflite {

// A file starts with an offset and an identifier.
constexpr size_t kHeaderBytes = 8;

struct ParsedModel {
  Network network;
  std::vector<int> inputs, outputs;
};

// Refuses a file that does not start as a model does, saying what it looks like instead.
void check_header(std::span<const uint8_t> file);

// Verifies a file and describes its first subgraph. The bytes are 8-aligned, and the result points into them.
ParsedModel parse_model(std::span<const uint8_t> file);

Options parse_options(const schema::Operator& op);

}  // namespace weft::tflite
