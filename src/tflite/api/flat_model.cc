#include "tflite/api/flat_model.h"

#include <cstring>

#include "model/files.h"
#include "tflite/reader/parse.h"

namespace weft::tflite {
namespace {

// Converters store an open side as 1, which a window or a skip connection may not fit. These are tried next.
constexpr size_t kGuesses[] = {64, 256, 16384};

Description describe_for_subgraph(Bytes file) {
  Description description = parse_model(file, nullptr).description;
  description.use = Use::kSubgraph;
  return description;
}

}  // namespace

// The file is read rather than mapped: a mapped file that shrinks or changes later would crash the host.
FileBytes::FileBytes(const char* path) {
  const std::string name = path;
  const os::File file(name, os::File::kRead);
  const size_t size = model::readable_bytes(file, name);

  uint8_t header[kHeaderBytes];
  const size_t header_bytes = std::min(size, sizeof header);
  if (file.read(0, header, header_bytes)) check_header({header, header_bytes});
  if (!file.read(0, own(size), size)) invalid("cannot read ", name, ": it could not be read to its end");
}

FileBytes::FileBytes(Bytes bytes) : bytes_(bytes) {
  if (reinterpret_cast<uintptr_t>(bytes.data()) % sizeof(uint64_t) == 0) return;
  std::memcpy(own(bytes.size()), bytes.data(), bytes.size());
}

uint8_t* FileBytes::own(size_t size) {
  owned_ = std::make_unique_for_overwrite<uint8_t[]>(size);
  bytes_ = {owned_.get(), size};
  return owned_.get();
}

FlatTranslation::FlatTranslation(const Network& network, size_t file_size, size_t guess)
    : network_(network), flattener_(network, model::Allowance::for_files(file_size)) {
  const Graph& graph = network.description().graphs[0];
  for (const int tensor : graph.inputs) add_port(tensor, guess, inputs_);
  for (size_t i = 0; i < graph.operators.size(); ++i) {
    if (const std::optional<std::string> reason = flattener_.add_operator(0, i)) {
      unsupported_.push_back({i, network.graphs[0].operators[i].name.c_str(), keep(*reason)});
    }
  }
  model::Values results;
  for (const int tensor : graph.outputs) results.push_back(add_port(tensor, std::nullopt, outputs_));
  if (!unsupported_.empty() || !other_refusal_.empty()) return;
  try {
    finished_ = flattener_.finish(results);
    for (size_t i = 0; i < outputs_.size(); ++i) outputs_[i].id = finished_.outputs[i];
  } catch (const model::Error& error) {
    if (!is_refusal(error)) throw;
    other_refusal_ = error.what();
  }
}

// Only an input has a guess.
model::Value FlatTranslation::add_port(int tensor, std::optional<size_t> guess,
                                       std::vector<weft_tflite_tensor>& ports) {
  const Graph& graph = network_.description().graphs[0];
  const Tensor& described = graph.tensors[tensor];
  weft_tflite_tensor& port = ports.emplace_back();
  port = {.id = WEFT_NO_ID, .name = described.name.c_str(), .type_name = type_name(described.type)};
  try {
    const std::optional<Encoding> encoding = encoding_of(described);
    if (!encoding || described.variable || described.type == Type::COMPLEX64) refuse(explain_unusable(graph, tensor));
    model::TensorType type{*encoding, declared_shape(described), described.open_axes};
    // The first axis of several is the batch, which any size fits.
    for (size_t axis = type.shape.rank > 1 ? 1 : 0; guess.value_or(0) != 0 && axis < type.shape.rank; ++axis) {
      if (type.open_axes >> axis & 1) type.shape.dims[axis] = guess.value_or(0);
    }
    const model::TensorIndex index = network_.index_of(0, tensor);
    const model::Value x = guess ? flattener_.add_input(index, type) : flattener_.read(index);
    port.shape = x.peek_shape();
    port.type = x.type();
    port.quantization = x.encoding().quantization;
    port.id = x.id();
    return x;
  } catch (const model::Error& error) {
    if (!is_refusal(error)) throw;
    if (other_refusal_.empty()) other_refusal_ = sentence("an input or output cannot be used: ", error.what());
    return {};
  }
}

const weft_subgraph* FlatTranslation::subgraph() const {
  // An input that cannot be used is the cause of whatever fails after it.
  const auto lacks_id = [](const weft_tflite_tensor& port) { return port.id == WEFT_NO_ID; };
  if (!unsupported_.empty() && std::ranges::none_of(inputs_, lacks_id)) {
    const weft_tflite_unsupported& first = unsupported_[0];
    const std::string others = sentence(" (and ", unsupported_.size() - 1, " more cannot run)");
    refuse("operator ", first.index, " (", first.name, ") cannot run: ", first.reason,
           unsupported_.size() > 1 ? others : "");
  }
  if (!is_whole()) refuse(other_refusal_);
  return finished_.subgraph.get();
}

weft_tflite_info FlatTranslation::info() const {
  return {.input_count = inputs_.size(),
          .inputs = inputs_.data(),
          .output_count = outputs_.size(),
          .outputs = outputs_.data(),
          .operator_count = network_.graphs[0].operators.size(),
          .unsupported_count = unsupported_.size(),
          .unsupported = unsupported_.data()};
}

}  // namespace weft::tflite

weft_tflite_model::weft_tflite_model(weft::tflite::FileBytes bytes)
    : file(std::move(bytes)), network(weft::tflite::describe_for_subgraph(file.bytes())) {
  using weft::tflite::FlatTranslation;
  translation = std::make_unique<FlatTranslation>(network, file.bytes().size(), 0);
  const auto is_open = [](const weft::model::Port& port) { return port.type.open_axes != 0; };
  if (std::ranges::none_of(network.signatures[0].inputs, is_open)) return;
  for (const size_t guess : weft::tflite::kGuesses) {
    if (translation->is_whole()) return;
    auto other = std::make_unique<FlatTranslation>(network, file.bytes().size(), guess);
    const bool better = other->is_whole() || other->info().unsupported_count < translation->info().unsupported_count;
    if (better) translation = std::move(other);
  }
}
