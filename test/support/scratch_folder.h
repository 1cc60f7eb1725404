// A folder that lasts as long as one test.
#pragma once

#include <string>
#include <vector>

namespace weft::test {

// A new folder that is removed with this object. Its name is in several scripts, which no one code page holds.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  // Paths are in UTF-8.
  std::string path(const std::string& name) const { return folder_ + "/" + name; }
  // Returns the file's path.
  std::string write(const std::string& name, const std::string& contents) const;
  // Sorted.
  std::vector<std::string> list(const std::string& subfolder) const;

 private:
  std::string folder_;
};

}  // namespace weft::test
