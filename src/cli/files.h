// The program's reading and writing of whole files.
#pragma once

#include <string>
#include <vector>

namespace weft::cli {

// All of a file or a pipe.
std::string read_file(const std::string& path);

struct NamedFile {
  std::string name, contents;
};

// Creates the folder if need be. The files get their names only when all of them have been written in full.
void write_files(const std::string& folder, const std::vector<NamedFile>& files);

}  // namespace weft::cli
