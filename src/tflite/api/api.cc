// The entry points of weft_tflite.h.
#include "tflite/api/flat_model.h"

using weft::model::entry_point;
using weft::model::require_pointer;
using weft::tflite::FileBytes;

weft_status weft_tflite_open_file(const char* path, weft_tflite_model** model) noexcept {
  return entry_point(__func__, [&] {
    require_pointer(path, "path");
    require_pointer(model, "model");
    *model = new weft_tflite_model(FileBytes(path));
  });
}

weft_status weft_tflite_open_memory(size_t size, const void* bytes, weft_tflite_model** model) noexcept {
  return entry_point(__func__, [&] {
    if (size != 0) require_pointer(bytes, "bytes");
    require_pointer(model, "model");
    *model = new weft_tflite_model(FileBytes({static_cast<const uint8_t*>(bytes), size}));
  });
}

void weft_tflite_delete_model(weft_tflite_model* model) noexcept { delete model; }

weft_status weft_tflite_get_subgraph(const weft_tflite_model* model, const weft_subgraph** subgraph) noexcept {
  return entry_point(__func__, [&] {
    require_pointer(model, "model");
    require_pointer(subgraph, "subgraph");
    *subgraph = model->translation->subgraph();
  });
}

weft_status weft_tflite_get_info(const weft_tflite_model* model, weft_tflite_info* info) noexcept {
  return entry_point(__func__, [&] {
    require_pointer(model, "model");
    require_pointer(info, "info");
    *info = model->translation->info();
  });
}
