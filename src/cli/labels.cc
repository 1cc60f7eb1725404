#include "cli/labels.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <optional>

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

// Such as "3: cat" or "5 stars".
struct NumberedLine {
  size_t number;
  std::string name;      // What follows the number. The whole line if nothing does.
  bool bare;             // Nothing does.
  bool reads_as_phrase;  // One space alone parts the two.
};

std::optional<NumberedLine> split_number(const std::string& line) {
  size_t number = 0;
  const auto [end, failure] = std::from_chars(line.data(), line.data() + line.size(), number);
  if (failure != std::errc()) return {};
  const std::string_view rest = std::string_view(line).substr(end - line.data());
  const size_t name = rest.find_first_not_of(" \t:,;.)=");
  if (name == rest.npos) return NumberedLine{number, line, true, false};
  const bool number_goes_on = name == 1 && (rest[0] == '.' || rest[0] == ':') && rest[1] >= '0' && rest[1] <= '9';
  if (name == 0 || number_goes_on) return {};
  return NumberedLine{number, std::string(rest.substr(name)), false, name == 1 && rest[0] == ' '};
}

// Empty unless every line that is not blank starts with a number.
std::vector<NumberedLine> split_numbers(const std::vector<std::string>& lines) {
  std::vector<NumberedLine> numbered;
  for (const std::string& line : lines) {
    if (line.empty()) continue;
    std::optional<NumberedLine> split = split_number(line);
    if (!split) return {};
    numbered.push_back(std::move(*split));
  }
  return numbered;
}

// Whether most lines count the same thing, as "1 star" and "2 stars" do.
bool share_a_unit(const std::vector<NumberedLine>& lines) {
  std::map<std::string_view, size_t> counts;
  for (const NumberedLine& line : lines) {
    const std::string_view singular =
        std::string_view(line.name).substr(0, line.name.size() - line.name.ends_with('s'));
    if (2 * ++counts[singular] > lines.size()) return true;
  }
  return false;
}

// The names in the order of the lines' numbers. Empty if those belong to the labels, and are no class numbers.
std::vector<std::string> names_by_number(std::vector<NumberedLine> lines) {
  const size_t bare = std::ranges::count(lines, true, &NumberedLine::bare);
  if (2 * bare >= lines.size()) return {};
  const bool in_order = std::ranges::is_sorted(lines, {}, &NumberedLine::number);
  const bool phrases = std::ranges::all_of(lines, [](const auto& line) { return line.bare || line.reads_as_phrase; });
  std::ranges::sort(lines, {}, &NumberedLine::number);
  const size_t first = lines[0].number;
  std::vector<std::string> names;
  for (const NumberedLine& line : lines) {
    if (first > 1 || line.number != first + names.size()) return {};
    names.push_back(line.name);
  }
  if (!phrases) return names;
  if (share_a_unit(lines)) return {};
  if (first == 0) return names;
  // "1 day" and "1 cat" look alike. In order, both readings give each class the same line.
  if (in_order) return {};
  throw Error(
      format("the 1 in \"1 %s\" may be a class number or part of the label; to number the classes, write "
             "\"1: label\"",
             names[0].c_str()));
}

void check_encoding(const std::vector<std::string>& lines) {
  const auto wrong = std::ranges::find_if_not(lines, is_utf8);
  if (wrong == lines.end()) return;
  throw Error(format("line %td is not UTF-8 text; save the labels as UTF-8", wrong - lines.begin() + 1));
}

}  // namespace

std::vector<std::string> decode_labels(std::string_view file, size_t class_count) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (file.find('\0') != file.npos) throw Error("it is not UTF-8 text; if it is UTF-16, save it as UTF-8");
  if (file.starts_with(kByteOrderMark)) file.remove_prefix(kByteOrderMark.size());
  std::vector<std::string> lines = label_lines(file);
  check_encoding(lines);
  const std::vector<NumberedLine> numbered = split_numbers(lines);
  // A line with a number of its own cannot be shifted by a blank one.
  if (numbered.size() == class_count) std::erase(lines, "");
  if (std::vector<std::string> names = names_by_number(numbered); !names.empty()) lines = std::move(names);
  if (lines.size() != class_count) {
    const char* hint = lines.size() + 1 == class_count   ? "; the model may have a background class first"
                       : lines.size() == class_count + 1 ? "; the file may start with a heading or a background class"
                                                         : "";
    throw Error(format("it has %zu labels, but the model has %zu classes%s", lines.size(), class_count, hint));
  }
  return lines;
}

}  // namespace weft::cli
