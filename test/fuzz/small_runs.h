// What the fuzz targets for models share: limits that keep a run small, and the check that a failure has its sentence.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <span>
#include <vector>

#include "support/aligned.h"
#include "weft.h"

namespace weft::fuzz {

using Bytes = std::span<const uint8_t>;

constexpr size_t kMaxBlockBytes = 1 << 20, kMaxPorts = 100;
constexpr uint64_t kDeadlineNanoseconds = 20'000'000;

inline void* allocate_small(void* /*context*/, size_t bytes) {
  if (bytes > kMaxBlockBytes) return nullptr;
  return test::allocate_aligned(WEFT_ALIGNMENT, bytes);
}

constexpr weft_allocator kSmallBlocks{allocate_small, [](void*, void* block, size_t) { test::free_aligned(block); }};

inline bool succeeded(weft_status status) {
  if (status != WEFT_OK && !*weft_last_error()) std::abort();
  weft_set_last_error("");
  return status == WEFT_OK;
}

// Gives one axis a size from 0 to 7.
inline void change_shape(weft_shape& shape, uint8_t choice) {
  if (shape.rank != 0) shape.dims[choice / 8 % shape.rank] = (choice + 2) % 8;
}

}  // namespace weft::fuzz
