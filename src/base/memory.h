// Large blocks of memory, and where they come from.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>

#include "weft.h"

namespace weft {

// A cache line, and the widest vector.
constexpr size_t kAlignment = WEFT_ALIGNMENT;

// An owned, aligned, uninitialised block.
class Buffer {
 public:
  Buffer() = default;
  // Memory that is only ever read, and that lasts as long as `owner`.
  static Buffer borrowed(const std::shared_ptr<void>& owner, const std::byte* data, size_t size);

  bool is_shared() const { return block_.use_count() > 1; }
  std::byte* data() const { return block_.get(); }
  size_t size() const { return size_; }
  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data());
  }

 private:
  friend class Allocator;
  std::shared_ptr<std::byte> block_;  // Copies of a Buffer share it.
  size_t size_ = 0;
};

// The source of every large block: weights, workspaces, and the tables that operators build for their shapes.
class Allocator {
 public:
  Allocator() = default;
  // The host's functions, if it gave any.
  explicit Allocator(const weft_allocator& host) : host_(host) {}

  bool is_the_hosts() const { return host_.allocate != nullptr; }

  // Never null, even for 0 bytes. Throws std::bad_alloc.
  Buffer allocate(size_t bytes) const;

  // A copy that counts, from zero, the bytes that it and its own copies have allocated and that are not yet freed.
  Allocator counting() const;
  size_t held_bytes() const { return held_ ? held_->load() : 0; }

 private:
  weft_allocator host_{};
  std::shared_ptr<std::atomic<size_t>> held_;
};

// For blocks that are read again and again and seldom freed. Once they add up to a few megabytes, those too small for a
// huge page of their own share larger blocks, which makes reading them 3% faster. Any thread may call it.
class SlabAllocator {
 public:
  Buffer allocate(const Allocator& source, size_t bytes);

 private:
  std::mutex mutex_;
  Buffer slab_;
  size_t used_ = 0, small_bytes_ = 0;
};

}  // namespace weft
