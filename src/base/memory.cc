#include "base/memory.h"

#include <new>

namespace weft {

Buffer Allocator::allocate(size_t bytes) const {
  constexpr std::align_val_t kAligned{kAlignment};
  void* block = operator new(bytes, kAligned, std::nothrow);
  if (!block) throw std::bad_alloc();
  Buffer buffer;
  buffer.block_.reset(static_cast<std::byte*>(block), [](std::byte* data) { operator delete(data, kAligned); });
  buffer.size_ = bytes;
  return buffer;
}

}  // namespace weft
