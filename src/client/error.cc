#include "client/error.h"

#include <algorithm>
#include <cstdarg>
#include <cstdio>

namespace weft::client {

Error last_error(weft_status status) {
  // The name of the call that failed means nothing to the user.
  const std::string message = weft_last_error();
  const size_t colon = message.find(": ");
  return Error(message.starts_with("weft_") && colon != message.npos ? message.substr(colon + 2) : message, status);
}

void check(weft_status status) {
  if (status != WEFT_OK) throw last_error(status);
}

std::string format(const char* pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  std::string text(std::max(0, std::vsnprintf(nullptr, 0, pattern, arguments)), '\0');
  va_end(arguments);
  va_start(arguments, pattern);
  std::vsnprintf(text.data(), text.size() + 1, pattern, arguments);
  va_end(arguments);
  return text;
}

std::string shape_text(const weft_shape& shape, uint32_t open_axes) {
  if (shape.rank == WEFT_UNKNOWN_RANK) return "[unknown]";
  std::string text = "[";
  for (size_t axis = 0; axis < shape.rank; ++axis) {
    if (axis > 0) text += ", ";
    text += open_axes >> axis & 1 ? "?" : std::to_string(shape.dims[axis]);
  }
  return text + "]";
}

}  // namespace weft::client
