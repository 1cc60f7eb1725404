// The options that a host hands to one of Weft's plug-ins, as pairs of strings.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "weft_model.h"

namespace weft::model {

struct PluginOptions {
  // Refuses a bad value. Returns whether the key is one of kKeys.
  bool set(std::string_view key, std::string_view value);

  // All but the threads. The result points into this object.
  weft_model_options for_model() const;

  static constexpr const char* kKeys = "num_threads, cache_folder, report, fp16_arithmetic, precision";

  std::optional<size_t> thread_count;  // Without it, the host's. 0 means as many as may run.
  std::string cache_folder;
  bool report = false;
  bool fp16_arithmetic = false;
  weft_precision precision = WEFT_PRECISION_FP32;
};

// The value of an option that is true or false.
bool truth_of(std::string_view key, std::string_view value);

}  // namespace weft::model
