// Reads the numbers of a constant one at a time, in any type and with any layout of scales that a file may use. This is
// the slow and general way, for the constants that Weft cannot take as they are.
#pragma once

#include "tflite/mapping/description.h"
#include "weft.h"

namespace weft::tflite {

// Of one element, or 0 for a type that does not hold real numbers.
size_t bit_width(Type type);

// An array as a file packs it: without regard to rows or alignment, and from the low bits of each byte.
struct Numbers {
  Type type = Type::FLOAT32;
  const void* data = nullptr;
  size_t count = 0;

  double operator[](size_t i) const;
};

// Codes in blocks, each with a scale and a zero point. Those are in the blocks' row-major order; a single one serves
// all blocks, and no zero point means 0.
struct CodedArray {
  Numbers codes, scales, zero_points;
  weft_shape shape{};
  weft_shape block{};  // Each side is at least 1. The last block on an axis may be short.

  size_t block_count() const;
  void write_real_values(float* values) const;
};

}  // namespace weft::tflite
