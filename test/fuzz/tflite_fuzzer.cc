// Any bytes are either refused with a sentence or give a model that can be described, and run if it is small.
#include "fuzz/libfuzzer.h"
#include "fuzz/small_runs.h"
#include "weft_tflite.h"

namespace {

using namespace weft::fuzz;

// Each buffer starts with `contents`, and goes on with zeros.
void invoke_on(weft_runtime* runtime, const weft_tflite_info& info, Bytes contents) {
  std::vector<std::vector<uint8_t>> buffers;
  std::vector<weft_binding> bindings;
  for (const auto ports : {std::span(info.inputs, info.input_count), std::span(info.outputs, info.output_count)}) {
    for (const weft_tflite_tensor& port : ports) {
      weft_shape shape;
      size_t bytes = 0;
      if (weft_get_runtime_shape(runtime, port.id, &shape) != WEFT_OK) std::abort();
      if (weft_get_byte_size(port.type, &shape, &bytes) != WEFT_OK) std::abort();
      if (bytes > kMaxBlockBytes) return;
      bindings.push_back({port.id, buffers.emplace_back(bytes).data()});
      std::copy_n(contents.begin(), std::min(bytes, contents.size()), buffers.back().begin());
    }
  }
  if (weft_setup_runtime(runtime, bindings.size(), bindings.data()) != WEFT_OK) std::abort();
  const weft_invoke_options briefly{.deadline_nanoseconds = kDeadlineNanoseconds};
  succeeded(weft_invoke_runtime_with_options(runtime, &briefly));
}

bool reshape_by(weft_runtime* runtime, const weft_tflite_info& info, uint8_t choice) {
  for (const weft_tflite_tensor& input : std::span(info.inputs, info.input_count)) {
    weft_shape shape = input.shape;
    change_shape(shape, choice);
    if (!succeeded(weft_reshape_input(runtime, input.id, &shape))) return false;
  }
  return succeeded(weft_reshape_runtime(runtime));
}

// The file's own bytes choose the second run's shapes and values.
void run_model(const weft_subgraph* subgraph, const weft_tflite_info& info, Bytes file) {
  const weft_runtime_options options{.allocator = kSmallBlocks};
  weft_runtime* runtime = nullptr;
  if (!succeeded(weft_create_runtime(subgraph, &options, &runtime))) return;
  invoke_on(runtime, info, {});
  if (reshape_by(runtime, info, file.back())) invoke_on(runtime, info, file.last(file.size() / 2));
  weft_delete_runtime(runtime);
}

}  // namespace

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  weft_tflite_model* model = nullptr;
  const weft_subgraph* subgraph = nullptr;
  if (succeeded(weft_tflite_open_memory(size, data, &model)) && succeeded(weft_tflite_get_subgraph(model, &subgraph))) {
    weft_tflite_info info;
    if (weft_tflite_get_info(model, &info) != WEFT_OK || info.unsupported_count != 0) std::abort();
    if (info.input_count + info.output_count <= kMaxPorts) run_model(subgraph, info, {data, size});
  }
  weft_tflite_delete_model(model);
  return 0;
}
