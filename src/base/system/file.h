// Files as the operating system has them. Paths are in UTF-8 on Windows, and any bytes elsewhere.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <utility>

namespace weft::os {

// On Windows, bytes that are not UTF-8 become U+FFFD.
std::filesystem::path path_of(std::string_view text);
std::string text_of(const std::filesystem::path& path);

struct FileStatus {
  bool is_regular;
  uint64_t bytes;
  uint64_t device, number;  // Together they tell one file from another.
  // Since 1970: of the last write, which a program can set, and of any change.
  std::chrono::nanoseconds modified, changed;
};

// An open file, or one that failed to open, on which every call fails too. No child process inherits it.
class File {
 public:
  // The last two are for a folder that others may write to, and refuse a link. None waits for a pipe.
  enum Access { kRead, kReadNoLink, kCreateNoLink };

  File(const std::string& path, Access access);
  File(File&& other) noexcept : handle_(std::exchange(other.handle_, kClosed)) {}
  ~File();

  bool is_open() const { return handle_ != kClosed; }
  File duplicate() const;
  std::optional<FileStatus> status() const;

  // These succeed only for all of the bytes. Writes follow one another from the start.
  bool read(uint64_t offset, void* data, size_t bytes) const;
  bool write(const void* data, size_t bytes) const;
  bool truncate() const;
  // Fails at once if another open File has the lock. Closing gives it up.
  bool try_lock() const;

  // The first `bytes`, which are more than 0, to read. The mapping may outlast the File. Null on failure.
  std::shared_ptr<const void> map(size_t bytes) const;

 private:
  static constexpr intptr_t kClosed = -1;
  explicit File(intptr_t handle) : handle_(handle) {}

  intptr_t handle_;
};

// Gives a file the name of another, whose readers keep what they have mapped.
bool replace_file(const std::string& from, const std::string& to);

// Why this thread's latest call on a file failed.
std::string last_file_error();

}  // namespace weft::os
