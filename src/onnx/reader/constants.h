// Reads the constants of an ONNX file. Raw and external data stay where they are mapped; the other spellings are
// decoded into memory that this object owns.
#pragma once

#include "model/allowance.h"
#include "model/files.h"
#include "onnx/graph.h"
#include "onnx/reader/wire.h"

namespace weft::onnx {

class ConstantReader {
 public:
  explicit ConstantReader(std::shared_ptr<model::ModelFiles> files);

  Tensor read_tensor(Message message);
  Tensor read_sparse_tensor(Message message);

 private:
  Bytes external_data(const std::string& name, const std::vector<Entry>& entries);
  Bytes keep(std::vector<uint8_t> bytes) { return owned_.emplace_back(std::move(bytes)); }

  std::shared_ptr<model::ModelFiles> files_;
  std::vector<std::vector<uint8_t>> owned_;
  model::Allowance allowance_;  // For sparse tensors.
};

}  // namespace weft::onnx
