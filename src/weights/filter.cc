#include "weights/filter.h"

#include <fp16.h>

#include <algorithm>
#include <cfloat>

namespace weft {
namespace {

// Calls `visit(k, row, place)` for each weight of a column, with its position in the stored matrix.
template <class Visitor>
void for_each_weight(const Filter& filter, size_t column, Visitor visit) {
  if (filter.tap_size) {
    for (size_t k = 0; k < filter.depth; ++k) {
      visit(k, column, filter.taps[k / filter.tap_size] * filter.tap_size + k % filter.tap_size);
    }
  } else if (filter.transposed) {
    for (size_t k = 0; k < filter.depth; ++k) visit(k, k, column);
  } else {
    for (size_t k = 0; k < filter.depth; ++k) visit(k, column, k);
  }
}

// Calls `visit(k, code less the zero point)`.
template <class Visitor>
void for_each_code(const Filter& filter, size_t column, Visitor visit) {
  const auto* bytes = static_cast<const uint8_t*>(filter.data);
  const weft_type type = filter.tensor->type;
  const size_t length = filter.row_length();
  if (is_quantized4(type)) {
    const int flip = type == WEFT_QI4 ? 8 : 0;
    for_each_weight(filter, column, [&](size_t k, size_t row, size_t place) {
      visit(k, ((bytes[row * ((length + 1) / 2) + place / 2] >> (place % 2 * 4) & 15) ^ flip) - 8);
    });
  } else {
    const int flip = type == WEFT_QI8 ? 128 : 0, offset = filter.tensor->quantization.zero_point + flip;
    for_each_weight(filter, column, [&](size_t k, size_t row, size_t place) {
      visit(k, (bytes[row * length + place] ^ flip) - offset);
    });
  }
}

}  // namespace

Filter Filter::matrix(size_t index) const {
  Filter one = *this;
  one.matrices = 1;
  one.data = static_cast<const std::byte*>(data) + index * columns * depth * element_size(tensor->type);
  return one;
}

const float* Filter::floats(size_t column, float* buffer) const {
  if (is_quantized(tensor->type)) {
    for_each_code(*this, column,
                  [&](size_t k, int code) { buffer[k] = static_cast<float>(code) * weight_scale(column, k); });
  } else if (transposed || tap_size) {
    const size_t length = row_length();
    for_each_weight(*this, column, [&](size_t k, size_t row, size_t place) {
      widen_floats(tensor->type, data, row * length + place, 1, buffer + k);
    });
  } else if (tensor->type == WEFT_F32) {
    return static_cast<const float*>(data) + column * row_length();
  } else {
    widen_floats(tensor->type, data, column * row_length(), depth, buffer);
  }
  return buffer;
}

void Filter::codes(size_t column, int16_t* buffer) const {
  for_each_code(*this, column, [&](size_t k, int code) { buffer[k] = static_cast<int16_t>(code); });
}

float Filter::weight_scale(size_t column, size_t first) const {
  const Quantization& quantization = tensor->quantization;
  if (!quantization.scales) return quantization.scale;
  return (*quantization.scales)[quantization.block_size ? (column * depth + first) / quantization.block_size : column];
}

float Filter::sum_scale(size_t column) const {
  if (arithmetic != Arithmetic::kStatic) return weight_scale(column);
  // Kept finite, so that a sum of zero stays zero.
  return static_cast<float>(std::min<double>(double{input_scale} * weight_scale(column) / output_scale, FLT_MAX));
}

float Filter::bias(size_t column) const {
  if (!bias_data) return 0;
  if (bias_type == WEFT_I32) return static_cast<float>(static_cast<const int32_t*>(bias_data)[column]);
  float real = 0;
  widen_floats(bias_type, bias_data, column, 1, &real);
  return real;
}

void store_float(float value, bool fp16, std::byte* packed, size_t index) {
  if (fp16) {
    reinterpret_cast<uint16_t*>(packed)[index] = fp16_ieee_from_fp32_value(value);
  } else {
    reinterpret_cast<float*>(packed)[index] = value;
  }
}

}  // namespace weft
