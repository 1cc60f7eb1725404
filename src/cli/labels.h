// Reads a file of class labels.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weft::cli {

// One label a line, and exactly `class_count` of them. If the lines start with the numbers from 0 or from 1, in any
// order, those say which class each is, unless they count something, as in "5 stars".
std::vector<std::string> decode_labels(std::string_view file, size_t class_count);

}  // namespace weft::cli
