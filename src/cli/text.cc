#include "cli/text.h"

#include <algorithm>
#include <cstdarg>
#include <cstdio>

namespace weft::cli {
namespace {

// The length of the visible UTF-8 character that `text` starts with, or 0.
size_t visible_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7F;
  const size_t length = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC2 || lead > 0xF4 || text.size() < length) return 0;
  uint32_t code = lead & (0x7F >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xC0) != 0x80) return 0;
    code = code << 6 | (next & 0x3F);
  }
  constexpr uint32_t kLeast[] = {0xA0, 0x800, 0x10000};  // Below 0xA0 are the C1 controls.
  const bool reorders_text = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  return code >= kLeast[length - 2] && code <= 0x10FFFF && !reorders_text && !surrogate ? length : 0;
}

}  // namespace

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

std::string shape_text(const weft_shape& shape) {
  if (shape.rank == WEFT_UNKNOWN_RANK) return "[unknown]";
  std::string text = "[";
  for (size_t axis = 0; axis < shape.rank; ++axis) text += format("%s%zu", axis ? ", " : "", shape.dims[axis]);
  return text + "]";
}

std::string printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const size_t length = visible_length(text);
    safe += length ? std::string(text.substr(0, length)) : format("\\x%02x", static_cast<unsigned char>(text[0]));
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return safe;
}

std::string table(std::string_view alignment, std::vector<std::vector<std::string>> rows) {
  std::vector<size_t> widths(alignment.size());
  for (auto& row : rows) {
    for (size_t column = 0; column < row.size(); ++column) {
      row[column] = printable(row[column]);
      widths[column] = std::max(widths[column], row[column].size());
    }
  }
  std::string text;
  for (const auto& row : rows) {
    for (size_t column = 0; column < row.size(); ++column) {
      text +=
          format(alignment[column] == 'r' ? "  %*s" : "  %-*s", static_cast<int>(widths[column]), row[column].c_str());
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

void check(weft_status status) {
  if (status == WEFT_OK) return;
  // The name of the call that failed means nothing to the program's user.
  const std::string message = weft_last_error();
  const size_t colon = message.find(": ");
  throw Error(message.starts_with("weft_") && colon != message.npos ? message.substr(colon + 2) : message);
}

}  // namespace weft::cli
