// Failures and their wording. This folder is what the program and the Python package share, on top of weft_model.h.
#pragma once

#include <stdexcept>
#include <string>

#include "weft.h"

namespace weft::client {

// A failure that the user can mend. Its message is one sentence.
struct Error : std::runtime_error {
  explicit Error(const std::string& message, weft_status status = WEFT_INVALID_ARGUMENT)
      : std::runtime_error(message), status(status) {}

  weft_status status;
};

// Why this thread's latest call of the library failed.
Error last_error(weft_status status);

// Throws that if the call failed.
void check(weft_status status);

// Returns `action()`, and names `subject` in any Error that it throws.
template <class Action>
auto about(const std::string& subject, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    throw Error(subject + ": " + error.what(), error.status);
  }
}

// To GCC on Windows, "printf" is an old one without %zu.
#if defined(__MINGW32__) && !defined(__clang__)
#define WEFT_PRINTF gnu_printf
#else
#define WEFT_PRINTF printf
#endif
[[gnu::format(WEFT_PRINTF, 1, 2)]] std::string format(const char* pattern, ...);

// Such as "[1, 224, 224, 3]". An open dimension is a question mark.
std::string shape_text(const weft_shape& shape, uint32_t open_axes = 0);

}  // namespace weft::client
