#include "cli/model_engine.h"

#include <algorithm>

#include "cli/text.h"

namespace weft::cli {

client::Model open_model(const Arguments& arguments) {
  const weft_model_options options{.thread_count = arguments.engine.thread_count(),
                                   .cache_folder = arguments.cache.empty() ? nullptr : arguments.cache.c_str(),
                                   .runtime = arguments.engine.runtime_options()};
  return {arguments.model, options};
}

client::Signature chosen_signature(const client::Model& model, const Arguments& arguments) {
  client::Signature signature = model.signature(arguments.signature);
  apply_shapes(arguments.shapes, signature.inputs);
  return signature;
}

ModelEngine::ModelEngine(const Arguments& arguments)
    : path_(arguments.model), model_(open_model(arguments)), signature_(chosen_signature(model_, arguments)) {
  check_types(signature_.inputs);
  check_types(signature_.outputs);
}

Metadata ModelEngine::metadata() const {
  // What is read of it describes the file's first graph alone.
  return signature_.index == 0 ? Metadata(model_.metadata("TFLITE_METADATA"), path_) : Metadata();
}

void ModelEngine::set_inputs(std::vector<Array> inputs) {
  inputs_ = std::move(inputs);
  input_views_.clear();
  for (const Array& array : inputs_) input_views_.push_back({array.shape, array.bytes.data()});
  results_.assign(signature_.outputs.size(), {});
  model_.check_sizes(signature_, input_views_, "say so with --shape");
  model_.prepare(signature_, input_views_);
}

void ModelEngine::invoke() {
  model_.run(signature_, {.signature = signature_.index,
                          .input_count = input_views_.size(),
                          .inputs = input_views_.data(),
                          .output_count = results_.size(),
                          .outputs = results_.data()});
}

Plan ModelEngine::plan() {
  const weft_model_profile profile = model_.profile();
  return {profile.totals, {profile.operators, profile.totals.operator_count}};
}

std::vector<Array> ModelEngine::outputs() const {
  std::vector<Array> arrays;
  for (size_t i = 0; i < results_.size(); ++i) {
    Array& array = arrays.emplace_back(Array::zeros(signature_.outputs[i].element, results_[i].shape));
    std::copy_n(static_cast<const unsigned char*>(results_[i].result), array.bytes.size(), array.bytes.data());
  }
  return arrays;
}

}  // namespace weft::cli
