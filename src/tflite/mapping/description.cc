#include "tflite/mapping/description.h"

namespace weft::tflite {
namespace {

std::optional<weft_type> unscaled_type(Type type) {
  switch (type) {
    case Type::FLOAT32: return WEFT_F32;
    case Type::FLOAT16: return WEFT_F16;
    case Type::BFLOAT16: return WEFT_BF16;
    case Type::BOOL: return WEFT_BOOL;
    case Type::INT8: return WEFT_I8;
    case Type::UINT8: return WEFT_U8;
    case Type::INT16: return WEFT_I16;
    case Type::INT32: return WEFT_I32;
    case Type::INT64:
    case Type::COMPLEX64: return WEFT_I64;
    default: return std::nullopt;
  }
}

}  // namespace

const char* type_name(Type type) {
  const char* name = schema::EnumNameType(type);
  return *name ? name : "UNKNOWN";
}

std::string operator_name(const Operator& op) {
  if (!op.custom_name.empty()) return op.custom_name;
  const char* name = schema::EnumNameBuiltin(op.code);
  return *name ? name : sentence("BUILTIN_", static_cast<int>(op.code));
}

std::string tensor_label(const Graph& graph, int index) {
  const std::string& name = graph.tensors[index].name;
  return name.empty() ? sentence("tensor ", index) : sentence("tensor ", index, " (", model::quoted_name(name), ")");
}

weft_shape declared_shape(const Tensor& tensor) {
  const size_t rank = tensor.dims.size();
  if (rank > WEFT_MAX_RANK) refuse("a tensor has rank ", rank, ", and the limit is ", WEFT_MAX_RANK);
  weft_shape shape{};
  for (const int32_t size : tensor.dims) {
    if (size < 0) refuse("a tensor has the dimension ", size);
    shape.dims[shape.rank++] = size;
  }
  return shape;
}

uint32_t open_axes_of(std::span<const int32_t> signature) {
  uint32_t axes = 0;
  for (size_t axis = 0; axis < std::min<size_t>(signature.size(), WEFT_MAX_RANK); ++axis) {
    if (signature[axis] < 0) axes |= 1U << axis;
  }
  return axes;
}

std::optional<int64_t> declared_size(const Tensor& tensor, size_t rank, size_t axis) {
  if (tensor.dims.size() != rank || axis >= rank || (tensor.open_axes >> axis & 1) != 0) return std::nullopt;
  return tensor.dims[axis];
}

std::optional<Encoding> encoding_of(const Tensor& tensor) {
  const std::optional<weft_type> type = unscaled_type(tensor.type);
  if (!type || tensor.obstacle) return std::nullopt;
  // On wider integers a scale counts only for some operators, which ask for it.
  if (*type != WEFT_I8 && *type != WEFT_U8 && *type != WEFT_I16) return *type;
  const Scales& scales = tensor.scales;
  if (scales.several()) return std::nullopt;
  if (scales.values.empty() || scales.values[0] == 0) return *type;
  const int64_t zero_point = scales.zero_points.empty() ? 0 : scales.zero_points[0];
  const weft_quantization quantization{
      .scale = scales.values[0],
      .zero_point = static_cast<int32_t>(std::clamp<int64_t>(zero_point, INT32_MIN, INT32_MAX))};
  if (*type == WEFT_I16) return Encoding(WEFT_QI16, quantization);
  return Encoding(*type == WEFT_I8 ? WEFT_QI8 : WEFT_QU8, quantization);
}

std::string explain_unusable(const Graph& graph, int index) {
  const Tensor& tensor = graph.tensors[index];
  const std::string label = tensor_label(graph, index);
  if (tensor.obstacle) return sentence(label, " ", tensor.obstacle);
  if (tensor.scales.several() && unscaled_type(tensor.type)) return label + " has several scales but is not constant";
  return sentence(label, " has the unsupported type ", type_name(tensor.type));
}

}  // namespace weft::tflite
