#include "base/memory.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <utility>

namespace weft {
namespace {

TEST(Allocator, GivesAlignedBlocksOfAnySizeAndCountsThem) {
  const Allocator allocator = Allocator().counting();
  for (const size_t bytes : {1, 4097, (2 << 20) - 1, 2 << 20, (5 << 20) + 1}) {
    Buffer buffer = allocator.allocate(bytes);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(buffer.data()) % kAlignment, 0U);
    std::fill_n(buffer.as<char>(), buffer.size(), 1);
    const Buffer copy = std::exchange(buffer, {});
    EXPECT_EQ(allocator.held_bytes(), bytes);
  }
  EXPECT_EQ(allocator.held_bytes(), 0U);
  EXPECT_NE(allocator.allocate(0).data(), nullptr);
}

TEST(Allocator, ReturnsAHostsMisalignedBlockAndFails) {
  alignas(kAlignment) static char arena[2 * kAlignment];
  void* returned = nullptr;
  const Allocator allocator({[](void*, size_t) -> void* { return arena + 8; },
                             [](void* slot, void* block, size_t) { *static_cast<void**>(slot) = block; }, &returned});
  EXPECT_THROW(allocator.allocate(8), std::bad_alloc);
  EXPECT_EQ(returned, arena + 8);
}

}  // namespace
}  // namespace weft
