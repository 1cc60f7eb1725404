#include "cli/harness.h"

#include "cli/text.h"

namespace weft::cli {

std::string image_path(const std::string& name) { return WEFT_TEST_IMAGES "/" + name; }

Array array_of(Element element, const weft_shape& shape, const std::vector<double>& values) {
  Array array = Array::zeros(element, shape);
  for (size_t i = 0; i < array.size(); ++i) array.set(i, values.at(i));
  return array;
}

std::vector<double> values_of(const Array& array) {
  std::vector<double> values(array.size());
  for (size_t i = 0; i < values.size(); ++i) values[i] = array.get(i);
  return values;
}

testing::AssertionResult has(const std::string& text, const std::string& words) {
  if (text.find(words) != text.npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "no \"" << words << "\" in: " << text;
}

testing::AssertionResult refuses(const std::function<void()>& action, const std::string& words) {
  try {
    action();
  } catch (const Error& error) {
    return has(error.what(), words);
  }
  return testing::AssertionFailure() << "it was accepted";
}

}  // namespace weft::cli
