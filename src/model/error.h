// The one error type of everything above the core. Code throws it where it finds the cause, and each entry point turns
// it into a status and a sentence.
#pragma once

#include <new>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "weft.h"

namespace weft::model {

struct Error : std::runtime_error {
  Error(weft_status code, const std::string& reason) : std::runtime_error(reason), status(code) {}
  weft_status status;
};

// The core's WEFT_OUT_OF_MEMORY. It is no Error, since those who catch one take it for a verdict on the model.
struct OutOfMemory : std::bad_alloc {
  // NOLINTNEXTLINE(bugprone-throw-keyword-missing)
  explicit OutOfMemory(const std::string& cause) : reason(cause) {}
  const char* what() const noexcept override { return reason.what(); }

  std::runtime_error reason;  // Unlike a string, it is copied without allocating.
};

// Such as "[1, 224, 224, 3]".
std::string to_text(const weft_shape& shape);

// Joins strings, numbers, shapes and types.
template <class... Parts>
std::string sentence(const Parts&... parts) {
  std::string text;
  const auto append = [&]<class Part>(const Part& part) {
    if constexpr (std::is_same_v<Part, weft_shape>) {
      text += to_text(part);
    } else if constexpr (std::is_same_v<Part, weft_type>) {
      text += weft_type_name(part);
    } else if constexpr (std::is_arithmetic_v<Part>) {
      text += std::to_string(part);
    } else {
      text += part;
    }
  };
  (append(parts), ...);
  return text;
}

// A name from a file in quotes, cut so that it cannot crowd the cause out of a message.
std::string quoted_name(std::string_view name);

// The model is sound, but Weft does not do this.
template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  throw Error(WEFT_UNSUPPORTED, sentence(parts...));
}

// A caller's argument, or a shape or value that follows from one, is wrong.
template <class... Parts>
[[noreturn]] void invalid(const Parts&... parts) {
  throw Error(WEFT_INVALID_ARGUMENT, sentence(parts...));
}

template <class... Parts>
[[noreturn]] void damaged(const Parts&... parts) {
  throw Error(WEFT_INVALID_DATA, sentence("the model is damaged: ", parts...));
}

// Throws this thread's last error, without the name of the function that failed.
[[noreturn]] void throw_last_error(weft_status status);

// Passes on a failure of the C API.
inline void require(weft_status status) {
  if (status != WEFT_OK) throw_last_error(status);
}

inline void require_pointer(const void* pointer, const char* name) {
  if (!pointer) invalid(name, " is null");
}

// Within a catch block: makes the exception this thread's last error. `function` may be null.
weft_status report_exception(const char* function) noexcept;

// Runs the body of a C entry point or callback.
template <class Body>
weft_status entry_point(const char* function, Body body) noexcept {
  try {
    body();
    return WEFT_OK;
  } catch (const std::exception&) {
    return report_exception(function);
  }
}

}  // namespace weft::model
