#include "model/buffers.h"

#include <bit>
#include <new>

namespace weft::model {
namespace {

constexpr std::align_val_t kBlockAlignment{WEFT_ALIGNMENT};

}  // namespace

void Buffer::give_back() noexcept {
  block_->next_idle = std::exchange(block_->pool->idle_[BufferPool::class_for(block_->capacity)], block_);
}

// A class is like a small floating-point number, in units of the alignment.
size_t BufferPool::class_for(size_t bytes) {
  const size_t units = bytes / WEFT_ALIGNMENT + (bytes % WEFT_ALIGNMENT != 0);
  const size_t exponent = std::bit_width(units / (2 * kClassesPerDoubling));
  const size_t step = size_t{1} << exponent;
  return exponent * kClassesPerDoubling + (units + step - 1) / step;
}

size_t BufferPool::capacity_of(size_t size_class) {
  const size_t exponent = std::max<size_t>(size_class / kClassesPerDoubling, 1) - 1;
  return ((size_class - exponent * kClassesPerDoubling) << exponent) * WEFT_ALIGNMENT;
}

BufferPool::~BufferPool() {
  for (Block& block : blocks_) release_memory(block);
}

void BufferPool::release_memory(Block& block) {
  if (block.capacity == 0) return;
  if (allocator_.deallocate) {
    allocator_.deallocate(allocator_.context, block.data, block.capacity);
  } else {
    ::operator delete(block.data, kBlockAlignment);
  }
  block.capacity = 0;
}

// The smallest of those classes, with both ends included. Null if they have none.
Buffer::Block* BufferPool::take_idle(size_t first_class, size_t last_class) {
  for (size_t size_class = first_class; size_class <= last_class; ++size_class) {
    if (Block*& list = idle_[size_class]) return std::exchange(list, list->next_idle);
  }
  return nullptr;
}

Buffer::Block* BufferPool::take_header() {
  Block* block = take_idle(0, 0);
  return block ? block : &blocks_.emplace_back(Block{this});
}

Buffer BufferPool::borrow(const void* data) {
  Block* block = take_header();
  block->data = static_cast<uint8_t*>(const_cast<void*>(data));
  return Buffer(block);
}

Buffer BufferPool::take(size_t bytes) {
  if (bytes > PTRDIFF_MAX) throw std::bad_alloc();
  const size_t size_class = class_for(std::max<size_t>(bytes, 1));
  // A small tensor must not hold on to a block that a large one will want.
  if (Block* fitting = take_idle(size_class, size_class + 2 * kClassesPerDoubling)) return Buffer(fitting);

  // A tensor that grows from run to run leaves no trail of blocks that it has outgrown.
  Block* outgrown = take_idle(std::max(size_class, kClassesPerDoubling + 1) - kClassesPerDoubling, size_class - 1);
  Block* block = outgrown ? outgrown : take_header();
  release_memory(*block);
  Buffer buffer(block);
  const size_t capacity = capacity_of(size_class);
  void* data = allocator_.allocate ? allocator_.allocate(allocator_.context, capacity)
                                   : ::operator new(capacity, kBlockAlignment, std::nothrow);
  if (!data) throw std::bad_alloc();
  block->data = static_cast<uint8_t*>(data);
  block->capacity = capacity;
  return buffer;
}

}  // namespace weft::model
