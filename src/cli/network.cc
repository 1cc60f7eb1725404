#include "cli/network.h"

#include "cli/array.h"
#include "cli/files.h"
#include "cli/text.h"
#include "metadata_generated.h"

namespace weft::cli {

Port port_of(const weft_tflite_tensor& tensor) {
  Port port{tensor.name, element_of(tensor.type), tensor.shape};
  if (tensor.type == WEFT_QI8 || tensor.type == WEFT_QU8) {
    port.quantization = {tensor.quantization.scale, tensor.quantization.zero_point};
  }
  return port;
}

Metadata read_annotations(const std::string& path, Network& network) {
  const std::string bytes = read_file(path);
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  if (!verifier.VerifyBuffer<schema::File>(nullptr)) return {};
  const auto& file = *flatbuffers::GetRoot<schema::File>(bytes.data());
  const schema::FileGraph& graph = *file.graphs()->Get(0);
  for (size_t i = 0; i < network.inputs.size(); ++i) {
    const auto* sizes = graph.tensors()->Get(graph.inputs()->Get(i))->signature();
    if (!sizes || sizes->size() != network.inputs[i].shape.rank) continue;
    for (size_t axis = 0; axis < sizes->size(); ++axis) network.inputs[i].open_axes |= (sizes->Get(axis) < 0) << axis;
  }
  if (!file.entries() || !file.buffers()) return {};
  for (const schema::FileEntry* entry : *file.entries()) {
    if (flatbuffers::GetString(entry->name()) != "TFLITE_METADATA") continue;
    const auto* data =
        entry->buffer() < file.buffers()->size() ? file.buffers()->Get(entry->buffer())->data() : nullptr;
    if (data) return {{reinterpret_cast<const char*>(data->data()), data->size()}, path};
  }
  return {};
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
  for (size_t i = 0; i < info_.input_count; ++i) {
    network.inputs.push_back(port_of(info_.inputs[i]));
    network.input_ids.push_back(info_.inputs[i].id);
  }
  for (size_t i = 0; i < info_.output_count; ++i) {
    network.outputs.push_back(port_of(info_.outputs[i]));
    network.output_ids.push_back(info_.outputs[i].id);
  }
  return network;
}

}  // namespace weft::cli
