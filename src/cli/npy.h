// NumPy's .npy files, which the program takes as inputs and writes as outputs.
#pragma once

#include <string>
#include <string_view>

#include "cli/array.h"

namespace weft::cli {

bool is_npy(std::string_view file);

// Reads NumPy's format, versions 1 to 3, in either byte order and either axis order.
Array decode_npy(std::string_view file);

// NumPy has no bfloat16, so that is written as float32.
std::string encode_npy(const Array& array);

}  // namespace weft::cli
