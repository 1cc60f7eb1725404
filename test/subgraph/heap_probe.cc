#include "subgraph/heap_probe.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <new>

namespace weft::test::heap {
namespace {

std::atomic<size_t> made{0}, alive{0}, doomed{SIZE_MAX};

// Relaxed, so that it hides no race from ThreadSanitizer.
void* take(size_t bytes, std::align_val_t alignment = std::align_val_t{alignof(std::max_align_t)}) noexcept {
  void* block = nullptr;
  if (made.fetch_add(1, std::memory_order_relaxed) == doomed.load(std::memory_order_relaxed)) return nullptr;
  if (posix_memalign(&block, std::max(static_cast<size_t>(alignment), sizeof(void*)), bytes) != 0) return nullptr;
  alive.fetch_add(1, std::memory_order_relaxed);
  return block;
}

void* or_throw(void* block) { return block ? block : throw std::bad_alloc(); }

[[gnu::noinline]] void give_back(void* block) {
  if (block) alive.fetch_sub(1, std::memory_order_relaxed);
  std::free(block);
}

}  // namespace

size_t allocations_made() { return made; }
size_t blocks_alive() { return alive; }
void fail_after(size_t count) { doomed = made + count; }
bool stop_failing() { return doomed.exchange(SIZE_MAX) < made; }

}  // namespace weft::test::heap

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
