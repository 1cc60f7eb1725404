// Memory for the tensors that pass between segments. Handing one on copies a reference, and a block whose last
// reference is gone waits in the pool, so that runs of one size soon stop allocating.
#pragma once

#include <array>
#include <deque>
#include <utility>

#include "model/types.h"

namespace weft::model {

class BufferPool;

// A counted reference to a block of the pool, or to the caller's memory. It is for one thread, and the pool outlives
// it.
class Buffer {
 public:
  Buffer() = default;
  Buffer(const Buffer& other) : block_(other.block_) {
    if (block_) ++block_->references;
  }
  Buffer(Buffer&& other) noexcept : block_(std::exchange(other.block_, nullptr)) {}
  Buffer& operator=(Buffer other) noexcept {
    std::swap(block_, other.block_);
    return *this;
  }
  ~Buffer() {
    if (block_ && --block_->references == 0) give_back();
  }

  explicit operator bool() const { return block_ != nullptr; }
  uint8_t* data() const { return block_ ? block_->data : nullptr; }
  size_t capacity() const { return block_ ? block_->capacity : 0; }
  bool is_only_reference() const { return block_ && block_->references == 1; }
  bool is_borrowed() const { return block_ && block_->capacity == 0; }

 private:
  friend class BufferPool;
  struct Block {
    BufferPool* pool;
    uint8_t* data = nullptr;
    size_t capacity = 0;  // 0 for the caller's memory.
    size_t references = 0;
    Block* next_idle = nullptr;
  };

  explicit Buffer(Block* block) : block_(block) { block->references = 1; }
  void give_back() noexcept;

  Block* block_ = nullptr;
};

class BufferPool {
 public:
  explicit BufferPool(const weft_allocator& allocator) : allocator_(allocator) {}
  ~BufferPool();
  BufferPool(const BufferPool&) = delete;
  BufferPool& operator=(const BufferPool&) = delete;

  // With any contents.
  Buffer take(size_t bytes);
  Buffer borrow(const void* data);

 private:
  friend class Buffer;
  using Block = Buffer::Block;

  // Capacities come in classes, each about an eighth above the last, so that a block is found in constant time.
  static constexpr size_t kClassesPerDoubling = 8, kClassCount = kClassesPerDoubling * 8 * sizeof(size_t);
  static size_t class_for(size_t bytes);
  static size_t capacity_of(size_t size_class);

  Block* take_idle(size_t first_class, size_t last_class);
  Block* take_header();
  void release_memory(Block& block);

  weft_allocator allocator_;
  std::deque<Block> blocks_;
  std::array<Block*, kClassCount> idle_{};  // A list for each class. The blocks of the first have no memory.
};

// A tensor or a variable while a model runs. When it is only prepared, a tensor has a shape but no buffer.
struct Slot {
  Encoding encoding;
  weft_shape shape = kUnknownShape;
  Buffer buffer;

  bool is_set() const { return shape.rank != WEFT_UNKNOWN_RANK; }
  size_t bytes() const { return byte_size(encoding.type, shape); }
  void assign(const Encoding& new_encoding, const weft_shape& new_shape, Buffer new_buffer) {
    encoding = new_encoding;
    shape = new_shape;
    buffer = std::move(new_buffer);
  }
  void clear() {
    shape.rank = WEFT_UNKNOWN_RANK;
    buffer = {};
  }
};

}  // namespace weft::model
