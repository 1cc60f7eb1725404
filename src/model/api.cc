// The calls of weft_model.h that do not depend on a format. Those that open a file are in formats/.
#include "model/handle.h"
#include "model/model.h"

namespace weft::model {

ModelHandle make_model(std::shared_ptr<const Network> network, const weft_model_options& options,
                       const ModelFiles* files) {
  return ModelHandle(new weft_model(std::move(network), options, files));
}

void* variable_data(weft_model& model, size_t variable) { return model.interpreter().variable(variable).buffer.data(); }

}  // namespace weft::model

using weft::model::entry_point, weft::model::require_pointer;

void weft_delete_model(weft_model* model) noexcept { delete model; }

weft_status weft_get_model_info(const weft_model* model, weft_model_info* info) noexcept {
  return entry_point(__func__, [&] {
    require_pointer(model, "model");
    require_pointer(info, "info");
    *info = model->info();
  });
}

weft_status weft_get_model_unsupported(weft_model* model, size_t* count,
                                       const weft_model_unsupported** unsupported) noexcept {
  return entry_point(__func__, [&] {
    require_pointer(model, "model");
    require_pointer(count, "count");
    require_pointer(unsupported, "unsupported");
    const std::vector<weft_model_unsupported>& found = model->unsupported();
    *count = found.size();
    *unsupported = found.data();
  });
}

weft_status weft_prepare_model(weft_model* model, size_t signature, size_t input_count, const weft_shape* input_shapes,
                               size_t output_count, weft_shape* output_shapes) noexcept {
  return entry_point(__func__, [&] {
    require_pointer(model, "model");
    model->prepare(signature, input_count, input_shapes, output_count, output_shapes);
  });
}

weft_status weft_run_model(weft_model* model, const weft_model_call* call) noexcept {
  return entry_point(__func__, [&] {
    require_pointer(model, "model");
    require_pointer(call, "call");
    model->run(*call);
  });
}

weft_status weft_cancel_model(weft_model* model) noexcept {
  return entry_point(__func__, [&] {
    require_pointer(model, "model");
    model->interpreter().cancel();
  });
}

weft_status weft_reset_model(weft_model* model) noexcept {
  return entry_point(__func__, [&] {
    require_pointer(model, "model");
    model->reset();
  });
}

weft_status weft_get_model_profile(weft_model* model, weft_model_profile* profile) noexcept {
  return entry_point(__func__, [&] {
    require_pointer(model, "model");
    require_pointer(profile, "profile");
    *profile = model->profile();
  });
}
