// What Linux, Android, Apple's systems and Emscripten share.
#ifndef _WIN32
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>

#include "base/system/file.h"
#include "base/system/system.h"

namespace weft::os {
namespace {

size_t page_bytes() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }

size_t whole_pages(size_t bytes) { return (bytes + page_bytes() - 1) / page_bytes() * page_bytes(); }

int descriptor_of(intptr_t handle) { return static_cast<int>(handle); }

int open_descriptor(const std::string& path, File::Access access) {
  constexpr mode_t kAsUmaskAllows = 0666;
  const int direction = access == File::kCreateNoLink ? O_WRONLY | O_CREAT : O_RDONLY;
  const int links = access == File::kRead ? 0 : O_NOFOLLOW;
  return open(path.c_str(), direction | links | O_CLOEXEC | O_NONBLOCK, kAsUmaskAllows);
}

// `move_some(done)` moves the next bytes, as read() and write() do.
template <class Move>
bool move_whole(size_t bytes, Move move_some) {
  for (size_t done = 0; done < bytes;) {
    const ssize_t moved = move_some(done);
    if (moved < 0 && errno == EINTR) continue;
    if (moved <= 0) return false;
    done += static_cast<size_t>(moved);
  }
  return true;
}

}  // namespace

int64_t process_id() { return getpid(); }

void prepare_program() { std::signal(SIGXFSZ, SIG_IGN); }

#ifndef __EMSCRIPTEN__
// Huge pages spare a large block most of its page faults and TLB misses.
void* allocate_pages(size_t bytes) {
  if (bytes > SIZE_MAX / 2) return nullptr;
  const size_t length = whole_pages(bytes);
  void* mapping = mmap(nullptr, length + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  const size_t lead = -reinterpret_cast<uintptr_t>(mapping) % kHugePage;
  std::byte* block = static_cast<std::byte*>(mapping) + lead;
  if (lead != 0) munmap(mapping, lead);
  munmap(block + length, kHugePage - lead);
#ifdef MADV_HUGEPAGE
  madvise(block, length, MADV_HUGEPAGE);
#endif
  return block;
}

void free_pages(void* block, size_t bytes) { munmap(block, bytes); }
#endif

void drop_mapped_pages(const void* data, size_t bytes) {
  const auto start = reinterpret_cast<uintptr_t>(data);
  const uintptr_t first = whole_pages(start), end = (start + bytes) / page_bytes() * page_bytes();
  if (first < end) madvise(reinterpret_cast<void*>(first), end - first, MADV_DONTNEED);
}

std::filesystem::path path_of(std::string_view text) { return text; }

std::string text_of(const std::filesystem::path& path) { return path.native(); }

File::File(const std::string& path, Access access) : handle_(open_descriptor(path, access)) {}

File::~File() {
  if (is_open()) close(descriptor_of(handle_));
}

File File::duplicate() const { return File(fcntl(descriptor_of(handle_), F_DUPFD_CLOEXEC, 0)); }

std::optional<FileStatus> File::status() const {
  struct stat status {};
  if (!is_open() || fstat(descriptor_of(handle_), &status) != 0) return std::nullopt;
#ifdef __APPLE__
  const timespec &modified = status.st_mtimespec, &changed = status.st_ctimespec;
#else
  const timespec &modified = status.st_mtim, &changed = status.st_ctim;
#endif
  const auto since_epoch = [](const timespec& time) {
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
  };
  return FileStatus{.is_regular = S_ISREG(status.st_mode),
                    .bytes = static_cast<uint64_t>(status.st_size),
                    .device = static_cast<uint64_t>(status.st_dev),
                    .number = status.st_ino,
                    .modified = since_epoch(modified),
                    .changed = since_epoch(changed)};
}

bool File::read(uint64_t offset, void* data, size_t bytes) const {
  return move_whole(bytes, [&](size_t done) {
    return pread(descriptor_of(handle_), static_cast<char*>(data) + done, bytes - done,
                 static_cast<off_t>(offset + done));
  });
}

bool File::write(const void* data, size_t bytes) const {
  return move_whole(bytes, [&](size_t done) {
    return ::write(descriptor_of(handle_), static_cast<const char*>(data) + done, bytes - done);
  });
}

bool File::truncate() const { return ftruncate(descriptor_of(handle_), 0) == 0; }

bool File::try_lock() const { return flock(descriptor_of(handle_), LOCK_EX | LOCK_NB) == 0; }

std::shared_ptr<const void> File::map(size_t bytes) const {
  void* start = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, descriptor_of(handle_), 0);
  if (start == MAP_FAILED) return nullptr;
  return {start, [bytes](void* mapping) { munmap(mapping, bytes); }};
}

bool replace_file(const std::string& from, const std::string& to) { return std::rename(from.c_str(), to.c_str()) == 0; }

std::string last_file_error() { return std::generic_category().message(errno); }

}  // namespace weft::os
#endif
