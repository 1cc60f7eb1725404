#include "reference/tensor.h"

#include <fp16.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace weft::test {
namespace {

// 0 for the types of a byte or more.
size_t narrow_bits(weft_type type) {
  if (type == WEFT_QI2 || type == WEFT_QU2) return 2;
  return type == WEFT_QI4 || type == WEFT_QU4 ? 4 : 0;
}

int least_narrow_code(weft_type type) { return type == WEFT_QI4 ? -8 : type == WEFT_QI2 ? -2 : 0; }

template <class T>
T read_element(const Tensor& tensor, size_t i) {
  T element;
  std::memcpy(&element, &tensor.bytes.at(i * sizeof(T)), sizeof(T));
  return element;
}

template <class T>
void write_element(Tensor& tensor, size_t i, T element) {
  std::memcpy(&tensor.bytes.at(i * sizeof(T)), &element, sizeof(T));
}

template <class T>
void write_saturated(Tensor& tensor, size_t i, int64_t code) {
  using Limits = std::numeric_limits<T>;
  write_element(tensor, i, static_cast<T>(std::clamp<int64_t>(code, Limits::min(), Limits::max())));
}

// Each row is padded to a whole byte.
size_t bit_position(const Tensor& tensor, size_t i) {
  const size_t row = tensor.dims.empty() ? 1 : tensor.dims.back(), bits = narrow_bits(tensor.type);
  return i / row * ((row * bits + 7) / 8 * 8) + i % row * bits;
}

size_t scale_position(const Tensor& tensor, size_t i) {
  const Dims& dims = tensor.dims;
  if (const size_t block = tensor.block_size) {
    const size_t row = i / dims[1], column = i % dims[1];
    return tensor.scale_axis == 0 ? row * ((dims[1] + block - 1) / block) + column / block
                                  : row / block * dims[1] + column;
  }
  for (size_t axis = dims.size() - 1; axis > tensor.scale_axis; --axis) i /= dims[axis];
  return i % dims[tensor.scale_axis];
}

uint16_t to_bf16(float x) {
  const auto bits = std::bit_cast<uint32_t>(x);
  return std::isnan(x) ? 0x7FC0 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

}  // namespace

size_t count_of(const Dims& dims) {
  size_t count = 1;
  for (const size_t size : dims) count *= size;
  return count;
}

size_t Tensor::element_bytes() const {
  if (type == WEFT_I64) return 8;
  if (type == WEFT_F32 || type == WEFT_I32 || type == WEFT_QI32) return 4;
  return is_float() || type == WEFT_I16 || type == WEFT_QI16 ? 2 : 1;
}

Tensor& Tensor::resize(Dims new_dims) {
  dims = std::move(new_dims);
  bytes.assign(narrow_bits(type) && size() ? bit_position(*this, size()) / 8 : size() * element_bytes(), 0);
  return *this;
}

int64_t Tensor::code(size_t i) const {
  if (const size_t bits = narrow_bits(type)) {
    const size_t at = bit_position(*this, i);
    const int count = 1 << bits, stored = bytes.at(at / 8) >> at % 8 & (count - 1);
    return stored >= least_narrow_code(type) + count ? stored - count : stored;
  }
  switch (type) {
    case WEFT_I64: return read_element<int64_t>(*this, i);
    case WEFT_I32:
    case WEFT_QI32: return read_element<int32_t>(*this, i);
    case WEFT_I16:
    case WEFT_QI16: return read_element<int16_t>(*this, i);
    case WEFT_I8:
    case WEFT_QI8: return read_element<int8_t>(*this, i);
    case WEFT_BOOL: return bytes.at(i) != 0;
    default: return bytes.at(i);
  }
}

void Tensor::set_code(size_t i, int64_t code) {
  if (const size_t bits = narrow_bits(type)) {
    const size_t at = bit_position(*this, i);
    const int64_t mask = (1 << bits) - 1, least = least_narrow_code(type);
    const int64_t stored = std::clamp(code, least, least + mask) & mask;
    uint8_t& byte = bytes.at(at / 8);
    byte = (byte & ~(mask << at % 8)) | stored << at % 8;
    return;
  }
  switch (type) {
    case WEFT_I64: return write_element(*this, i, code);
    case WEFT_I32:
    case WEFT_QI32: return write_saturated<int32_t>(*this, i, code);
    case WEFT_I16:
    case WEFT_QI16: return write_saturated<int16_t>(*this, i, code);
    case WEFT_I8:
    case WEFT_QI8: return write_saturated<int8_t>(*this, i, code);
    case WEFT_BOOL: return write_saturated<uint8_t>(*this, i, code != 0);
    default: return write_saturated<uint8_t>(*this, i, code);
  }
}

float Tensor::scale_at(size_t i) const { return scales.empty() ? scale : scales.at(scale_position(*this, i)); }

int32_t Tensor::zero_point_at(size_t i) const {
  return zero_points.empty() ? zero_point : zero_points.at(scale_position(*this, i));
}

double Tensor::get(size_t i) const {
  if (type == WEFT_F32) return read_element<float>(*this, i);
  if (type == WEFT_F16) return fp16_ieee_to_fp32_value(read_element<uint16_t>(*this, i));
  if (type == WEFT_BF16) return std::bit_cast<float>(uint32_t{read_element<uint16_t>(*this, i)} << 16);
  return is_quantized() ? static_cast<double>(code(i) - zero_point_at(i)) * scale_at(i) : static_cast<double>(code(i));
}

void Tensor::set(size_t i, double real) {
  if (type == WEFT_F32) return write_element(*this, i, static_cast<float>(real));
  if (type == WEFT_F16) return write_element(*this, i, fp16_ieee_from_fp32_value(static_cast<float>(real)));
  if (type == WEFT_BF16) return write_element(*this, i, to_bf16(static_cast<float>(real)));
  const double steps = std::isnan(real) ? 0 : std::nearbyint(is_quantized() ? real / scale_at(i) : real);
  set_code(i, static_cast<int64_t>(std::clamp(steps, -0x1p62, 0x1p62)) + zero_point_at(i));
}

std::vector<double> Tensor::values() const {
  std::vector<double> all(size());
  for (size_t i = 0; i < all.size(); ++i) all[i] = get(i);
  return all;
}

size_t Tensor::offset(const Dims& index) const {
  size_t position = 0;
  for (size_t axis = 0; axis < dims.size(); ++axis) position = position * dims[axis] + index.at(axis);
  return position;
}

Dims Tensor::index(size_t offset) const {
  Dims index(dims.size());
  for (size_t axis = dims.size(); axis-- > 0; offset /= dims[axis]) index[axis] = offset % dims[axis];
  return index;
}

size_t Tensor::broadcast_offset(const Dims& index) const {
  size_t position = 0;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    position = position * dims[axis] + (dims[axis] == 1 ? 0 : index.at(index.size() - dims.size() + axis));
  }
  return position;
}

weft_tensor Tensor::describe(weft_role role) const {
  return {.type = type,
          .shape = to_shape(dims),
          .role = role,
          .data = role == WEFT_CONSTANT ? bytes.data() : nullptr,
          .quantization = {.scale = scale,
                           .zero_point = zero_point,
                           .scale_count = scales.size(),
                           .scales = scales.empty() ? nullptr : scales.data(),
                           .axis = scale_axis,
                           .block_size = block_size,
                           .zero_points = zero_points.empty() ? nullptr : zero_points.data()}};
}

Tensor make_tensor(const Dims& dims, const std::vector<double>& values, Tensor model) {
  model.resize(dims);
  for (size_t i = 0; i < model.size(); ++i) model.set(i, values.at(i));
  return model;
}

weft_shape to_shape(const Dims& dims) {
  weft_shape shape{dims.size(), {}};
  std::copy_n(dims.begin(), std::min<size_t>(dims.size(), WEFT_MAX_RANK), shape.dims);
  return shape;
}

Dims to_dims(const weft_shape& shape) { return {shape.dims, shape.dims + shape.rank}; }

}  // namespace weft::test
