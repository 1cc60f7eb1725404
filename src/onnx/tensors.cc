#include "onnx/tensors.h"

#include <cstring>

namespace weft::onnx {
namespace {

using namespace model;

struct TypeFacts {
  const char* name;
  size_t bits;
  std::optional<weft_type> type;
};

// By ONNX's numbers.
constexpr TypeFacts kTypeFacts[] = {{"undefined", 0},
                                    {"float", 32, WEFT_F32},
                                    {"uint8", 8, WEFT_U8},
                                    {"int8", 8, WEFT_I8},
                                    {"uint16", 16},
                                    {"int16", 16, WEFT_I16},
                                    {"int32", 32, WEFT_I32},
                                    {"int64", 64, WEFT_I64},
                                    {"string", 0},
                                    {"bool", 8, WEFT_BOOL},
                                    {"float16", 16, WEFT_F16},
                                    {"double", 64},
                                    {"uint32", 32},
                                    {"uint64", 64},
                                    {"complex64", 64},
                                    {"complex128", 128},
                                    {"bfloat16", 16, WEFT_BF16},
                                    {"float8e4m3fn", 8},
                                    {"float8e4m3fnuz", 8},
                                    {"float8e5m2", 8},
                                    {"float8e5m2fnuz", 8},
                                    {"uint4", 4},
                                    {"int4", 4},
                                    {"float4e2m1", 4},
                                    {"float8e8m0", 8},
                                    {"uint2", 2},
                                    {"int2", 2}};

const TypeFacts* facts_of(DataType type) {
  const auto index = static_cast<size_t>(type);
  return index < std::size(kTypeFacts) ? &kTypeFacts[index] : nullptr;
}

const uint8_t* narrow_doubles(const uint8_t* doubles, size_t count, Builder& builder) {
  uint8_t* floats = builder.allocate(count * sizeof(float));
  for (size_t i = 0; i < count; ++i) {
    double wide = 0;
    std::memcpy(&wide, doubles + i * sizeof wide, sizeof wide);
    const auto narrow = static_cast<float>(wide);
    std::memcpy(floats + i * sizeof narrow, &narrow, sizeof narrow);
  }
  return floats;
}

}  // namespace

std::string type_name(DataType type) {
  const TypeFacts* facts = facts_of(type);
  return facts ? facts->name : sentence("type ", static_cast<int32_t>(type));
}

size_t bits_of(DataType type) { return facts_of(type) ? facts_of(type)->bits : 0; }

std::optional<weft_type> element_type(DataType type) { return facts_of(type) ? facts_of(type)->type : std::nullopt; }

std::optional<weft_type> code_type(DataType type) {
  switch (type) {
    case DataType::kUint4: return WEFT_QU4;
    case DataType::kInt4: return WEFT_QI4;
    case DataType::kUint2: return WEFT_QU2;
    case DataType::kInt2: return WEFT_QI2;
    default: return std::nullopt;
  }
}

weft_type require_type(int64_t number) {
  const auto type = static_cast<DataType>(std::clamp<int64_t>(number, -1, INT32_MAX));
  const std::optional<weft_type> element = element_type(type);
  if (!element) refuse("Weft does not compute in ", type_name(type));
  return *element;
}

std::optional<TensorType> declared_type(const ValueInfo& info) {
  const std::optional<weft_type> element = element_type(info.type);
  if (!element) return std::nullopt;
  TensorType declared{*element};
  if (!info.dims) return declared;
  if (info.dims->size() > WEFT_MAX_RANK) return std::nullopt;
  declared.shape = {};
  for (const Dimension& dimension : *info.dims) {
    if (dimension.size > INT32_MAX) return std::nullopt;
    if (dimension.size < 0) declared.open_axes |= 1U << declared.shape.rank;
    declared.shape.dims[declared.shape.rank++] = dimension.size < 0 ? 1 : dimension.size;
  }
  return declared;
}

Value define_constant(const Tensor& tensor, uint64_t key, Builder& builder) {
  const std::optional<weft_type> codes = code_type(tensor.type);
  const bool doubles = tensor.type == DataType::kDouble;
  weft_tensor constant{.shape = to_shape(tensor.dims), .data = tensor.data.data(), .key = key};
  constant.type = codes ? *codes : doubles ? WEFT_F32 : require_type(static_cast<int64_t>(tensor.type));

  const size_t count = element_count(constant.shape), bits = bits_of(tensor.type);
  const uint64_t bytes = (uint64_t{count} * bits + 7) / 8;
  if (tensor.data.size() != bytes) {
    damaged("the constant ", quoted_name(tensor.name), " has ", tensor.data.size(), " bytes, but its shape needs ",
            bytes);
  }
  if (doubles) constant.data = narrow_doubles(tensor.data.data(), count, builder);
  if (codes) {
    constant.quantization.scale = 1;
    constant.data = builder.rows_on_bytes(tensor.data.data(), constant.type, constant.shape);
  }
  constant.persistent = constant.data == tensor.data.data();
  return builder.constant(constant);
}

}  // namespace weft::onnx
