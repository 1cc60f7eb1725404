#pragma once

#include <new>
#include <string>
#include <vector>

#include "weft.h"

namespace weft::cli {

// How an element is stored, in NumPy's terms.
struct Element {
  enum Kind : char { kBool = 'b', kSigned = 'i', kUnsigned = 'u', kFloat = 'f', kBrainFloat = 'V' };
  Kind kind = kFloat;
  size_t bytes = 4;

  bool operator==(const Element&) const = default;
  bool is_float() const { return kind == kFloat || kind == kBrainFloat; }
  bool is_integer() const { return kind == kSigned || kind == kUnsigned; }
  // An integer's range, as far as a double holds it exactly.
  double least() const;
  double most() const;
  std::string name() const;  // Such as "float32".
};

// A quantised type is stored as its codes.
Element element_of(weft_type type);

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

// Throws if no buffer could be that large.
size_t byte_size(Element element, const weft_shape& shape);

}  // namespace weft::cli
