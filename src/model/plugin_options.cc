#include "model/plugin_options.h"

#include <charconv>

#include "model/error.h"

namespace weft::model {
namespace {

size_t thread_count_of(std::string_view value) {
  const char* last = value.data() + value.size();
  size_t count = 0;
  const auto [end, error] = std::from_chars(value.data(), last, count);
  if (error != std::errc() || end != last || count > WEFT_MAX_THREADS) {
    invalid("num_threads must be a number from 0 to ", WEFT_MAX_THREADS, ", not ", quoted_name(value));
  }
  return count;
}

}  // namespace

bool truth_of(std::string_view key, std::string_view value) {
  if (value == "true" || value == "True" || value == "1") return true;
  if (value == "false" || value == "False" || value == "0") return false;
  invalid(key, " must be true or false, not ", quoted_name(value));
}

bool PluginOptions::set(std::string_view key, std::string_view value) {
  if (key == "num_threads") {
    thread_count = thread_count_of(value);
  } else if (key == "cache_folder") {
    cache_folder = value;
  } else if (key == "report") {
    report = truth_of(key, value);
  } else if (key == "fp16_arithmetic") {
    fp16_arithmetic = truth_of(key, value);
  } else if (key == "precision") {
    if (weft_precision_by_name(std::string(value).c_str(), &precision) != WEFT_OK) {
      invalid("precision must be fp32, bf16 or bf16x3, not ", quoted_name(value));
    }
  } else {
    return false;
  }
  return true;
}

weft_model_options PluginOptions::for_model() const {
  return {.cache_folder = cache_folder.empty() ? nullptr : cache_folder.c_str(),
          .runtime = {.fp16_arithmetic = fp16_arithmetic, .precision = precision}};
}

}  // namespace weft::model
