#include "weights/filter.h"

#include <fp16.h>

#include <algorithm>
#include <cfloat>

#include "base/arithmetic.h"
#include "weights/codes.h"

namespace weft {
namespace {

// Calls `visit(k, element, count)` for each run of a column's weights that lie side by side in the tensor.
template <class Visitor>
void for_each_weight_run(const Filter& filter, size_t column, Visitor visit) {
  const size_t length = filter.row_length(), row = filter.origin + column * length;
  if (filter.tap_size) {
    for (size_t tap = 0; tap < filter.taps.size(); ++tap) {
      visit(tap * filter.tap_size, row + filter.taps[tap] * filter.tap_size, filter.tap_size);
    }
  } else if (filter.transposed) {
    for (size_t k = 0; k < filter.depth; ++k) visit(k, filter.origin + k * length + column, 1);
  } else if (filter.depth != 0) {
    visit(0, row, filter.depth);
  }
}

size_t filter_scale_index(const Filter& filter, size_t column, size_t k) {
  const size_t block = filter.tensor->quantization.block_size;
  if (block == 0) return column;
  return filter.transposed ? k / block * filter.columns + column : column * divide_up(filter.depth, block) + k / block;
}

}  // namespace

Filter Filter::matrix(size_t index) const {
  Filter one = *this;
  one.matrices = 1;
  one.origin += index * columns * depth;
  return one;
}

const float* Filter::floats(size_t column, float* buffer) const {
  if (tensor->type == WEFT_F32 && !transposed && !tap_size) {
    return static_cast<const float*>(data) + origin + column * row_length();
  }
  for_each_weight_run(*this, column, [&](size_t k, size_t element, size_t count) {
    read_reals(*tensor, data, element, count, buffer + k);
  });
  return buffer;
}

void Filter::unsigned_codes(size_t column, uint8_t* buffer) const {
  const CodePlaces places(*tensor);
  for_each_weight_run(*this, column, [&](size_t k, size_t element, size_t count) {
    if (count == 1) {
      buffer[k] = places.unsigned_code(data, element);
    } else {
      places.read_unsigned_codes(data, element, count, buffer + k);
    }
  });
}

void Filter::codes(size_t column, int16_t* buffer) const {
  // The bytes go in the buffer's second half, where each is read before it is overwritten.
  uint8_t* bytes = reinterpret_cast<uint8_t*>(buffer) + depth;
  unsigned_codes(column, bytes);
  const int32_t zero_point = unsigned_zero_point(column);
  for (size_t k = 0, count = depth; k < count; ++k) buffer[k] = static_cast<int16_t>(bytes[k] - zero_point);
}

CodeRange Filter::centred_range() const {
  const Quantization& quantization = tensor->quantization;
  const CodeRange type = code_range(tensor->type);
  if (!quantization.zero_points) return {type.min - quantization.zero_point, type.max - quantization.zero_point};
  return {type.min - type.max, type.max - type.min};
}

float Filter::weight_scale(size_t column, size_t first) const {
  return scale_at(tensor->quantization, filter_scale_index(*this, column, first));
}

int32_t Filter::unsigned_zero_point(size_t column, size_t first) const {
  return zero_point_at(tensor->quantization, filter_scale_index(*this, column, first)) - code_range(tensor->type).min;
}

float Filter::sum_scale(size_t column) const {
  if (result != GemmResult::kCodes) return weight_scale(column);
  // Kept finite, so that a sum of zero stays zero.
  const double ratio = double{input_scale} * weight_scale(column) / output_scale;
  return static_cast<float>(std::clamp<double>(ratio, -FLT_MAX, FLT_MAX));
}

float Filter::bias(size_t column) const {
  if (!bias_data) return 0;
  if (bias_type == WEFT_I32) {
    const double unit = result == GemmResult::kFloats ? double{input_scale} * weight_scale(column) : 1;
    return static_cast<float>(static_cast<const int32_t*>(bias_data)[column] * unit);
  }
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
