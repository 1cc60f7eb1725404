// Opens and runs a file through weft_tflite.h.
#pragma once

#include <gtest/gtest.h>

#include <span>

#include "support/guarded_buffer.h"
#include "tflite/model_builder.h"
#include "weft_tflite.h"

namespace weft::test {

// y [1, 3] = x [1, 3] + {10, 20, 30}.
inline FileModel addition_model() {
  return {
      .tensors = {{.dims = {1, 3}, .name = "x"}, {.dims = {3}, .data = bytes_of<float>({10, 20, 30})}, {.name = "y"}},
      .operators = {{schema::Builtin::ADD, {0, 1}, {2}}},
      .inputs = {0},
      .outputs = {2}};
}

// The same with a constant of [[0, 5, 0], [6, 0, 7]], stored by rows.
inline FileModel sparse_model() {
  FileModel model = addition_model();
  model.tensors[1] = {.dims = {2, 3}, .data = bytes_of<float>({5, 6, 7}), .sparse = {{0, 1, 3}, {1, 0, 2}}};
  model.tensors.push_back({.dims = {2, 3}});
  model.operators = {{schema::Builtin::DENSIFY, {1}, {3}}, {schema::Builtin::ADD, {0, 3}, {2}}};
  return model;
}

// Opens bytes that end at a no-access page. Padding keeps them aligned, so that the reader uses them in place.
class OpenedModel {
 public:
  explicit OpenedModel(const FileModel& model) : OpenedModel(model.serialize()) {}
  explicit OpenedModel(const std::vector<uint8_t>& bytes, size_t misalignment = 0)
      : memory_(padded(bytes, misalignment), Guard::kAfter) {
    weft_tflite_model* opened = nullptr;
    status = weft_tflite_open_memory(bytes.size(), memory_.data() + misalignment, &opened);
    model.reset(opened);
    if (status == WEFT_OK) status = weft_tflite_get_info(opened, &info);
    if (status == WEFT_OK) status = weft_tflite_get_subgraph(opened, &subgraph_);
    if (status != WEFT_OK) error = weft_last_error();
  }

  testing::AssertionResult fails(weft_status wanted, const std::string& words) const {
    if (status == wanted && error.find(words) != std::string::npos) return testing::AssertionSuccess();
    return testing::AssertionFailure() << weft_status_name(status) << ": " << error;
  }

  // Runs a model of one float input. It is deleted first, since a runtime must not need it.
  std::vector<std::vector<float>> run(std::vector<float> input) {
    weft_runtime* created = nullptr;
    if (status != WEFT_OK || weft_create_runtime(subgraph_, nullptr, &created) != WEFT_OK) {
      ADD_FAILURE() << weft_last_error();
      return {};
    }
    const std::unique_ptr<weft_runtime, decltype(&weft_delete_runtime)> runtime(created, weft_delete_runtime);
    std::vector<weft_binding> bindings = {{info.inputs[0].id, input.data()}};
    std::vector<std::vector<float>> outputs;
    for (const weft_tflite_tensor& output : std::span(info.outputs, info.output_count)) {
      size_t count = 0;
      EXPECT_EQ(weft_get_byte_size(WEFT_U8, &output.shape, &count), WEFT_OK);
      bindings.push_back({output.id, outputs.emplace_back(count).data()});
    }
    model.reset();
    memory_ = GuardedBuffer(1, Guard::kAfter);
    EXPECT_EQ(weft_setup_runtime(created, bindings.size(), bindings.data()), WEFT_OK) << weft_last_error();
    EXPECT_EQ(weft_invoke_runtime(created), WEFT_OK) << weft_last_error();
    return outputs;
  }

 private:
  static std::vector<uint8_t> padded(std::vector<uint8_t> bytes, size_t misalignment) {
    bytes.insert(bytes.begin(), misalignment, 0);
    bytes.resize((bytes.size() + 7) / 8 * 8);
    return bytes;
  }

  GuardedBuffer memory_;
  const weft_subgraph* subgraph_ = nullptr;

 public:
  weft_status status;  // Of opening, or else of asking for the subgraph.
  std::string error;
  std::unique_ptr<weft_tflite_model, decltype(&weft_tflite_delete_model)> model{nullptr, weft_tflite_delete_model};
  weft_tflite_info info{};
};

}  // namespace weft::test
