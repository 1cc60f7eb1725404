// The arrays that the program reads, feeds to a model and writes.
#pragma once

#include <new>
#include <string>
#include <vector>

#include "client/port.h"

namespace weft::cli {

using client::Element, client::Port;

// Vector loads from a buffer that does not start on a cache line straddle two, which would distort timings.
template <class T>
struct CacheLineAllocator {
  using value_type = T;
  T* allocate(size_t count) {
    return static_cast<T*>(::operator new (count * sizeof(T), std::align_val_t{WEFT_ALIGNMENT}));
  }
  void deallocate(T* block, size_t /*count*/) { ::operator delete (block, std::align_val_t{WEFT_ALIGNMENT}); }
  bool operator==(const CacheLineAllocator&) const = default;
};

// A dense, row-major array in the machine's byte order.
struct Array {
  Element element;
  weft_shape shape{};
  std::vector<unsigned char, CacheLineAllocator<unsigned char>> bytes;

  static Array zeros(Element element, const weft_shape& shape);

  size_t size() const { return bytes.size() / element.bytes; }
  double get(size_t index) const;
  // An integer is rounded to the nearest that the element holds.
  void set(size_t index, double value);
  Array converted(Element to) const;
  std::string description() const;  // Such as "float32 [1, 10]".
};

}  // namespace weft::cli
