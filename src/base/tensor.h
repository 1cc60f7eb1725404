// Element types, quantisation, and the description of a tensor that every layer above shares.
#pragma once

#include <memory>
#include <vector>

#include "base/shape.h"

namespace weft {

constexpr bool is_valid_type(weft_type type) { return type >= WEFT_F32 && type <= WEFT_QU2; }
constexpr bool is_half(weft_type type) { return type == WEFT_F16 || type == WEFT_BF16; }
constexpr bool is_float(weft_type type) { return type == WEFT_F32 || is_half(type); }
constexpr bool is_index(weft_type type) { return type == WEFT_I32 || type == WEFT_I64; }
constexpr bool is_small_integer(weft_type type) { return type == WEFT_I8 || type == WEFT_U8 || type == WEFT_I16; }
constexpr bool is_integer(weft_type type) { return is_index(type) || is_small_integer(type); }
constexpr bool is_wide_code(weft_type type) { return type == WEFT_QI16 || type == WEFT_QI32; }
constexpr bool is_quantized8(weft_type type) { return type == WEFT_QI8 || type == WEFT_QU8; }
constexpr bool is_quantized4(weft_type type) { return type == WEFT_QI4 || type == WEFT_QU4; }
constexpr bool is_quantized2(weft_type type) { return type == WEFT_QI2 || type == WEFT_QU2; }
constexpr bool is_sub_byte(weft_type type) { return is_quantized4(type) || is_quantized2(type); }
constexpr bool is_quantized(weft_type type) { return is_quantized8(type) || is_sub_byte(type) || is_wide_code(type); }
constexpr bool is_real_valued(weft_type type) { return is_float(type) || is_quantized8(type); }

// In bytes; 1 for the types of under 8 bits.
constexpr size_t element_size(weft_type type) {
  if (type == WEFT_I64) return 8;
  if (type == WEFT_F32 || type == WEFT_I32 || type == WEFT_QI32) return 4;
  return is_half(type) || type == WEFT_I16 || type == WEFT_QI16 ? 2 : 1;
}

constexpr size_t element_bits(weft_type type) {
  if (is_sub_byte(type)) return is_quantized4(type) ? 4 : 2;
  return 8 * element_size(type);
}

struct Quantization {
  float scale = 1;
  int32_t zero_point = 0;
  std::shared_ptr<const std::vector<float>> scales;  // By channel or block; null when `scale` serves all.
  size_t axis = 0;
  size_t block_size = 0;
  std::shared_ptr<const std::vector<int16_t>> zero_points;  // Like `scales`; null when `zero_point` serves all.

  friend bool operator==(const Quantization&, const Quantization&) = default;
};

// For a shape within the limits.
size_t dense_bytes(weft_type type, const weft_shape& shape);

// All that an operator is told about a tensor before it runs.
struct TensorInfo {
  weft_type type = WEFT_F32;
  Shape shape;
  Quantization quantization;
  size_t pixel_stride = 0;  // In elements; 0 for a dense tensor.

  bool dense() const { return pixel_stride == 0 || pixel_stride == shape.channels(); }
  size_t pixel_bytes() const { return (pixel_stride ? pixel_stride : shape.channels()) * element_size(type); }
  // From the first element to the end of the last.
  size_t bytes() const;
};

// Whether equal bytes mean equal values.
inline bool same_encoding(const TensorInfo& a, const TensorInfo& b) {
  return a.type == b.type && a.quantization == b.quantization;
}

// Whether it is encoded as only a constant can be, and as most operators cannot read.
inline bool has_filter_encoding(const TensorInfo& tensor) {
  return is_sub_byte(tensor.type) || tensor.quantization.scales || tensor.quantization.scale <= 0;
}

// Validates and copies a caller's description. `shape` matters only for scales by channel or block.
Result<Quantization> make_quantization(weft_type type, const Shape& shape, const weft_quantization& given);

struct CodeRange {
  int32_t min, max;
};

// The codes of a quantised type.
constexpr CodeRange code_range(weft_type type) {
  if (is_sub_byte(type)) {
    const int32_t count = 1 << element_bits(type);
    return type == WEFT_QU4 || type == WEFT_QU2 ? CodeRange{0, count - 1} : CodeRange{-count / 2, count / 2 - 1};
  }
  if (type == WEFT_QI32) return {INT32_MIN, INT32_MAX};
  if (type == WEFT_QI16) return {INT16_MIN, INT16_MAX};
  return type == WEFT_QU8 ? CodeRange{0, 255} : CodeRange{-128, 127};
}

// The code nearest to a real value, ties to even, saturating. NaN gives the zero point.
int32_t quantize(float real, const TensorInfo& tensor);

// Output bounds; infinite where there are none.
struct Bounds {
  float min = -__builtin_inff(), max = __builtin_inff();

  static Bounds of(const weft_bounds& given) { return given.enabled ? Bounds{given.min, given.max} : Bounds{}; }
  bool are_open() const { return min == -__builtin_inff() && max == __builtin_inff(); }
  CodeRange codes(const TensorInfo& tensor) const { return {quantize(min, tensor), quantize(max, tensor)}; }
};

// Copies elements [first, first + count) of an array of any float type.
void widen_floats(weft_type type, const void* data, size_t first, size_t count, float* widened);

}  // namespace weft
