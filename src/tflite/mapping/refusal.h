#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

#include "weft.h"

namespace weft::tflite {

// Why a file or an operator cannot be taken. Entry points catch it; it never reaches a caller.
struct Refusal : std::runtime_error {
  Refusal(weft_status code, const std::string& reason) : std::runtime_error(reason), status(code) {}
  weft_status status;
};

template <class... Parts>
std::string sentence(const Parts&... parts) {
  std::string text;
  const auto append = [&]<class Part>(const Part& part) {
    if constexpr (std::is_arithmetic_v<Part>) {
      text += std::to_string(part);
    } else {
      text += part;
    }
  };
  (append(parts), ...);
  return text;
}

// The model is sound, but Weft does not do this.
template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  throw Refusal(WEFT_UNSUPPORTED, sentence(parts...));
}

template <class... Parts>
[[noreturn]] void damaged(const Parts&... parts) {
  throw Refusal(WEFT_INVALID_DATA, sentence("the model is damaged: ", parts...));
}

// Passes on a failure of the C API, without the name of the function.
inline void require(weft_status status) {
  if (status == WEFT_OK) return;
  if (status == WEFT_OUT_OF_MEMORY) throw std::bad_alloc();
  const std::string_view error = weft_last_error();
  const size_t colon = error.find(": ");
  refuse(colon == std::string_view::npos ? error : error.substr(colon + 2));
}

}  // namespace weft::tflite
