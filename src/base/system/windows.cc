// Windows.
#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <windows.h>

#include <algorithm>
#include <bit>
#include <system_error>

#include "base/system/file.h"
#include "base/system/system.h"

namespace weft::os {
namespace {

// The most that one call reads or writes.
constexpr size_t kMostBytesAtOnce = size_t{1} << 30;

HANDLE handle_of(intptr_t handle) { return reinterpret_cast<HANDLE>(handle); }

std::wstring wide_text(std::string_view text) {
  std::wstring wide(text.size(), L'\0');
  const int size = static_cast<int>(text.size());
  wide.resize(MultiByteToWideChar(CP_UTF8, 0, text.data(), size, wide.data(), size));
  return wide;
}

// Others may still rename or delete the file, as they may elsewhere.
HANDLE open_handle(const std::string& path, File::Access access) {
  const bool creates = access == File::kCreateNoLink;
  const DWORD links = access == File::kRead ? 0 : FILE_FLAG_OPEN_REPARSE_POINT;
  constexpr DWORD kOpensFoldersToo = FILE_FLAG_BACKUP_SEMANTICS;
  return CreateFileW(wide_text(path).c_str(), creates ? GENERIC_READ | GENERIC_WRITE : GENERIC_READ,
                     FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
                     creates ? OPEN_ALWAYS : OPEN_EXISTING, links | kOpensFoldersToo, nullptr);
}

OVERLAPPED position_at(uint64_t offset) {
  OVERLAPPED position{};
  position.Offset = static_cast<DWORD>(offset);
  position.OffsetHigh = static_cast<DWORD>(offset >> 32);
  return position;
}

// Windows counts tenths of microseconds since 1601.
std::chrono::nanoseconds since_1970(LARGE_INTEGER time) {
  constexpr int64_t kTicksBefore1970 = 116444736000000000;
  return std::chrono::nanoseconds(std::clamp<int64_t>(time.QuadPart - kTicksBefore1970, 0, INT64_MAX / 100) * 100);
}

}  // namespace

int64_t process_id() { return GetCurrentProcessId(); }

// The mask is 0 for a process that spans several groups of 64.
size_t usable_processors() {
  DWORD_PTR own = 0, all = 0;
  if (GetProcessAffinityMask(GetCurrentProcess(), &own, &all) && own != 0) return std::popcount(own);
  return GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

std::string boot_identity() { return {}; }

void prepare_program() { SetConsoleOutputCP(CP_UTF8); }

void* allocate_pages(size_t bytes) { return VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE); }

void free_pages(void* block, size_t /*bytes*/) { VirtualFree(block, 0, MEM_RELEASE); }

// Unlocking pages that are not locked takes them out of the working set.
void drop_mapped_pages(const void* data, size_t bytes) { VirtualUnlock(const_cast<void*>(data), bytes); }

VectorFeatures vector_features() {
  constexpr DWORD kArmDotProduct = 43;  // Older headers do not name it.
  // Every processor with the dot product that Windows runs on has fp16 too.
  const bool has_dot = IsProcessorFeaturePresent(kArmDotProduct);
  return {.fp16 = has_dot, .dot = has_dot};
}

// Windows grants the state at its first use.
bool request_tile_state() { return true; }

std::filesystem::path path_of(std::string_view text) { return wide_text(text); }

std::string text_of(const std::filesystem::path& path) {
  constexpr size_t kMostBytesPerUnit = 3;
  const std::wstring& wide = path.native();
  std::string text(kMostBytesPerUnit * wide.size(), '\0');
  text.resize(WideCharToMultiByte(CP_UTF8, 0, wide.data(), static_cast<int>(wide.size()), text.data(),
                                  static_cast<int>(text.size()), nullptr, nullptr));
  return text;
}

File::File(const std::string& path, Access access) : handle_(reinterpret_cast<intptr_t>(open_handle(path, access))) {
  BY_HANDLE_FILE_INFORMATION information{};
  if (access == kRead || !is_open() || !GetFileInformationByHandle(handle_of(handle_), &information)) return;
  if (information.dwFileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) {
    CloseHandle(handle_of(std::exchange(handle_, kClosed)));
  }
}

File::~File() {
  if (is_open()) CloseHandle(handle_of(handle_));
}

File File::duplicate() const {
  HANDLE copy = nullptr, process = GetCurrentProcess();
  const bool done =
      is_open() && DuplicateHandle(process, handle_of(handle_), process, &copy, 0, FALSE, DUPLICATE_SAME_ACCESS);
  return File(done ? reinterpret_cast<intptr_t>(copy) : kClosed);
}

std::optional<FileStatus> File::status() const {
  if (!is_open()) return std::nullopt;
  if (GetFileType(handle_of(handle_)) != FILE_TYPE_DISK) return FileStatus{.is_regular = false};
  BY_HANDLE_FILE_INFORMATION information{};
  FILE_BASIC_INFO times{};
  if (!GetFileInformationByHandle(handle_of(handle_), &information)) return std::nullopt;
  if (!GetFileInformationByHandleEx(handle_of(handle_), FileBasicInfo, &times, sizeof times)) return std::nullopt;
  return FileStatus{.is_regular = !(information.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY),
                    .bytes = uint64_t{information.nFileSizeHigh} << 32 | information.nFileSizeLow,
                    .device = information.dwVolumeSerialNumber,
                    .number = uint64_t{information.nFileIndexHigh} << 32 | information.nFileIndexLow,
                    .modified = since_1970(times.LastWriteTime),
                    .changed = since_1970(times.ChangeTime)};
}

bool File::read(uint64_t offset, void* data, size_t bytes) const {
  for (size_t done = 0; done < bytes;) {
    OVERLAPPED position = position_at(offset + done);
    DWORD count = static_cast<DWORD>(std::min(bytes - done, kMostBytesAtOnce));
    if (!ReadFile(handle_of(handle_), static_cast<char*>(data) + done, count, &count, &position) || count == 0) {
      return false;
    }
    done += count;
  }
  return true;
}

bool File::write(const void* data, size_t bytes) const {
  for (size_t done = 0; done < bytes;) {
    DWORD count = static_cast<DWORD>(std::min(bytes - done, kMostBytesAtOnce));
    if (!WriteFile(handle_of(handle_), static_cast<const char*>(data) + done, count, &count, nullptr) || count == 0) {
      return false;
    }
    done += count;
  }
  return true;
}

bool File::truncate() const {
  return SetFilePointerEx(handle_of(handle_), {}, nullptr, FILE_BEGIN) && SetEndOfFile(handle_of(handle_));
}

// A lock here also bars reading, so it is on a byte far past the end.
bool File::try_lock() const {
  OVERLAPPED position = position_at(uint64_t{1} << 62);
  return LockFileEx(handle_of(handle_), LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, &position);
}

std::shared_ptr<const void> File::map(size_t bytes) const {
  // For a closed file, Windows would map its paging file.
  HANDLE section = is_open() ? CreateFileMappingW(handle_of(handle_), nullptr, PAGE_READONLY, 0, 0, nullptr) : nullptr;
  if (!section) return nullptr;
  void* start = MapViewOfFile(section, FILE_MAP_READ, 0, 0, bytes);
  CloseHandle(section);
  if (!start) return nullptr;
  return {start, [](void* view) { UnmapViewOfFile(view); }};
}

// A mapped file cannot be replaced or deleted, but it can step aside. The next replacement then takes that name over.
bool replace_file(const std::string& from, const std::string& to) {
  const std::wstring source = wide_text(from), target = wide_text(to), aside = target + L".replaced";
  const auto move = [](const std::wstring& a, const std::wstring& b) {
    return MoveFileExW(a.c_str(), b.c_str(), MOVEFILE_REPLACE_EXISTING) != 0;
  };
  if (move(source, target)) return true;
  if (!move(target, aside)) return false;
  const bool is_replaced = move(source, target);
  if (is_replaced) {
    DeleteFileW(aside.c_str());
  } else {
    move(aside, target);
  }
  return is_replaced;
}

// In the C library's words, which are the same in every language.
std::string last_file_error() {
  return std::system_category().default_error_condition(static_cast<int>(GetLastError())).message();
}

}  // namespace weft::os
#endif
