// How 8-bit codes are stored, and the rounding of real values to them.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/tensor.h"
#include "ukernels/elementwise.h"

namespace weft {

constexpr bool is_unsigned_byte(weft_type type) { return type == WEFT_QU8 || type == WEFT_U8 || type == WEFT_BOOL; }

constexpr bool holds_byte_codes(weft_type type) { return element_size(type) == 1 && type != WEFT_BOOL; }

// The code that a byte of an 8-bit type holds.
constexpr int32_t code_of(uint8_t byte, weft_type type) { return is_unsigned_byte(type) ? byte : (byte ^ 128) - 128; }

constexpr ElementwiseKernel kernel_for(const ElementwiseCodeKernels& kernels, weft_type type) {
  return is_unsigned_byte(type) ? kernels.uint8 : kernels.int8;
}

// Rounds real values to the bounded codes of a quantised tensor: once, to nearest, ties to even.
class CodeEncoder {
 public:
  CodeEncoder(const TensorInfo& tensor, Bounds bounds)
      : scale_(tensor.quantization.scale),
        zero_point_(tensor.quantization.zero_point),
        min_(bounds.codes(tensor).min - zero_point_),
        max_(bounds.codes(tensor).max - zero_point_) {}

  // The byte to store. NaN counts as 0.
  uint8_t operator()(double real) const {
    const double steps = std::min(std::max(std::isnan(real) ? 0 : real / scale_, min_), max_);
    return static_cast<uint8_t>(static_cast<int32_t>(steps + kRounder - kRounder) + zero_point_);
  }

  // For each part / whole, where the parts are finite and not negative, and the bounds allow 0.
  void encode_shares(const double* parts, size_t count, double whole, uint8_t* bytes) const {
    const double factor = 1 / (whole * scale_);
    for (size_t i = 0; i < count; ++i) {
      const double rounded = std::min(parts[i] * factor, max_) + kRounder;
      bytes[i] = static_cast<uint8_t>(std::bit_cast<uint64_t>(rounded) + zero_point_);
    }
  }

  // The output's part of an elementwise kernel's parameters.
  ElementwiseParams params() const {
    return {.min = static_cast<float>(min_), .max = static_cast<float>(max_), .output_zero_point = zero_point_};
  }

 private:
  // Adding this rounds to a whole number, and leaves it in the low bits.
  static constexpr double kRounder = 0x1.8p52;

  double scale_;
  int32_t zero_point_;
  double min_, max_;  // In steps from the zero point.
};

}  // namespace weft
