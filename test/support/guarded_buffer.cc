#include "support/guarded_buffer.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <new>

namespace weft::test {

GuardedBuffer::GuardedBuffer(size_t bytes, Guard guard) : size_(bytes) {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const size_t usable = (bytes + page - 1) / page * page, total = usable + 2 * page;
  void* mapping = mmap(nullptr, total, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  mapping_.reset(mapping, [total](void* start) { munmap(start, total); });
  uint8_t* first = static_cast<uint8_t*>(mapping) + page;
  if (usable != 0 && mprotect(first, usable, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
  data_ = guard == Guard::kBefore ? first : first + usable - bytes;
  std::fill_n(data_, bytes, 0xFF);
}

GuardedBuffer::GuardedBuffer(const std::vector<uint8_t>& contents, Guard guard)
    : GuardedBuffer(contents.size(), guard) {
  std::copy(contents.begin(), contents.end(), data_);
}

}  // namespace weft::test
