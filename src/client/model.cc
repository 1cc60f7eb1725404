#include "client/model.h"

#include <algorithm>

#include "client/error.h"
#include "client/sizes.h"

namespace weft::client {
namespace {

Port port_of(const weft_model_port& declared, bool format_marks_sizes) {
  Port port{.name = declared.name, .shape = declared.shape, .open_axes = declared.open_axes};
  if (format_marks_sizes || declared.open_axes != 0) port.sizes = Port::Sizes::kMarked;
  const std::optional<Element> element = declared.supported ? element_of(declared.type) : std::nullopt;
  if (!element) {
    port.unsupported_type = declared.type_name;
    return port;
  }
  port.element = *element;
  if (is_quantized(declared.type)) port.quantization = {declared.quantization.scale, declared.quantization.zero_point};
  return port;
}

std::vector<Port> ports_of(std::span<const weft_model_port> declared, bool format_marks_sizes) {
  std::vector<Port> ports;
  ports.reserve(declared.size());
  for (const weft_model_port& port : declared) ports.push_back(port_of(port, format_marks_sizes));
  return ports;
}

// Model::check_sizes takes the place of the library's check, since the user can override it.
weft_model_options with_any_sizes(weft_model_options options) {
  options.unchecked_sizes = true;
  return options;
}

// A failure deep in the model names an operator. If the inputs are unusual, they are the likely cause.
[[noreturn]] void fail_on(weft_status status, const Signature& signature, std::span<const weft_model_input> inputs) {
  std::string unusual;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Port& port = signature.inputs[i];
    if (same_shape(inputs[i].shape, port.shape) && port.open_axes == 0 && port.sizes != Port::Sizes::kGiven) continue;
    unusual += (unusual.empty() ? "" : ", and ") + shape_text(inputs[i].shape) + " for '" + port.name + "'";
    if (port.sizes != Port::Sizes::kGiven) {
      unusual += ", which it declares as " + shape_text(port.shape, port.open_axes);
    }
  }
  const Error cause = last_error(status);
  if (unusual.empty() || status == WEFT_CANCELLED || status == WEFT_OUT_OF_MEMORY) throw Error(cause);
  throw Error("the model cannot run on " + unusual + ": " + cause.what(), status);
}

}  // namespace

Model::Model(const std::string& path, const weft_model_options& options) {
  const weft_model_options settings = with_any_sizes(options);
  weft_model* model = nullptr;
  const weft_status status = weft_open_model_file(path.c_str(), &settings, &model);
  // The library names the file only when it cannot read it.
  if (status == WEFT_INVALID_DATA) about(path, [&] { check(status); });
  check(status);
  adopt(model);
}

Model::Model(std::span<const char> bytes, const weft_model_options& options) {
  const weft_model_options settings = with_any_sizes(options);
  weft_model* model = nullptr;
  check(weft_open_model_memory(bytes.size(), bytes.data(), &settings, &model));
  adopt(model);
}

void Model::adopt(weft_model* model) {
  model_.reset(model);
  check(weft_get_model_info(model, &info_));
  // ONNX states every size or leaves it open. TFLite's converters mark sizes only if some are open.
  const bool marks_sizes = std::string_view(info_.format) == "onnx";
  for (const weft_model_signature& declared : std::span(info_.signatures, info_.signature_count)) {
    signatures_.push_back({signatures_.size(), declared.name,
                           ports_of({declared.inputs, declared.input_count}, marks_sizes),
                           ports_of({declared.outputs, declared.output_count}, marks_sizes)});
  }
}

const Signature& Model::signature(std::optional<std::string_view> name) const {
  const auto found = name ? std::ranges::find(signatures_, *name, &Signature::name) : signatures_.begin();
  if (found != signatures_.end()) return *found;
  std::string names;
  for (const Signature& signature : signatures_) names += (names.empty() ? "'" : ", '") + signature.name + "'";
  throw Error("the model has no signature '" + std::string(*name) + "'; it has " + (names == "''" ? "none" : names));
}

std::string_view Model::metadata(std::string_view name) const {
  for (const weft_model_metadata& entry : std::span(info_.metadata, info_.metadata_count)) {
    if (entry.name == name) return {static_cast<const char*>(entry.bytes), entry.size};
  }
  return {};
}

std::span<const weft_model_unsupported> Model::unsupported() {
  size_t count = 0;
  const weft_model_unsupported* list = nullptr;
  check(weft_get_model_unsupported(handle(), &count, &list));
  return {list, count};
}

void Model::check_sizes(const Signature& signature, std::span<const weft_model_input> inputs, std::string_view remedy) {
  for (size_t i = 0; i < inputs.size(); ++i) check_fixed_sizes(inputs[i].shape, signature.inputs[i], remedy);
  std::optional<std::vector<weft_shape>> outputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!is_longer_than_declared(inputs[i].shape, signature.inputs[i])) continue;
    if (!outputs) outputs = prepare(signature, inputs);
    check_outputs_follow(inputs[i].shape, signature.inputs[i], *outputs, signature.outputs, remedy);
  }
}

std::vector<weft_shape> Model::prepare(const Signature& signature, std::span<const weft_model_input> inputs) {
  std::vector<weft_shape> shapes(inputs.size()), outputs(signature.outputs.size());
  std::ranges::transform(inputs, shapes.begin(), &weft_model_input::shape);
  const weft_status status =
      weft_prepare_model(handle(), signature.index, shapes.size(), shapes.data(), outputs.size(), outputs.data());
  if (status != WEFT_OK) fail_on(status, signature, inputs);
  return outputs;
}

void Model::run(const Signature& signature, const weft_model_call& call) {
  const weft_status status = weft_run_model(handle(), &call);
  if (status != WEFT_OK) fail_on(status, signature, {call.inputs, call.input_count});
}

weft_model_profile Model::profile() {
  weft_model_profile profile;
  check(weft_get_model_profile(handle(), &profile));
  return profile;
}

}  // namespace weft::client
