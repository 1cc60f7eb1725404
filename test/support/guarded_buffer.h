// Memory against a no-access page, so that a stray access ends the test.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace weft::test {

enum class Guard { kAfter, kBefore };

// Memory that ends at a no-access page, or starts right after one. It begins as 0xFF bytes, which are NaN as floats.
class GuardedBuffer {
 public:
  GuardedBuffer(size_t bytes, Guard guard);
  GuardedBuffer(const std::vector<uint8_t>& contents, Guard guard);

  template <class T = uint8_t>
  T* data() const {
    return reinterpret_cast<T*>(data_);
  }
  size_t size() const { return size_; }
  std::vector<uint8_t> contents() const { return {data_, data_ + size_}; }

 private:
  std::shared_ptr<void> mapping_;
  uint8_t* data_;
  size_t size_;
};

}  // namespace weft::test
