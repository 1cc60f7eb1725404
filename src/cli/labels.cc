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

std::vector<std::string> without_indices(std::vector<std::string> lines) {
  std::map<size_t, std::string> names;
  for (const std::string& line : lines) {
    size_t index = 0;
    const auto [end, failure] = std::from_chars(line.data(), line.data() + line.size(), index);
    const std::string_view rest = end;
    const size_t name = rest.find_first_not_of(" \t:,;.)=");
    if (failure != std::errc() || name == 0 || name == rest.npos) return lines;
    if (name == 1 && (rest[0] == '.' || rest[0] == ':') && rest[1] >= '0' && rest[1] <= '9')
      return lines;  // 1.5 or 1:30
    names[index] = rest.substr(name);
  }
  if (names.empty() || names.size() != lines.size()) return lines;
  const size_t first = names.begin()->first;
  if (first > 1 || names.rbegin()->first != first + lines.size() - 1) return lines;
  for (auto& [index, name] : names) lines[index - first] = std::move(name);
  return lines;
}

}  // namespace

std::vector<std::string> decode_labels(std::string_view file, size_t class_count) {
  if (file.find('\0') != file.npos) throw Error("it is not UTF-8 text; if it is UTF-16, save it as UTF-8");
  if (file.starts_with("\xEF\xBB\xBF")) file.remove_prefix(3);
  std::vector<std::string> lines = label_lines(file);
  if (lines.size() != class_count) {
    const char* hint = lines.size() + 1 == class_count   ? "; the model may have a background class first"
                       : lines.size() == class_count + 1 ? "; the file may start with a heading or a background class"
                                                         : "";
    throw Error(format("it has %zu labels, but the model has %zu classes%s", lines.size(), class_count, hint));
  }
  return without_indices(std::move(lines));
}

}  // namespace weft::cli
