// Messages, tables and errors, as the program prints them.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "weft.h"

namespace weft::cli {

[[gnu::format(printf, 1, 2)]] std::string format(const char* pattern, ...);

// Such as "[1, 224, 224, 3]". An open dimension is a question mark.
std::string shape_text(const weft_shape& shape, uint32_t open_axes = 0);

bool is_utf8(std::string_view text);

// One line that is safe on a terminal: control characters and bytes that are not UTF-8 become \xNN.
std::string printable(std::string_view text);

// Rows in aligned columns. `alignment` has 'l' or 'r' for each column. Cells are made printable.
std::string table(std::string_view alignment, std::vector<std::vector<std::string>> rows);

// A failure that the user can mend. Its message is one sentence.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Throws the library's message if the call failed.
void check(weft_status status);

// Returns `action()`, and names `subject` in any Error that it throws.
template <class Action>
auto about(const std::string& subject, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    throw Error(subject + ": " + error.what());
  }
}

}  // namespace weft::cli
