#include "cli/network.h"

#include "cli/array.h"
#include "cli/text.h"

namespace weft::cli {

Port Port::of(const weft_tflite_tensor& tensor) {
  Port port{tensor.id, tensor.name, tensor.type, tensor.shape};
  if (port.is_quantized()) {
    port.scale = tensor.quantization.scale;
    port.zero_point = tensor.quantization.zero_point;
  }
  return port;
}

std::string Port::description() const {
  return element_of(type).name() + " " + shape_text(shape) +
         (is_quantized() ? format(" (scale %g, zero point %d)", scale, zero_point) : "");
}

ModelFile::ModelFile(const std::string& path) {
  weft_tflite_model* model = nullptr;
  const weft_status status = weft_tflite_open_file(path.c_str(), &model);
  // The reader names the file only when it cannot read it.
  if (status == WEFT_INVALID_DATA) about(path, [&] { check(status); });
  check(status);
  model_.reset(model, weft_tflite_delete_model);
  check(weft_tflite_get_info(model, &info_));
}

Network ModelFile::network() const {
  const weft_subgraph* subgraph = nullptr;
  check(weft_tflite_get_subgraph(model_.get(), &subgraph));
  Network network{{model_, subgraph}};
  for (size_t i = 0; i < info_.input_count; ++i) network.inputs.push_back(Port::of(info_.inputs[i]));
  for (size_t i = 0; i < info_.output_count; ++i) network.outputs.push_back(Port::of(info_.outputs[i]));
  return network;
}

}  // namespace weft::cli
