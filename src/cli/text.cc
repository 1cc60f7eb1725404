#include "cli/text.h"

#include <utf8proc.h>

#include <algorithm>

namespace weft::cli {
namespace {

struct Character {
  size_t bytes;
  int32_t code;  // Negative for a byte that is not UTF-8.
};

Character first_character(std::string_view text) {
  int32_t code = -1;
  const auto bytes = utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &code);
  return bytes > 0 ? Character{static_cast<size_t>(bytes), code} : Character{1, -1};
}

// Whether it would break the line, command the terminal or reorder the text around it.
bool disturbs_a_terminal(int32_t code) {
  const utf8proc_property_t& property = *utf8proc_get_property(code);
  switch (property.category) {
    case UTF8PROC_CATEGORY_CC:
    case UTF8PROC_CATEGORY_ZL:
    case UTF8PROC_CATEGORY_ZP: return true;
    default: break;
  }
  switch (property.bidi_class) {
    case UTF8PROC_BIDI_CLASS_LRE:
    case UTF8PROC_BIDI_CLASS_RLE:
    case UTF8PROC_BIDI_CLASS_LRO:
    case UTF8PROC_BIDI_CLASS_RLO:
    case UTF8PROC_BIDI_CLASS_PDF:
    case UTF8PROC_BIDI_CLASS_LRI:
    case UTF8PROC_BIDI_CLASS_RLI:
    case UTF8PROC_BIDI_CLASS_FSI:
    case UTF8PROC_BIDI_CLASS_PDI: return true;
    default: return false;
  }
}

size_t terminal_columns(std::string_view text) {
  size_t columns = 0;
  while (!text.empty()) {
    const Character character = first_character(text);
    columns += utf8proc_charwidth(character.code);
    text.remove_prefix(character.bytes);
  }
  return columns;
}

}  // namespace

bool is_utf8(std::string_view text) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  return utf8proc_decompose(bytes, std::ssize(text), /*buffer=*/nullptr, 0, utf8proc_option_t{}) >= 0;
}

std::string printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const Character character = first_character(text);
    const bool escaped = character.code < 0 || disturbs_a_terminal(character.code);
    for (const char byte : text.substr(0, character.bytes)) {
      safe += escaped ? format("\\x%02x", static_cast<unsigned char>(byte)) : std::string(1, byte);
    }
    text.remove_prefix(character.bytes);
  }
  return safe;
}

std::string table(std::string_view alignment, std::vector<std::vector<std::string>> rows) {
  std::vector<size_t> widths(alignment.size());
  for (auto& row : rows) {
    for (size_t column = 0; column < row.size(); ++column) {
      row[column] = printable(row[column]);
      widths[column] = std::max(widths[column], terminal_columns(row[column]));
    }
  }
  std::string text;
  for (const auto& row : rows) {
    for (size_t column = 0; column < row.size(); ++column) {
      const std::string gap(widths[column] - terminal_columns(row[column]), ' ');
      text += "  " + (alignment[column] == 'r' ? gap + row[column] : row[column] + gap);
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

}  // namespace weft::cli
