#include "subgraph/heap_probe.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <new>

#include "support/aligned.h"

namespace weft::test::heap {
namespace {

std::atomic<size_t> made{0}, total_bytes{0}, alive{0}, doomed{SIZE_MAX};

#ifndef WEFT_THREAD_SANITIZER
void* take(size_t bytes, std::align_val_t alignment = std::align_val_t{alignof(std::max_align_t)}) noexcept {
  if (made++ == doomed) return nullptr;
  void* block = allocate_aligned(static_cast<size_t>(alignment), bytes);
  if (!block) return nullptr;
  ++alive;
  total_bytes += bytes;
  return block;
}

void* or_throw(void* block) { return block ? block : throw std::bad_alloc(); }

[[gnu::noinline]] void give_back(void* block) {
  if (block) --alive;
  free_aligned(block);
}
#endif

}  // namespace

size_t allocations_made() { return made; }
size_t bytes_ever_allocated() { return total_bytes; }
size_t blocks_alive() { return alive; }
void fail_after(size_t count) { doomed = made + count; }
bool stop_failing() { return doomed.exchange(SIZE_MAX) < made; }

}  // namespace weft::test::heap

#ifndef WEFT_THREAD_SANITIZER
namespace probe = weft::test::heap;

void* operator new(size_t bytes) { return probe::or_throw(probe::take(bytes)); }
void* operator new(size_t bytes, std::align_val_t alignment) { return probe::or_throw(probe::take(bytes, alignment)); }
void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept { return probe::take(bytes); }
void* operator new(size_t bytes, std::align_val_t alignment, const std::nothrow_t& /*tag*/) noexcept {
  return probe::take(bytes, alignment);
}
void operator delete(void* block) noexcept { probe::give_back(block); }
void operator delete(void* block, size_t /*bytes*/) noexcept { probe::give_back(block); }
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept { probe::give_back(block); }
void operator delete(void* block, size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
  probe::give_back(block);
}
#endif
