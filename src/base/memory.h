#pragma once

#include <cstddef>
#include <memory>

namespace weft {

// A cache line, and the widest vector.
constexpr size_t kAlignment = 64;

// An owned, aligned, uninitialised block.
class Buffer {
 public:
  Buffer() = default;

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

// The source of every large block: weights and workspaces.
class Allocator {
 public:
  // Never null, even for 0 bytes. Throws std::bad_alloc.
  Buffer allocate(size_t bytes) const;
};

}  // namespace weft
