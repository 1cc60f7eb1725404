// Writes small .tflite files in memory.
#pragma once

#include <string>
#include <vector>

#include "tflite/schema.h"

namespace weft::test {

namespace schema = tflite::schema;

template <class T>
std::vector<uint8_t> bytes_of(const std::vector<T>& values) {
  const auto* first = reinterpret_cast<const uint8_t*>(values.data());
  return {first, first + values.size() * sizeof(T)};
}

// The contents of a .tflite file as plain data, which a test may make as wrong as it likes.
struct FileModel {
  // Rows of a matrix, each with the columns that are stored.
  struct SparseRows {
    std::vector<int32_t> segments, columns, order = {0, 1};
  };
  struct Tensor {
    std::vector<int32_t> dims;
    schema::Type type = schema::Type::FLOAT32;
    std::vector<uint8_t> data;
    std::string name;
    std::vector<float> scales;
    std::vector<int64_t> zero_points;
    SparseRows sparse;
    bool variable = false;
    uint64_t offset = 0, size = 0;  // Of data that follows the flatbuffer.
    uint32_t buffer = 0;            // In place of the tensor's own.
    std::vector<int32_t> signature;
  };
  struct Operator {
    schema::Builtin code;
    std::vector<int32_t> inputs, outputs;
    int version = 1;
    std::string custom_name;
    uint32_t code_index = 0;    // In place of the operator's own.
    int32_t decomposition = 0;  // Of a composite.
  };

  std::vector<Tensor> tensors;
  std::vector<Operator> operators;
  std::vector<int32_t> inputs, outputs;
  uint32_t version = 3;
  size_t subgraph_count = 1;
  std::vector<FileModel> later_subgraphs;
  size_t extra_tensors = 0;  // Further entries that all point to the last tensor's table.

  std::vector<uint8_t> serialize() const;
};

}  // namespace weft::test
