// Runs the program's commands within the test, on files that it makes.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <vector>

#include "cli/array.h"
#include "support/scratch_folder.h"

namespace weft::cli {

using test::ScratchFolder;

// A file of images/. Each is 32 by 16 when upright, in four quarters: red and green above, blue and white below.
std::string image_path(const std::string& name);

using Values = std::vector<double>;

Array array_of(Element element, const weft_shape& shape, const std::vector<double>& values);
std::vector<double> values_of(const Array& array);

testing::AssertionResult has(const std::string& text, const std::string& words);
// The action throws an Error with these words in it.
testing::AssertionResult refuses(const std::function<void()>& action, const std::string& words);

constexpr Element kFloat32{Element::kFloat, 4}, kFloat64{Element::kFloat, 8}, kInt64{Element::kSigned, 8};
constexpr Element kInt8{Element::kSigned, 1}, kUint8{Element::kUnsigned, 1};

}  // namespace weft::cli
