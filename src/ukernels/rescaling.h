// Parameters that the pooling and resize families share.
#pragma once

#include <cstdint>

namespace weft {

// How a kernel that blends or picks among its input's values, as pooling and resizing do, encodes the result.
struct Rescaling {
  float min, max;  // The bounds of a float result.

  // For 8-bit codes. Those below are unsigned: a stored code XOR `flip`.
  uint8_t flip;
  uint8_t input_zero, output_zero;
  uint8_t min_code, max_code;
  float ratio;  // The input's scale over the output's; at most kMaxScaleRatio.
};

// Keeps every rescaled value far inside 32 bits.
constexpr float kMaxScaleRatio = 65536;

}  // namespace weft
