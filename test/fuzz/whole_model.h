// Opens any bytes through weft_model.h and, if they hold a small model, runs it. Every failure must have its sentence.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <span>
#include <vector>

#include "weft_model.h"

namespace weft::fuzz {

using Bytes = std::span<const uint8_t>;

constexpr size_t kMaxBlockBytes = 1 << 20, kMaxPorts = 100, kMaxSignatures = 4;
constexpr uint64_t kDeadlineNanoseconds = 20'000'000;

inline void* allocate_small(void* /*context*/, size_t bytes) {
  if (bytes > kMaxBlockBytes) return nullptr;
  return std::aligned_alloc(WEFT_ALIGNMENT, (bytes + WEFT_ALIGNMENT - 1) / WEFT_ALIGNMENT * WEFT_ALIGNMENT);
}

constexpr weft_allocator kSmallBlocks{allocate_small, [](void*, void* block, size_t) { std::free(block); }};

inline bool succeeded(weft_status status) {
  if (status != WEFT_OK && !*weft_last_error()) std::abort();
  weft_set_last_error("");
  return status == WEFT_OK;
}

// Gives one axis a size from 0 to 7.
inline void change_shape(weft_shape& shape, uint8_t choice) {
  if (shape.rank != 0) shape.dims[choice / 8 % shape.rank] = (choice + 2) % 8;
}

// Each input starts with `contents`, and goes on with zeros. Their last byte changes the shapes.
inline void run_signature(weft_model* model, size_t index, const weft_model_signature& signature, Bytes contents) {
  if (signature.input_count + signature.output_count > kMaxPorts) return;
  std::vector<std::vector<uint8_t>> buffers;
  std::vector<weft_model_input> inputs;
  for (const weft_model_port& port : std::span(signature.inputs, signature.input_count)) {
    weft_shape shape = port.shape.rank == WEFT_UNKNOWN_RANK ? weft_shape{} : port.shape;
    if (!contents.empty() && contents.back() % 2 != 0) change_shape(shape, contents.back());
    size_t bytes = 0;
    if (!succeeded(weft_get_byte_size(port.type, &shape, &bytes)) || bytes > kMaxBlockBytes) return;
    inputs.push_back({shape, buffers.emplace_back(bytes).data()});
    std::copy_n(contents.begin(), std::min(bytes, contents.size()), buffers.back().begin());
  }
  std::vector<weft_model_output> outputs(signature.output_count);
  const weft_model_call call{.signature = index,
                             .input_count = inputs.size(),
                             .inputs = inputs.data(),
                             .output_count = outputs.size(),
                             .outputs = outputs.data(),
                             .deadline_nanoseconds = kDeadlineNanoseconds};
  succeeded(weft_run_model(model, &call));
}

inline void open_and_run(Bytes file) {
  const weft_model_options options{.runtime = {.allocator = kSmallBlocks}, .unchecked_sizes = true};
  weft_model* model = nullptr;
  if (!succeeded(weft_open_model_memory(file.size(), file.data(), &options, &model))) return;
  weft_model_info info;
  if (weft_get_model_info(model, &info) != WEFT_OK || info.signature_count == 0) std::abort();
  size_t count = 0;
  const weft_model_unsupported* unsupported = nullptr;
  succeeded(weft_get_model_unsupported(model, &count, &unsupported));
  for (size_t i = 0; i < std::min(info.signature_count, kMaxSignatures); ++i) {
    run_signature(model, i, info.signatures[i], {});
    run_signature(model, i, info.signatures[i], file.last(file.size() / 2));
  }
  weft_delete_model(model);
}

}  // namespace weft::fuzz
