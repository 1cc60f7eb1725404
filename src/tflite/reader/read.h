// Opens a .tflite file, or a .litertlm container of several, as a network.
#pragma once

#include "model/files.h"
#include "model/network.h"

namespace weft::tflite {

// By their first bytes.
bool recognizes(model::Bytes bytes);

// The network keeps the files.
std::shared_ptr<const model::Network> read_network(std::shared_ptr<model::ModelFiles> files);

}  // namespace weft::tflite
