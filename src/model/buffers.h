// Memory for the tensors that pass between segments. Handing one on copies a reference, and a block whose last
// reference is gone waits in the pool, so that runs of one size soon stop allocating.
#pragma once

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

  size_t held_bytes() const { return held_bytes_; }

 private:
  friend class Buffer;
  using Block = Buffer::Block;

  Block* take_header();
  void release_memory(Block& block);

  weft_allocator allocator_;
  std::vector<std::unique_ptr<Block>> blocks_;
  std::vector<Block*> idle_, headers_;  // With and without memory. Both have room for every block.
  size_t held_bytes_ = 0;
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
