// Reads a constant in any encoding, by the row-major positions of its elements. This is the one place that knows how
// codes of under 8 bits are stored, and which scale belongs to which element.
#pragma once

#include "base/tensor.h"

namespace weft {

// Where the elements of a quantised tensor of 8 bits or fewer lie.
class CodePlaces {
 public:
  explicit CodePlaces(const TensorInfo& tensor);

  // An unsigned code counts from the least of its type.
  uint8_t unsigned_code(const void* data, size_t element) const {
    const uint64_t bit = bit_of(element);
    return (static_cast<const uint8_t*>(data)[bit / 8] >> bit % 8 & mask_) ^ sign_;
  }
  void read_unsigned_codes(const void* data, size_t first, size_t count, uint8_t* codes) const;
  // Into memory that starts as zeros.
  void write_unsigned_code(void* data, size_t element, uint8_t code) const;

 private:
  uint64_t bit_of(size_t element) const {
    return (uint64_t{element} + (row_padding_ == 0 ? 0 : element / row_length_ * row_padding_)) * bits_;
  }

  size_t bits_, row_length_, row_padding_;
  uint8_t mask_, sign_;
};

// By the position among a quantisation's scales, if it has several.
inline float scale_at(const Quantization& quantization, size_t index) {
  return quantization.scales ? (*quantization.scales)[index] : quantization.scale;
}
inline int32_t zero_point_at(const Quantization& quantization, size_t index) {
  return quantization.zero_points ? (*quantization.zero_points)[index] : quantization.zero_point;
}

// The real values of elements [first, first + count) of a dense tensor of floats or codes.
void read_reals(const TensorInfo& tensor, const void* data, size_t first, size_t count, float* reals);

}  // namespace weft
