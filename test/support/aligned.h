// Aligned blocks from the C library, which Windows frees by a function of their own.
#pragma once

#include <algorithm>
#include <cstdlib>

#ifdef _WIN32
#include <malloc.h>
#endif

namespace weft::test {

// Null on failure.
inline void* allocate_aligned(size_t alignment, size_t bytes) {
#ifdef _WIN32
  return _aligned_malloc(std::max<size_t>(bytes, 1), alignment);
#else
  void* block = nullptr;
  return posix_memalign(&block, std::max(alignment, sizeof block), bytes) == 0 ? block : nullptr;
#endif
}

inline void free_aligned(void* block) {
#ifdef _WIN32
  _aligned_free(block);
#else
  std::free(block);
#endif
}

}  // namespace weft::test
