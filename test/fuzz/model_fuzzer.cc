// Any bytes are either refused with a sentence or give a model, of any format, whose operators can be listed and whose
// signatures run or fail with a sentence.
#include "fuzz/libfuzzer.h"
#include "fuzz/small_runs.h"
#include "weft_model.h"

namespace {

using namespace weft::fuzz;

constexpr size_t kMaxSignatures = 3;

// Buffers of just the size asked for, so that a sanitizer sees any byte beyond.
using Buffers = std::vector<std::vector<uint8_t>>;

weft_status provide_small(void* context, size_t /*output*/, const weft_shape* /*shape*/, size_t bytes, void** data) {
  if (bytes > kMaxBlockBytes) return WEFT_OUT_OF_MEMORY;
  *data = static_cast<Buffers*>(context)->emplace_back(std::max<size_t>(bytes, 1)).data();
  return WEFT_OK;
}

// Each input starts with `contents`, and goes on with zeros.
void run_signature(weft_model* model, size_t index, const weft_model_signature& signature, size_t open_size,
                   Bytes contents) {
  if (signature.input_count + signature.output_count > kMaxPorts) return;
  Buffers buffers;
  std::vector<weft_model_input> inputs;
  for (const weft_model_port& port : std::span(signature.inputs, signature.input_count)) {
    weft_shape shape = port.shape.rank == WEFT_UNKNOWN_RANK ? weft_shape{1, {open_size}} : port.shape;
    for (size_t axis = 0; axis < shape.rank; ++axis) {
      if (port.open_axes >> axis & 1) shape.dims[axis] = open_size;
    }
    if (!contents.empty() && contents.back() % 2 != 0) change_shape(shape, contents.back());
    size_t bytes = 0;
    if (!port.supported || !succeeded(weft_get_byte_size(port.type, &shape, &bytes)) || bytes > kMaxBlockBytes) return;
    inputs.push_back({shape, buffers.emplace_back(bytes).data()});
    std::copy_n(contents.begin(), std::min(bytes, contents.size()), buffers.back().begin());
  }
  std::vector<weft_model_output> outputs(signature.output_count);
  const weft_model_call call{.signature = index,
                             .input_count = inputs.size(),
                             .inputs = inputs.data(),
                             .output_count = outputs.size(),
                             .outputs = outputs.data(),
                             .provide = provide_small,
                             .context = &buffers,
                             .deadline_nanoseconds = kDeadlineNanoseconds};
  succeeded(weft_run_model(model, &call));
}

// The file's own bytes choose the second run's sizes and values.
void exercise(weft_model* model, Bytes file) {
  weft_model_info info;
  if (weft_get_model_info(model, &info) != WEFT_OK || info.signature_count == 0) std::abort();
  size_t count = 0;
  const weft_model_unsupported* unsupported = nullptr;
  if (succeeded(weft_get_model_unsupported(model, &count, &unsupported))) {
    for (const weft_model_unsupported& entry : std::span(unsupported, count)) {
      if (!*entry.reason) std::abort();
    }
  }
  for (size_t index = 0; index < std::min(info.signature_count, kMaxSignatures); ++index) {
    run_signature(model, index, info.signatures[index], 2, {});
    run_signature(model, index, info.signatures[index], file.size() % 8, file.last(file.size() / 2));
  }
  weft_model_profile profile;
  succeeded(weft_get_model_profile(model, &profile));
  succeeded(weft_reset_model(model));
}

}  // namespace

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const weft_model_options options{.runtime = {.allocator = kSmallBlocks}, .unchecked_sizes = true};
  weft_model* model = nullptr;
  if (succeeded(weft_open_model_memory(size, data, &options, &model))) exercise(model, {data, size});
  weft_delete_model(model);
  return 0;
}
