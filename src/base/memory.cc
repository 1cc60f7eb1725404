#include "base/memory.h"

#include <algorithm>
#include <new>

namespace weft {
namespace {

constexpr std::align_val_t kAligned{kAlignment};

void* allocate_block(void* /*context*/, size_t bytes) { return operator new(bytes, kAligned, std::nothrow); }
void free_block(void* /*context*/, void* block, size_t /*bytes*/) { operator delete(block, kAligned); }

}  // namespace

Buffer Allocator::allocate(size_t bytes) const {
  const weft_allocator source = host_.allocate ? host_ : weft_allocator{allocate_block, free_block};
  const size_t asked = std::max<size_t>(bytes, 1);
  void* block = source.allocate(source.context, asked);
  if (!block) throw std::bad_alloc();
  if (held_) *held_ += asked;
  Buffer buffer;
  buffer.block_.reset(static_cast<std::byte*>(block), [source, asked, held = held_](std::byte* data) {
    source.deallocate(source.context, data, asked);
    if (held) *held -= asked;
  });
  // A host's block that breaks its promise would fault in the kernels.
  if (reinterpret_cast<uintptr_t>(block) % kAlignment != 0) throw std::bad_alloc();
  buffer.size_ = bytes;
  return buffer;
}

Allocator Allocator::counting() const {
  Allocator copy = *this;
  copy.held_ = std::make_shared<std::atomic<size_t>>(0);
  return copy;
}

}  // namespace weft
