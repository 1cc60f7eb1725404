// The element types of inputs and outputs.
#pragma once

#include <optional>
#include <string>

#include "weft.h"

namespace weft::client {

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

  double load(const void* place) const;
  // An integer is rounded to the nearest that the element holds.
  void store(double value, void* place) const;
};

// A quantised type is stored as its codes. None for a type of less than a byte.
std::optional<Element> element_of(weft_type type);
bool is_quantized(weft_type type);

// Throws if no buffer could be that large.
size_t byte_size(Element element, const weft_shape& shape);

}  // namespace weft::client
