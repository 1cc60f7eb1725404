// Any bytes are either refused with a sentence or give a model that can be described, and run if it is small.
#include <cstdlib>
#include <span>
#include <vector>

#include "weft_tflite.h"

namespace {

constexpr size_t kMaxBlockBytes = 1 << 20;

void* allocate_small(void* /*context*/, size_t bytes) {
  if (bytes > kMaxBlockBytes) return nullptr;
  return std::aligned_alloc(WEFT_ALIGNMENT, (bytes + WEFT_ALIGNMENT - 1) / WEFT_ALIGNMENT * WEFT_ALIGNMENT);
}

void run_model(const weft_subgraph* subgraph, const weft_tflite_info& info) {
  std::vector<std::vector<uint8_t>> buffers;
  std::vector<weft_binding> bindings;
  for (const auto ports : {std::span(info.inputs, info.input_count), std::span(info.outputs, info.output_count)}) {
    for (const weft_tflite_tensor& port : ports) {
      size_t bytes = 0;
      if (weft_get_byte_size(port.type, &port.shape, &bytes) != WEFT_OK) std::abort();
      if (bytes > kMaxBlockBytes || bindings.size() > 100) return;
      bindings.push_back({port.id, buffers.emplace_back(bytes).data()});
    }
  }
  const weft_runtime_options options{
      .allocator = {.allocate = allocate_small, .deallocate = [](void*, void* block, size_t) { std::free(block); }}};
  weft_runtime* runtime = nullptr;
  if (weft_create_runtime(subgraph, &options, &runtime) != WEFT_OK) return;
  if (weft_setup_runtime(runtime, bindings.size(), bindings.data()) != WEFT_OK) std::abort();
  const weft_invoke_options briefly{.deadline_nanoseconds = 100'000'000};
  weft_invoke_runtime_with_options(runtime, &briefly);
  weft_delete_runtime(runtime);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  weft_set_last_error("");
  weft_tflite_model* model = nullptr;
  const weft_subgraph* subgraph = nullptr;
  if (weft_tflite_open_memory(size, data, &model) == WEFT_OK && weft_tflite_get_subgraph(model, &subgraph) == WEFT_OK) {
    weft_tflite_info info;
    if (weft_tflite_get_info(model, &info) != WEFT_OK || info.unsupported_count != 0) std::abort();
    run_model(subgraph, info);
  } else if (!*weft_last_error()) {
    std::abort();
  }
  weft_tflite_delete_model(model);
  return 0;
}
