#include "tflite/reader/model.h"

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>

namespace weft::tflite {

// The file is read rather than mapped: a mapped file that shrinks or changes later would crash the host.
FileBytes::FileBytes(const char* path) {
  const auto fail = [&](const std::string& reason) {
    throw Refusal(WEFT_INVALID_ARGUMENT, sentence("cannot read ", path, ": ", reason));
  };
  std::error_code error;
  const uintmax_t size = std::filesystem::file_size(path, error);
  if (error) fail(error == std::errc::not_supported ? "it is not a regular file" : error.message());
  if (size > PTRDIFF_MAX) throw std::bad_alloc();
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path, "rbe"));
  if (!file) fail(std::generic_category().message(errno));

  uint8_t header[kHeaderBytes];
  check_header({header, std::fread(header, 1, sizeof header, file.get())});
  if (std::fseek(file.get(), 0, SEEK_SET) != 0 || std::fread(own(size), 1, size, file.get()) != size) {
    fail("it could not be read to its end");
  }
}

FileBytes::FileBytes(std::span<const uint8_t> bytes) : bytes_(bytes) {
  if (reinterpret_cast<uintptr_t>(bytes.data()) % sizeof(uint64_t) == 0) return;
  std::memcpy(own(bytes.size()), bytes.data(), bytes.size());
}

uint8_t* FileBytes::own(size_t size) {
  owned_ = std::make_unique_for_overwrite<uint8_t[]>(size);
  bytes_ = {owned_.get(), size};
  return owned_.get();
}

}  // namespace weft::tflite

namespace tflite = weft::tflite;

weft_tflite_model::weft_tflite_model(tflite::FileBytes bytes)
    : file_(std::move(bytes)),
      parsed_(tflite::parse_model(file_.bytes())),
      translator_(parsed_.network, parsed_.outputs) {
  for (const int index : parsed_.inputs) inputs_.push_back(add_port(index, true));
  for (size_t i = 0; i < parsed_.network.operators.size(); ++i) {
    if (const std::optional<std::string> reason = translator_.add_operator(i)) {
      unsupported_.push_back({i, keep(tflite::operator_name(parsed_.network.operators[i])), keep(*reason)});
    }
  }
  for (const int index : parsed_.outputs) outputs_.push_back(add_port(index, false));
}

weft_tflite_tensor weft_tflite_model::add_port(int index, bool is_input) {
  const tflite::Tensor& tensor = parsed_.network.tensors[index];
  weft_tflite_tensor port{.id = WEFT_NO_ID, .name = tensor.name.c_str(), .type_name = tflite::type_name(tensor.type)};
  try {
    port.id = is_input ? translator_.add_input(index, tensor.dims) : translator_.add_output(index);
    port.type = translator_.encoding(port.id).type;
    port.quantization = translator_.encoding(port.id).quantization;
    port.shape = translator_.shape(port.id);
  } catch (const tflite::Refusal& refusal) {
    if (refusal.status == WEFT_INVALID_DATA) throw;
    if (port_refusal_.empty()) port_refusal_ = refusal.what();
  }
  return port;
}

const weft_subgraph* weft_tflite_model::subgraph() const {
  if (!unsupported_.empty()) {
    const weft_tflite_unsupported& first = unsupported_[0];
    const std::string others = tflite::sentence(" (and ", unsupported_.size() - 1, " more cannot run)");
    tflite::refuse("operator ", first.index, " (", first.name, ") cannot run: ", first.reason,
                   unsupported_.size() > 1 ? others : "");
  }
  if (!port_refusal_.empty()) tflite::refuse("an input or output cannot be used: ", port_refusal_);
  return translator_.subgraph();
}

weft_tflite_info weft_tflite_model::info() const {
  return {.input_count = inputs_.size(),
          .inputs = inputs_.data(),
          .output_count = outputs_.size(),
          .outputs = outputs_.data(),
          .operator_count = parsed_.network.operators.size(),
          .unsupported_count = unsupported_.size(),
          .unsupported = unsupported_.data()};
}
