// The calls of weft_model.h that open a model. They tell its format from its bytes, and hand it to that reader.
#include "model/model.h"

#ifdef WEFT_READS_TFLITE
#include "tflite/reader/read.h"
#endif
#ifdef WEFT_READS_ONNX
#include "onnx/reader/read.h"
#endif

namespace {

using namespace weft::model;

std::shared_ptr<const Network> read_any_format(const std::shared_ptr<ModelFiles>& files) {
  if (files->bytes().empty()) throw Error(WEFT_INVALID_DATA, "the file is empty");
#ifdef WEFT_READS_TFLITE
  if (weft::tflite::recognizes(files->bytes())) return weft::tflite::read_network(files);
#endif
#ifdef WEFT_READS_ONNX
  // It has no magic number, so it comes last.
  if (weft::onnx::recognizes(files->bytes())) return weft::onnx::read_network(files);
#endif
  throw Error(WEFT_INVALID_DATA, "this is not a TFLite or ONNX model that this build of Weft reads");
}

weft_model* open_model(const std::shared_ptr<ModelFiles>& files, const weft_model_options* options) {
  return make_model(read_any_format(files), options ? *options : weft_model_options{}, files.get()).release();
}

}  // namespace

weft_status weft_open_model_file(const char* path, const weft_model_options* options, weft_model** model) noexcept {
  return entry_point(__func__, [&] {
    require_pointer(path, "path");
    require_pointer(model, "model");
    *model = open_model(ModelFiles::map(path), options);
  });
}

weft_status weft_open_model_memory(size_t size, const void* bytes, const weft_model_options* options,
                                   weft_model** model) noexcept {
  return entry_point(__func__, [&] {
    if (size != 0) require_pointer(bytes, "bytes");
    require_pointer(model, "model");
    *model = open_model(ModelFiles::borrow({static_cast<const uint8_t*>(bytes), size}), options);
  });
}
