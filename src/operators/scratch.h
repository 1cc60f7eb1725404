// An operator lays out its scratch when it is made, and finds the parts in each thread's block when it runs.
#pragma once

#include "base/arithmetic.h"
#include "base/memory.h"

namespace weft {

// Divides an operator's scratch into aligned parts.
class ScratchLayout {
 public:
  template <class T>
  struct Part {
    size_t offset = 0;
    T* in(std::byte* scratch) const { return reinterpret_cast<T*>(scratch + offset); }
  };

  template <class T>
  void add(Part<T>& part, size_t count) {
    part.offset = bytes_;
    bytes_ += round_up(count * sizeof(T), kAlignment);
  }
  size_t bytes() const { return bytes_; }

 private:
  size_t bytes_ = 0;
};

template <class T>
using ScratchPart = ScratchLayout::Part<T>;

}  // namespace weft
