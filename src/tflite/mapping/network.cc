#include "tflite/mapping/network.h"

#include <algorithm>

#include "tflite/mapping/refusal.h"

namespace weft::tflite {
namespace {

constexpr size_t kMaxNameBytes = 80;

bool is_unary(const Operator& op) {
  return op.inputs.size() == 1 && op.outputs.size() == 1 && op.inputs[0] != kAbsent && op.outputs[0] != kAbsent;
}

}  // namespace

const char* type_name(Type type) {
  const char* name = schema::EnumNameType(type);
  return *name ? name : "UNKNOWN";
}

std::string operator_name(const Operator& op) {
  if (op.code == Builtin::CUSTOM && !op.custom_name.empty()) return op.custom_name;
  const char* name = schema::EnumNameBuiltin(op.code);
  return *name ? name : sentence("BUILTIN_", static_cast<int>(op.code));
}

uint32_t open_axes_of(std::span<const int32_t> signature) {
  uint32_t axes = 0;
  for (size_t axis = 0; axis < std::min<size_t>(signature.size(), WEFT_MAX_RANK); ++axis) {
    if (signature[axis] < 0) axes |= 1U << axis;
  }
  return axes;
}

std::optional<int64_t> declared_size(const Tensor& tensor, size_t rank, size_t axis) {
  if (tensor.dims.size() != rank || (tensor.open_axes >> axis & 1) != 0) return std::nullopt;
  return tensor.dims[axis];
}

std::string short_name(const Tensor& tensor) {
  if (tensor.name.size() <= kMaxNameBytes) return tensor.name;
  size_t size = kMaxNameBytes;
  while (size > 0 && (tensor.name[size] & 0xC0) == 0x80) --size;  // Not within a UTF-8 character.
  return tensor.name.substr(0, size) + "...";
}

std::string tensor_label(const Network& network, int index) {
  const std::string name = short_name(network.tensors[index]);
  return name.empty() ? sentence("tensor ", index) : sentence("tensor ", index, " (\"", name, "\")");
}

void mark_folded_constants(Network& network) {
  for (const Operator& op : network.operators) {
    if ((op.code != Builtin::DENSIFY && op.code != Builtin::DEQUANTIZE) || !is_unary(op)) continue;
    const Tensor& input = network.tensors[op.inputs[0]];
    Tensor& output = network.tensors[op.outputs[0]];
    const bool densified = input.folded_from != kAbsent && network.tensors[input.folded_from].type == input.type;
    if (!input.constant && !densified) continue;
    if (output.type != (op.code == Builtin::DENSIFY ? input.type : Type::FLOAT32)) continue;
    output.folded_from = input.constant ? op.inputs[0] : input.folded_from;
  }
}

bool is_folded(const Network& network, const Operator& op) {
  return is_unary(op) && network.tensors[op.outputs[0]].folded_from != kAbsent;
}

}  // namespace weft::tflite
