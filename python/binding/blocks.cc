#include "binding/blocks.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>

#include "weft.h"

namespace weft::python {
namespace {

// Smaller blocks come from the heap, which reuses them by itself.
constexpr size_t kLargeBytes = size_t{4} << 20, kHugePageBytes = size_t{2} << 20;
constexpr size_t kMostSpareBlocks = 256;

}  // namespace

void BlockRelease::operator()(void* data) const noexcept {
  const std::shared_ptr<SpareBlocks> spares = home.lock();
  if (!spares) return std::free(data);
  spares->keep(Block(data, {.bytes = bytes}));
}

Block allocate_block(size_t bytes) {
  const size_t alignment = bytes >= kLargeBytes ? kHugePageBytes : WEFT_ALIGNMENT;
  const size_t padded = (bytes / alignment + 1) * alignment;  // Never 0.
  Block block(std::aligned_alloc(alignment, padded), {.bytes = bytes});
  if (block && bytes >= kLargeBytes) madvise(block.get(), padded, MADV_HUGEPAGE);
  return block;
}

void SpareBlocks::begin_run() {
  const std::lock_guard lock(mutex_);
  if (given_bytes_ == 0) {
    blocks_.clear();
    kept_bytes_ = 0;
  }
  given_bytes_ = 0;
  blocks_.reserve(kMostSpareBlocks);
}

Block SpareBlocks::take(size_t bytes) noexcept {
  if (bytes < kLargeBytes) return allocate_block(bytes);
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find(blocks_, bytes, [](const Block& block) { return block.get_deleter().bytes; });
  Block block;
  if (found != blocks_.end()) {
    block = std::move(*found);
    blocks_.erase(found);
    kept_bytes_ -= bytes;
  } else {
    // The shapes have probably changed, so the others will not fit either.
    blocks_.clear();
    kept_bytes_ = 0;
    block = allocate_block(bytes);
  }
  block.get_deleter().home = weak_from_this();
  given_bytes_ += bytes;
  return block;
}

void SpareBlocks::keep(Block block) noexcept {
  const std::lock_guard lock(mutex_);
  const size_t bytes = block.get_deleter().bytes;
  if (kept_bytes_ + bytes > given_bytes_ || blocks_.size() == blocks_.capacity()) return;
  kept_bytes_ += bytes;
  blocks_.push_back(std::move(block));
}

}  // namespace weft::python
