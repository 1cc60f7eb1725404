// Reads an ONNX file.
#pragma once

#include "model/files.h"
#include "model/network.h"

namespace weft::onnx {

// Whether the bytes begin as an ONNX file does. The format has no magic number, so this proves little.
bool recognizes(model::Bytes bytes);

// The network keeps the files alive.
std::shared_ptr<const model::Network> read_network(const std::shared_ptr<model::ModelFiles>& files);

}  // namespace weft::onnx
