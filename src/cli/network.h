#pragma once

#include <memory>
#include <string>
#include <vector>

#include "weft_tflite.h"

namespace weft::cli {

// An input or an output.
struct Port {
  weft_id id = WEFT_NO_ID;
  std::string name;
  weft_type type = WEFT_F32;
  weft_shape shape{};
  float scale = 1;
  int32_t zero_point = 0;

  static Port of(const weft_tflite_tensor& tensor);

  bool is_quantized() const { return type == WEFT_QI8 || type == WEFT_QU8; }
  double real_value(double stored) const { return scale * (stored - zero_point); }
  double stored_value(double real) const { return real / scale + zero_point; }
  std::string description() const;  // Such as "int8 [1, 10] (scale 0.5, zero point -3)".
};

struct Network {
  std::shared_ptr<const weft_subgraph> subgraph;  // Keeps its constants alive too.
  std::vector<Port> inputs, outputs;
};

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
