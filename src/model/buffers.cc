#include "model/buffers.h"

#include <new>

namespace weft::model {
namespace {

constexpr std::align_val_t kBlockAlignment{WEFT_ALIGNMENT};

// A small tensor must not hold on to a block that a large one will want.
constexpr size_t kMostWasteFactor = 4;

}  // namespace

void Buffer::give_back() noexcept {
  BufferPool& pool = *block_->pool;
  (block_->capacity != 0 ? pool.idle_ : pool.headers_).push_back(block_);
}

BufferPool::~BufferPool() {
  for (const std::unique_ptr<Block>& block : blocks_) release_memory(*block);
}

void BufferPool::release_memory(Block& block) {
  if (block.capacity == 0) return;
  if (allocator_.deallocate) {
    allocator_.deallocate(allocator_.context, block.data, block.capacity);
  } else {
    ::operator delete(block.data, kBlockAlignment);
  }
  held_bytes_ -= std::exchange(block.capacity, 0);
}

Buffer::Block* BufferPool::take_header() {
  if (!headers_.empty()) {
    Block* block = headers_.back();
    headers_.pop_back();
    return block;
  }
  if (std::min(idle_.capacity(), headers_.capacity()) <= blocks_.size()) {
    idle_.reserve(2 * blocks_.size() + 1);
    headers_.reserve(2 * blocks_.size() + 1);
  }
  return blocks_.emplace_back(std::make_unique<Block>(Block{this})).get();
}

Buffer BufferPool::borrow(const void* data) {
  Block* block = take_header();
  block->data = static_cast<uint8_t*>(const_cast<void*>(data));
  return Buffer(block);
}

Buffer BufferPool::take(size_t bytes) {
  // An eighth to spare lets a tensor that grows from run to run keep its block for a while.
  const size_t wanted = (bytes + bytes / 8) / WEFT_ALIGNMENT * WEFT_ALIGNMENT + WEFT_ALIGNMENT;
  Block **fitting = nullptr, **outgrown = nullptr;
  for (Block*& block : idle_) {
    const size_t capacity = block->capacity;
    if (capacity < bytes) {
      if (capacity >= bytes / 2) outgrown = &block;
    } else if (capacity / kMostWasteFactor <= wanted && (!fitting || capacity < (*fitting)->capacity)) {
      fitting = &block;
    }
  }
  const auto remove = [&](Block** entry) {
    Block* block = std::exchange(*entry, idle_.back());
    idle_.pop_back();
    return block;
  };
  if (fitting) return Buffer(remove(fitting));

  Block* block = outgrown ? remove(outgrown) : take_header();
  release_memory(*block);
  Buffer buffer(block);
  void* data = allocator_.allocate ? allocator_.allocate(allocator_.context, wanted)
                                   : ::operator new(wanted, kBlockAlignment, std::nothrow);
  if (!data) throw std::bad_alloc();
  block->data = static_cast<uint8_t*>(data);
  block->capacity = wanted;
  held_bytes_ += wanted;
  return buffer;
}

}  // namespace weft::model
