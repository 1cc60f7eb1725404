#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cli/metadata.h"
#include "cli/port.h"
#include "weft_tflite.h"

namespace weft::cli {

Port port_of(const weft_tflite_tensor& tensor);

struct Network {
  std::shared_ptr<const weft_subgraph> subgraph;  // Keeps its constants alive too.
  std::vector<Port> inputs, outputs;
  std::vector<weft_id> input_ids, output_ids;
};

// Marks the open axes of the network's inputs, as the file at `path` does, and returns its metadata.
Metadata read_annotations(const std::string& path, Network& network);

// A model file, which may hold operators that Weft cannot run.
class ModelFile {
 public:
  explicit ModelFile(const std::string& path);

  const weft_tflite_info& info() const { return info_; }
  // Throws if an operator is unsupported.
  Network network() const;

 private:
  std::shared_ptr<weft_tflite_model> model_;
  weft_tflite_info info_{};
};

}  // namespace weft::cli
