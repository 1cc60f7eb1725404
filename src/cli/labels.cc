#include "cli/labels.h"

#include <algorithm>
#include <charconv>
#include <map>

#include "cli/text.h"

namespace weft::cli {
namespace {

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

// Blank lines at the end are dropped. Any other stands for a class without a name.
std::vector<std::string> label_lines(std::string_view file) {
  std::vector<std::string> lines;
  while (!file.empty()) {
    const size_t end = std::min(file.find_first_of("\r\n"), file.size());
    lines.emplace_back(trimmed(file.substr(0, end)));
    file.remove_prefix(end);
    file.remove_prefix(file.starts_with("\r\n") ? 2 : !file.empty());
  }
  while (!lines.empty() && lines.back().empty()) lines.pop_back();
  return lines;
}

// The names in the order of their leading indices, between which blank lines mean nothing. Empty if there are none.
std::vector<std::string> names_by_index(const std::vector<std::string>& lines) {
  std::map<size_t, std::string> names;
  size_t bare = 0;
  for (const std::string& line : lines) {
    if (line.empty()) continue;
    size_t index = 0;
    const auto [end, failure] = std::from_chars(line.data(), line.data() + line.size(), index);
    const std::string_view rest = end;
    const size_t name = rest.find_first_not_of(" \t:,;.)=");
    if (failure != std::errc() || name == 0) return {};
    bare += name == rest.npos;
    const bool number_goes_on = name == 1 && (rest[0] == '.' || rest[0] == ':') && rest[1] >= '0' && rest[1] <= '9';
    if (number_goes_on || !names.emplace(index, name == rest.npos ? line : rest.substr(name)).second) return {};
  }
  // Where most lines are only a number, the numbers are the names.
  if (2 * bare >= names.size() || names.begin()->first > 1 ||
      names.rbegin()->first - names.begin()->first != names.size() - 1) {
    return {};
  }
  std::vector<std::string> ordered;
  ordered.reserve(names.size());
  for (auto& [index, name] : names) ordered.push_back(std::move(name));
  return ordered;
}

}  // namespace

std::vector<std::string> decode_labels(std::string_view file, size_t class_count) {
  if (file.find('\0') != file.npos) throw Error("it is not UTF-8 text; if it is UTF-16, save it as UTF-8");
  if (file.starts_with("\xEF\xBB\xBF")) file.remove_prefix(3);
  std::vector<std::string> lines = label_lines(file);
  if (std::vector<std::string> names = names_by_index(lines); !names.empty()) lines = std::move(names);
  if (lines.size() != class_count) {
    const char* hint = lines.size() + 1 == class_count   ? "; the model may have a background class first"
                       : lines.size() == class_count + 1 ? "; the file may start with a heading or a background class"
                                                         : "";
    throw Error(format("it has %zu labels, but the model has %zu classes%s", lines.size(), class_count, hint));
  }
  return lines;
}

}  // namespace weft::cli
