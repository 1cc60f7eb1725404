#include "base/memory.h"

#include <algorithm>
#include <new>

#include "base/arithmetic.h"
#include "base/sanitizer.h"
#include "base/system/system.h"

namespace weft {
namespace {

constexpr std::align_val_t kAligned{kAlignment};

// AddressSanitizer watches only the heap.
bool is_mapped(size_t bytes) { return bytes >= os::kHugePage && !kAddressSanitizer; }

void* allocate_block(void* /*context*/, size_t bytes) {
  return is_mapped(bytes) ? os::allocate_pages(bytes) : operator new(bytes, kAligned, std::nothrow);
}

void free_block(void* /*context*/, void* block, size_t bytes) {
  if (is_mapped(bytes)) {
    os::free_pages(block, bytes);
  } else {
    operator delete(block, kAligned);
  }
}

}  // namespace

Buffer Buffer::borrowed(const std::shared_ptr<void>& owner, const std::byte* data, size_t size) {
  Buffer buffer;
  buffer.block_ = {owner, const_cast<std::byte*>(data)};
  buffer.size_ = size;
  return buffer;
}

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

Buffer SlabAllocator::allocate(const Allocator& source, size_t bytes) {
  constexpr size_t kSlabBytes = 4 * os::kHugePage, kBytesBeforeSlabs = 8 * os::kHugePage;
  if (source.is_the_hosts() || is_mapped(bytes) || !is_mapped(kSlabBytes)) return source.allocate(bytes);
  const std::lock_guard lock(mutex_);
  if (small_bytes_ < kBytesBeforeSlabs) {
    small_bytes_ += bytes;
    return source.allocate(bytes);
  }
  if (!slab_.data() || used_ + bytes > kSlabBytes) {
    slab_ = source.allocate(kSlabBytes);
    used_ = 0;
  }
  // An owner of its own lets the part tell whether it is shared.
  Buffer part = Buffer::borrowed(std::make_shared<Buffer>(slab_), slab_.data() + used_, bytes);
  used_ += round_up(bytes, kAlignment);
  return part;
}

Allocator Allocator::counting() const {
  Allocator copy = *this;
  copy.held_ = std::make_shared<std::atomic<size_t>>(0);
  return copy;
}

}  // namespace weft
