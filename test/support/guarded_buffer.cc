#include "support/guarded_buffer.h"

#ifdef _WIN32
#define NOMINMAX 1
#define NOGDI
#define WIN32_LEAN_AND_MEAN
#include <windows.h>
#else
#include <sys/mman.h>
#include <unistd.h>
#endif

#include <algorithm>
#include <new>

namespace weft::test {
namespace {

#ifdef _WIN32
size_t page_bytes() { return 4096; }

std::shared_ptr<void> reserve_pages(size_t bytes) {
  void* start = VirtualAlloc(nullptr, bytes, MEM_RESERVE, PAGE_NOACCESS);
  if (!start) throw std::bad_alloc();
  return {start, [](void* pages) { VirtualFree(pages, 0, MEM_RELEASE); }};
}

bool open_pages(void* first, size_t bytes) { return VirtualAlloc(first, bytes, MEM_COMMIT, PAGE_READWRITE); }
#else
size_t page_bytes() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }

std::shared_ptr<void> reserve_pages(size_t bytes) {
  void* start = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  return {start, [bytes](void* pages) { munmap(pages, bytes); }};
}

bool open_pages(void* first, size_t bytes) { return mprotect(first, bytes, PROT_READ | PROT_WRITE) == 0; }
#endif

}  // namespace

GuardedBuffer::GuardedBuffer(size_t bytes, Guard guard) : size_(bytes) {
  const size_t page = page_bytes(), usable = (bytes + page - 1) / page * page;
  mapping_ = reserve_pages(usable + 2 * page);
  uint8_t* first = static_cast<uint8_t*>(mapping_.get()) + page;
  if (usable != 0 && !open_pages(first, usable)) throw std::bad_alloc();
  data_ = guard == Guard::kBefore ? first : first + usable - bytes;
  std::fill_n(data_, bytes, 0xFF);
}

GuardedBuffer::GuardedBuffer(const std::vector<uint8_t>& contents, Guard guard)
    : GuardedBuffer(contents.size(), guard) {
  std::copy(contents.begin(), contents.end(), data_);
}

}  // namespace weft::test
