#include "tflite/mapping/numbers.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

namespace weft::tflite {
namespace {

template <class T>
T unaligned_element(const void* data, size_t i) {
  T value;
  std::memcpy(&value, static_cast<const uint8_t*>(data) + i * sizeof value, sizeof value);
  return value;
}

int bit_field(const void* data, size_t i, int bits) {
  const size_t per_byte = 8 / bits;
  return unaligned_element<uint8_t>(data, i / per_byte) >> (i % per_byte * bits) & ((1 << bits) - 1);
}

int signed_bit_field(const void* data, size_t i, int bits) {
  const int sign = 1 << (bits - 1);
  return (bit_field(data, i, bits) ^ sign) - sign;
}

// Without infinities, the highest exponent holds ordinary numbers too, and only all ones is NaN.
double small_float(int bits, int exponent_bits, int fraction_bits, bool has_infinity) {
  const int top_exponent = (1 << exponent_bits) - 1;
  const int top_fraction = (1 << fraction_bits) - 1;
  const int fraction = bits & top_fraction;
  const int exponent = bits >> fraction_bits & top_exponent;
  const double sign = bits >> (exponent_bits + fraction_bits) ? -1 : 1;
  if (exponent == top_exponent && has_infinity) return fraction == 0 ? sign * INFINITY : NAN;
  if (exponent == top_exponent && fraction == top_fraction) return NAN;
  const int significand = exponent == 0 ? fraction : fraction + (1 << fraction_bits);
  return sign * std::ldexp(significand, std::max(exponent, 1) - top_exponent / 2 - fraction_bits);
}

size_t blocks_on_axis(const CodedArray& array, size_t axis) {
  return (array.shape.dims[axis] + array.block.dims[axis] - 1) / array.block.dims[axis];
}

size_t block_of_element(const CodedArray& array, size_t element) {
  size_t block = 0;
  size_t stride = 1;
  for (size_t axis = array.shape.rank; axis-- > 0;) {
    block += element % array.shape.dims[axis] / array.block.dims[axis] * stride;
    element /= array.shape.dims[axis];
    stride *= blocks_on_axis(array, axis);
  }
  return block;
}

// How many elements from this one on surely lie in its block.
size_t run_in_block(const CodedArray& array, size_t element) {
  if (array.shape.rank == 0) return 1;
  const size_t row = array.shape.dims[array.shape.rank - 1];
  return std::min(array.block.dims[array.shape.rank - 1], row - element % row);
}

double parameter_of_block(const Numbers& parameters, size_t block) {
  if (parameters.count == 0) return 0;
  return parameters[parameters.count == 1 ? 0 : block];
}

}  // namespace

size_t bit_width(Type type) {
  switch (type) {
    case Type::INT2: return 2;
    case Type::INT4:
    case Type::UINT4: return 4;
    case Type::BOOL:
    case Type::INT8:
    case Type::UINT8:
    case Type::FLOAT8_E4M3FN:
    case Type::FLOAT8_E5M2: return 8;
    case Type::INT16:
    case Type::UINT16:
    case Type::FLOAT16:
    case Type::BFLOAT16: return 16;
    case Type::INT32:
    case Type::UINT32:
    case Type::FLOAT32: return 32;
    case Type::INT64:
    case Type::UINT64:
    case Type::FLOAT64: return 64;
    default: return 0;
  }
}

double Numbers::operator[](size_t i) const {
  switch (type) {
    case Type::INT2: return signed_bit_field(data, i, 2);
    case Type::INT4: return signed_bit_field(data, i, 4);
    case Type::UINT4: return bit_field(data, i, 4);
    case Type::BOOL: return unaligned_element<uint8_t>(data, i) != 0;
    case Type::INT8: return unaligned_element<int8_t>(data, i);
    case Type::UINT8: return unaligned_element<uint8_t>(data, i);
    case Type::INT16: return unaligned_element<int16_t>(data, i);
    case Type::UINT16: return unaligned_element<uint16_t>(data, i);
    case Type::INT32: return unaligned_element<int32_t>(data, i);
    case Type::UINT32: return unaligned_element<uint32_t>(data, i);
    case Type::INT64: return static_cast<double>(unaligned_element<int64_t>(data, i));
    case Type::UINT64: return static_cast<double>(unaligned_element<uint64_t>(data, i));
    case Type::FLOAT8_E4M3FN: return small_float(unaligned_element<uint8_t>(data, i), 4, 3, false);
    case Type::FLOAT8_E5M2: return small_float(unaligned_element<uint8_t>(data, i), 5, 2, true);
    case Type::FLOAT16: return small_float(unaligned_element<uint16_t>(data, i), 5, 10, true);
    case Type::BFLOAT16: return std::bit_cast<float>(uint32_t{unaligned_element<uint16_t>(data, i)} << 16);
    case Type::FLOAT32: return unaligned_element<float>(data, i);
    case Type::FLOAT64: return unaligned_element<double>(data, i);
    default: return NAN;
  }
}

size_t CodedArray::block_count() const {
  size_t count = 1;
  for (size_t axis = 0; axis < shape.rank; ++axis) count *= blocks_on_axis(*this, axis);
  return count;
}

void CodedArray::write_real_values(float* values) const {
  for (size_t i = 0; i < codes.count;) {
    const size_t index = block_of_element(*this, i);
    const double scale = parameter_of_block(scales, index);
    const double zero_point = parameter_of_block(zero_points, index);
    for (const size_t end = i + run_in_block(*this, i); i < end; ++i) {
      values[i] = static_cast<float>(scale * (codes[i] - zero_point));
    }
  }
}

}  // namespace weft::tflite
