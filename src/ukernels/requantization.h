// How the GEMM and depthwise kernels turn a scaled sum into a code. docs/quantization.md has the whole rule.
#pragma once

#include <cstdint>

namespace weft {

// The last part of the rounding rule for 8-bit results: clamp, round to even, add the zero point.
struct Requantization {
  float min, max;      // Whole numbers: the bounding codes less the zero point.
  int32_t zero_point;  // As an int8_t code; a uint8_t one is 128 more.
  uint8_t flip;        // 0x80 for uint8_t results, and otherwise 0.
};

}  // namespace weft
