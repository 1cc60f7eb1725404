// Text and tables, as the program prints them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "client/error.h"

namespace weft::cli {

using client::about, client::check, client::Error, client::format, client::shape_text;

bool is_utf8(std::string_view text);

// One line that is safe on a terminal: control characters and bytes that are not UTF-8 become \xNN.
std::string printable(std::string_view text);

// Rows in aligned columns. `alignment` has 'l' or 'r' for each column. Cells are made printable.
std::string table(std::string_view alignment, std::vector<std::vector<std::string>> rows);

}  // namespace weft::cli
