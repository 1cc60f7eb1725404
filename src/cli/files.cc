#include "cli/files.h"

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>

#include "base/system/file.h"
#include "base/system/system.h"
#include "cli/text.h"

namespace weft::cli {
namespace {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

[[noreturn]] void fail_with_errno(const char* verb, const std::string& path) {
  throw Error(format("cannot %s %s: %s", verb, path.c_str(), std::strerror(errno)));
}

bool write_new_file(const std::string& path, const std::string& contents) {
  std::FILE* file = std::fopen(path.c_str(), "wbx");
  if (!file) return false;
  const bool complete = std::fwrite(contents.data(), 1, contents.size(), file) == contents.size();
  return std::fclose(file) == 0 && complete;
}

}  // namespace

std::string read_file(const std::string& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(os::path_of(path), ignored)) {
    throw Error("cannot read " + path + ": it is a directory");
  }
  const std::unique_ptr<std::FILE, CloseFile> file(std::fopen(path.c_str(), "rb"));
  if (!file) fail_with_errno("read", path);
  std::string contents;
  char block[1 << 16];
  while (const size_t count = std::fread(block, 1, sizeof block, file.get())) contents.append(block, count);
  if (std::ferror(file.get())) fail_with_errno("read", path);
  return contents;
}

void write_files(const std::string& folder, const std::vector<NamedFile>& files) {
  std::error_code failure;
  std::filesystem::create_directories(os::path_of(folder), failure);
  if (failure) throw Error(format("cannot create the folder %s: %s", folder.c_str(), failure.message().c_str()));
  const auto final_path = [&](const NamedFile& file) { return folder + "/" + file.name; };
  const auto draft_path = [&](const NamedFile& file) {
    return final_path(file) + "." + std::to_string(os::process_id()) + ".partial";
  };
  try {
    for (const NamedFile& file : files) {
      const std::string path = final_path(file);
      if (std::filesystem::is_directory(os::path_of(path), failure)) {
        throw Error("cannot write " + path + ": it is a folder");
      }
      if (!write_new_file(draft_path(file), file.contents)) fail_with_errno("write", path);
    }
    for (const NamedFile& file : files) {
      const std::string path = final_path(file);
      if (!os::replace_file(draft_path(file), path)) throw Error("cannot write " + path + ": " + os::last_file_error());
    }
  } catch (...) {
    for (const NamedFile& file : files) std::remove(draft_path(file).c_str());
    throw;
  }
}

}  // namespace weft::cli
