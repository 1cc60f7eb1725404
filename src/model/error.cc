#include "model/error.h"

#include <cstdio>

namespace weft::model {

std::string to_text(const weft_shape& shape) {
  if (shape.rank > WEFT_MAX_RANK) return "[unknown]";
  std::string text = "[";
  for (size_t axis = 0; axis < shape.rank; ++axis) text += sentence(axis ? ", " : "", shape.dims[axis]);
  return text + "]";
}

std::string quoted_name(std::string_view name) {
  constexpr size_t kLongest = 80;
  if (name.size() <= kLongest) return sentence("\"", name, "\"");
  // Converters put what tells names apart at the end.
  return sentence("\"...", name.substr(name.size() - kLongest), "\"");
}

void throw_last_error(weft_status status) {
  std::string_view reason = weft_last_error();
  const size_t colon = reason.find(": ");
  if (reason.starts_with("weft_") && colon != std::string_view::npos) reason.remove_prefix(colon + 2);
  if (status == WEFT_OUT_OF_MEMORY) throw OutOfMemory(std::string(reason));
  throw Error(status, std::string(reason));
}

weft_status report_exception(const char* function) noexcept {
  const auto fail = [&](weft_status status, const char* reason) {
    char message[1024];
    std::snprintf(message, sizeof message, "%s%s%s", function ? function : "", function ? ": " : "", reason);
    weft_set_last_error(message);
    return status;
  };
  try {
    throw;
  } catch (const Error& error) {
    return fail(error.status, error.what());
  } catch (const OutOfMemory& error) {
    return fail(WEFT_OUT_OF_MEMORY, error.what());
  } catch (const std::exception&) {  // Only the allocator and the containers throw anything else.
    return fail(WEFT_OUT_OF_MEMORY, "out of memory");
  }
}

}  // namespace weft::model
