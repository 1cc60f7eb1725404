#include "support/scratch_folder.h"

#include <algorithm>
#include <fstream>
#include <random>

#include "base/system/file.h"

namespace weft::test {

ScratchFolder::ScratchFolder() {
  const std::string stem = os::text_of(std::filesystem::temp_directory_path() / "weft-") + "é-ж-织-";
  do {
    folder_ = stem + std::to_string(std::random_device()());
  } while (!std::filesystem::create_directory(os::path_of(folder_)));
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(os::path_of(folder_), ignored);
}

std::string ScratchFolder::write(const std::string& name, const std::string& contents) const {
  std::ofstream(os::path_of(path(name)), std::ios::binary) << contents;
  return path(name);
}

std::vector<std::string> ScratchFolder::list(const std::string& subfolder) const {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(os::path_of(path(subfolder)))) {
    names.push_back(os::text_of(entry.path().filename()));
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace weft::test
