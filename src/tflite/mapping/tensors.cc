#include "tflite/mapping/tensors.h"

#include <algorithm>
#include <cstring>

#include "tflite/mapping/refusal.h"
#include "tflite/mapping/sparse.h"

namespace weft::tflite {
namespace {

// A small file must not be able to ask for a huge allocation.
constexpr uint64_t kExpansionFactor = 100, kExpansionAllowance = 16 << 20;

constexpr size_t kBlockStep = 32;

std::optional<weft_type> element_type(Type type, bool quantized) {
  switch (type) {
    case Type::FLOAT32: return WEFT_F32;
    case Type::FLOAT16: return WEFT_F16;
    case Type::BFLOAT16: return WEFT_BF16;
    case Type::INT32: return WEFT_I32;
    case Type::INT64: return WEFT_I64;
    case Type::BOOL: return WEFT_BOOL;
    case Type::INT8: return quantized ? WEFT_QI8 : WEFT_I8;
    case Type::UINT8: return quantized ? WEFT_QU8 : WEFT_U8;
    case Type::INT4: return quantized ? std::optional(WEFT_QI4) : std::nullopt;
    case Type::UINT4: return quantized ? std::optional(WEFT_QU4) : std::nullopt;
    default: return std::nullopt;
  }
}

bool has_nibbles(weft_type type) { return type == WEFT_QI4 || type == WEFT_QU4; }
bool has_scales(weft_type type) { return type == WEFT_QI8 || type == WEFT_QU8 || has_nibbles(type); }

size_t byte_size(weft_type type, const weft_shape& shape) {
  size_t bytes = 0;
  require(weft_get_byte_size(type, &shape, &bytes));
  return bytes;
}

size_t row_length(const weft_shape& shape) { return shape.rank ? shape.dims[shape.rank - 1] : 1; }

// Where element `i` is, in nibbles, when each row is padded to a whole byte.
size_t padded_position(size_t i, size_t row) { return i + i / row * (row % 2); }
int nibble_at(const uint8_t* packed, size_t position) { return packed[position / 2] >> (position % 2 * 4) & 15; }

}  // namespace

size_t element_count(const weft_shape& shape) { return byte_size(WEFT_U8, shape); }

weft_shape to_shape(std::span<const int32_t> dims) {
  if (dims.size() > WEFT_MAX_RANK) refuse("a tensor has rank ", dims.size(), ", and the limit is ", WEFT_MAX_RANK);
  weft_shape shape{};
  for (const int32_t size : dims) {
    if (size < 0) refuse("a tensor has the dimension ", size);
    shape.dims[shape.rank++] = size;
  }
  return shape;
}

Tensors::Tensors(const Network& network)
    : network_(network), bytes_left_(kExpansionAllowance + kExpansionFactor * network.stored_bytes) {}

weft_tensor Tensors::encoding(int index) const {
  const Tensor& tensor = network_.tensors[index];
  const Scales& scales = tensor.scales;
  if (tensor.obstacle) refuse(tensor_label(network_, index), " ", tensor.obstacle);
  const auto type = element_type(tensor.type, !scales.values.empty() || scales.scale_tensor != kAbsent);
  if (!type) refuse(tensor_label(network_, index), " has the unsupported type ", type_name(tensor.type));
  weft_tensor described{.type = *type};
  if (!has_scales(*type)) return described;
  if (scales.scale_tensor != kAbsent && !tensor.constant)
    refuse(tensor_label(network_, index), " ", kForeignQuantization);

  const int64_t zero_point = scales.zero_points.empty() ? 0 : scales.zero_points[0];
  if (std::ranges::any_of(scales.zero_points, [&](int64_t other) { return other != zero_point; })) {
    refuse(tensor_label(network_, index), " has zero points that differ by channel");
  }
  weft_quantization& quantization = described.quantization;
  quantization.zero_point = static_cast<int32_t>(std::clamp<int64_t>(zero_point, INT32_MIN, INT32_MAX));
  if (scales.values.size() == 1) {
    quantization.scale = scales.values[0];
  } else if (!scales.values.empty()) {
    quantization.scale_count = scales.values.size();
    quantization.scales = scales.values.data();
    quantization.axis = static_cast<uint32_t>(scales.axis);
  }
  return described;
}

weft_tensor Tensors::constant(int index) {
  if (network_.tensors[index].scales.scale_tensor != kAbsent) return constant_in_blocks(index);
  weft_tensor tensor = encoding(index);
  tensor.role = WEFT_CONSTANT;
  tensor.shape = to_shape(network_.tensors[index].dims);
  tensor.data = elements(index, tensor);
  return tensor;
}

Numbers Tensors::numbers(int index) const {
  if (index == kAbsent) return {};
  const Tensor& tensor = network_.tensors[index];
  const size_t bits = bit_width(tensor.type);
  if (!tensor.constant || tensor.sparse || bits == 0)
    refuse(tensor_label(network_, index), " must be constant numbers");
  const size_t count = element_count(to_shape(tensor.dims));
  if (count > tensor.data.size() * 8 / bits) damaged(tensor_label(network_, index), " has too few bytes for its shape");
  return {tensor.type, tensor.data.data(), count};
}

CodedArray Tensors::blocks(int index) const {
  const Scales& scales = network_.tensors[index].scales;
  CodedArray array{numbers(index), numbers(scales.scale_tensor), numbers(scales.zero_point_tensor)};
  array.shape = to_shape(network_.tensors[index].dims);
  std::vector<int32_t> block = scales.block_shape;
  if (block.size() > array.shape.rank || std::ranges::any_of(block, [](int32_t side) { return side <= 0; })) {
    refuse(tensor_label(network_, index), " needs blocks with positive sides and no more axes than itself");
  }
  block.insert(block.begin(), array.shape.rank - block.size(), 1);
  array.block = to_shape(block);
  const size_t count = array.block_count();
  if (array.scales.count != count || (array.zero_points.count > 1 && array.zero_points.count != count)) {
    refuse(tensor_label(network_, index), " has ", count, " blocks and ", array.scales.count, " scales");
  }
  return array;
}

// Weft has kernels for signed 4-bit blocks that lie within rows. Any others are expanded to floats.
weft_tensor Tensors::constant_in_blocks(int index) {
  const CodedArray array = blocks(index);
  const size_t length = array.block.dims[1];
  const bool within_rows = array.shape.rank == 2 && array.block.dims[0] == 1 && array.shape.dims[1] % length == 0;
  weft_tensor tensor{.type = WEFT_F32, .shape = array.shape, .role = WEFT_CONSTANT};
  if (array.codes.type != Type::INT4 || array.zero_points.count != 0 || !within_rows || length % kBlockStep != 0) {
    auto* values = reinterpret_cast<float*>(allocate(byte_size(WEFT_F32, array.shape)));
    array.write_real_values(values);
    tensor.data = values;
    return tensor;
  }
  const int holder = network_.tensors[index].scales.scale_tensor;
  const weft_tensor scales{.type = encoding(holder).type, .shape = to_shape(network_.tensors[holder].dims)};
  tensor.type = WEFT_QI4;
  tensor.data = elements(index, tensor);
  tensor.quantization = {.scale_count = array.scales.count,
                         .scales = elements(holder, scales),
                         .scale_type = scales.type,
                         .block_size = length};
  charge(array.scales.count * sizeof(float));  // The subgraph copies them for each tensor that shares them.
  return tensor;
}

const void* Tensors::elements(int index, const weft_tensor& tensor) {
  if (const auto known = elements_.find(index); known != elements_.end()) return known->second;
  const Tensor& stored = network_.tensors[index];
  const size_t count = element_count(tensor.shape), element_bytes = byte_size(tensor.type, {});
  if (count == 0) return nullptr;
  // The file packs nibbles without regard to rows.
  const size_t bytes = has_nibbles(tensor.type) ? (count + 1) / 2 : count * element_bytes;
  const void* data = stored.data.data();
  if (stored.sparse) {
    if (has_nibbles(tensor.type)) refuse(tensor_label(network_, index), " is sparse and has 4 bits");
    uint8_t* dense = allocate(bytes);
    if (!scatter_sparse(stored, element_bytes, dense)) {
      damaged("the sparse layout of ", tensor_label(network_, index), " does not fit its shape and data");
    }
    data = dense;
  } else if (stored.data.size() < bytes) {
    damaged(tensor_label(network_, index), " has ", stored.data.size(), " bytes, but its shape needs ", bytes);
  } else if (has_nibbles(tensor.type) && row_length(tensor.shape) % 2 != 0) {
    data = pad_nibble_rows(stored.data.data(), tensor.shape);
  } else if (reinterpret_cast<uintptr_t>(data) % element_bytes != 0) {
    data = std::memcpy(allocate(bytes), data, bytes);
  }
  return elements_[index] = data;
}

const void* Tensors::pad_nibble_rows(const uint8_t* packed, const weft_shape& shape) {
  uint8_t* padded = allocate(byte_size(WEFT_QI4, shape));
  for (size_t i = 0, count = element_count(shape); i < count; ++i) {
    const size_t position = padded_position(i, row_length(shape));
    padded[position / 2] |= nibble_at(packed, i) << (position % 2 * 4);
  }
  return padded;
}

weft_tensor Tensors::widen_nibbles(weft_tensor packed) {
  const size_t count = element_count(packed.shape);
  uint8_t* codes = allocate(count);
  for (size_t i = 0; i < count; ++i) {
    const int nibble =
        nibble_at(static_cast<const uint8_t*>(packed.data), padded_position(i, row_length(packed.shape)));
    codes[i] = static_cast<uint8_t>((nibble ^ 8) - 8);
  }
  packed.type = WEFT_QI8;
  packed.data = codes;
  return packed;
}

void Tensors::charge(size_t bytes) {
  if (bytes > bytes_left_) refuse("the constants would expand to over ", kExpansionFactor, " times the model's size");
  bytes_left_ -= bytes;
}

uint8_t* Tensors::allocate(size_t bytes) {
  charge(bytes);
  return reinterpret_cast<uint8_t*>(owned_.emplace_back(bytes / sizeof(uint64_t) + 1).data());
}

}  // namespace weft::tflite
