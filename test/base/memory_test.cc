#include "base/memory.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <utility>
#include <vector>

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

TEST(SlabAllocator, GivesBlocksThatLastAsLongAsTheyAreHeld) {
  constexpr size_t kBytes = 700'001;
  const Allocator allocator = Allocator().counting();
  std::vector<Buffer> blocks;
  {
    SlabAllocator slabs;
    for (char i = 0; i < 60; ++i) {
      const Buffer& block = blocks.emplace_back(slabs.allocate(allocator, kBytes));
      EXPECT_EQ(reinterpret_cast<uintptr_t>(block.data()) % kAlignment, 0U);
      EXPECT_FALSE(block.is_shared());
      std::fill_n(block.as<char>(), kBytes, i);
    }
  }
  for (char i = 0; i < 60; ++i) EXPECT_TRUE(blocks[i].as<char>()[0] == i && blocks[i].as<char>()[kBytes - 1] == i);
  blocks.clear();
  EXPECT_EQ(allocator.held_bytes(), 0U);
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
