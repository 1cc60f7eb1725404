#include "base/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <new>

#include "base/arithmetic.h"
#include "base/sanitizer.h"

namespace weft {
namespace {

constexpr std::align_val_t kAligned{kAlignment};

constexpr size_t kHugePage = size_t{2} << 20;

// Huge pages spare a large block most of its page faults and TLB misses. A mapping also goes back to the system as
// soon as it is freed. AddressSanitizer watches only the heap.
bool is_mapped(size_t bytes) { return bytes >= kHugePage && !kAddressSanitizer; }

void* map_on_huge_pages(size_t bytes) {
  if (bytes > SIZE_MAX / 2) return nullptr;
  const size_t length = round_up(bytes, static_cast<size_t>(getpagesize()));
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

void* allocate_block(void* /*context*/, size_t bytes) {
  return is_mapped(bytes) ? map_on_huge_pages(bytes) : operator new(bytes, kAligned, std::nothrow);
}

void free_block(void* /*context*/, void* block, size_t bytes) {
  if (is_mapped(bytes)) {
    munmap(block, bytes);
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

void drop_mapped_pages(const void* data, size_t bytes) {
  const auto page = static_cast<size_t>(getpagesize());
  const auto start = reinterpret_cast<uintptr_t>(data);
  const Range whole{round_up(start, page), round_down(start + bytes, page)};
  if (!whole.empty()) madvise(reinterpret_cast<void*>(whole.begin), whole.size(), MADV_DONTNEED);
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
  constexpr size_t kSlabBytes = 4 * kHugePage, kBytesBeforeSlabs = 8 * kHugePage;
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
