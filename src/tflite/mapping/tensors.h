#pragma once

#include <map>

#include "tflite/mapping/numbers.h"

namespace weft::tflite {

// Refuses a rank that is too high or a negative dimension.
weft_shape to_shape(std::span<const int32_t> dims);

size_t element_count(const weft_shape& shape);

// Describes a network's tensors to Weft, and owns the constants that had to be rearranged for it.
class Tensors {
 public:
  explicit Tensors(const Network& network);

  // The type and quantisation alone.
  weft_tensor encoding(int index) const;

  // A dense, aligned constant. It stays where the model has it if it is that already.
  weft_tensor constant(int index);

  // A constant of WEFT_QI4 as WEFT_QI8.
  weft_tensor widen_nibbles(weft_tensor packed);

  // Zeroed and aligned for any type, for as long as this object lives.
  uint8_t* allocate(size_t bytes);

 private:
  void charge(size_t bytes);
  const void* elements(int index, const weft_tensor& tensor);
  const void* pad_nibble_rows(const uint8_t* packed, const weft_shape& shape);
  Numbers numbers(int index) const;
  CodedArray blocks(int index) const;
  weft_tensor constant_in_blocks(int index);

  const Network& network_;
  std::map<int, const void*> elements_;
  std::vector<std::vector<uint64_t>> owned_;
  uint64_t bytes_left_;
};

}  // namespace weft::tflite
