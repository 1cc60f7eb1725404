#include "cli/harness.h"

#include <algorithm>
#include <filesystem>

#include "cli/files.h"
#include "cli/text.h"

namespace weft::cli {

ScratchFolder::ScratchFolder() : folder_(testing::TempDir() + "weft-XXXXXX") {
  if (!mkdtemp(folder_.data())) throw std::runtime_error("cannot create " + folder_);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

std::string ScratchFolder::write(const std::string& name, const std::string& contents) const {
  write_files(folder_, {{name, contents}});
  return path(name);
}

std::vector<std::string> ScratchFolder::list(const std::string& subfolder) const {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(path(subfolder)))
    names.push_back(entry.path().filename());
  std::sort(names.begin(), names.end());
  return names;
}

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
