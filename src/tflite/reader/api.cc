#include <cstdio>

#include "tflite/reader/model.h"

namespace {

using weft::tflite::FileBytes;
using weft::tflite::Refusal;

// Runs the body of a C entry point.
template <class Body>
weft_status reader_call(const char* function, Body body) noexcept {
  const auto fail = [&](weft_status status, const char* reason) {
    char message[1024];
    std::snprintf(message, sizeof message, "%s: %s", function, reason);
    weft_set_last_error(message);
    return status;
  };
  try {
    body();
    return WEFT_OK;
  } catch (const Refusal& refusal) {
    return fail(refusal.status, refusal.what());
  } catch (const std::exception&) {  // Only the allocator and the containers throw anything else.
    return fail(WEFT_OUT_OF_MEMORY, "out of memory");
  }
}

void require_pointer(const void* pointer, const char* name) {
  if (!pointer) throw Refusal(WEFT_INVALID_ARGUMENT, weft::tflite::sentence(name, " is null"));
}

}  // namespace

weft_status weft_tflite_open_file(const char* path, weft_tflite_model** model) noexcept {
  return reader_call(__func__, [&] {
    require_pointer(path, "path");
    require_pointer(model, "model");
    *model = new weft_tflite_model(FileBytes(path));
  });
}

weft_status weft_tflite_open_memory(size_t size, const void* bytes, weft_tflite_model** model) noexcept {
  return reader_call(__func__, [&] {
    if (size != 0) require_pointer(bytes, "bytes");
    require_pointer(model, "model");
    *model = new weft_tflite_model(FileBytes({static_cast<const uint8_t*>(bytes), size}));
  });
}

void weft_tflite_delete_model(weft_tflite_model* model) noexcept { delete model; }

weft_status weft_tflite_get_subgraph(const weft_tflite_model* model, const weft_subgraph** subgraph) noexcept {
  return reader_call(__func__, [&] {
    require_pointer(model, "model");
    require_pointer(subgraph, "subgraph");
    *subgraph = model->subgraph();
  });
}

weft_status weft_tflite_get_info(const weft_tflite_model* model, weft_tflite_info* info) noexcept {
  return reader_call(__func__, [&] {
    require_pointer(model, "model");
    require_pointer(info, "info");
    *info = model->info();
  });
}
