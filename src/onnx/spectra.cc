#include "onnx/spectra.h"

#include <algorithm>
#include <cstring>
#include <numbers>

namespace weft::onnx {
namespace {

bool is_part_of_spectrum(const LinkedModel& linked, TensorIndex tensor) {
  constexpr std::string_view kMovements[] = {"Gather", "Identity", "Reshape",   "Slice",
                                             "Split",  "Squeeze",  "Transpose", "Unsqueeze"};
  constexpr size_t kMostMovements = 16;
  for (size_t step = 0; step < kMostMovements && tensor != kNoTensor; ++step) {
    const LinkedModel::Origin& origin = linked.origins[tensor];
    if (!origin.writer || origin.inputs.empty()) return false;
    const std::string_view type = origin.writer->op_type;
    if (type == "DFT" || type == "STFT") return true;
    if (std::ranges::count(kMovements, type) == 0) return false;
    tensor = origin.inputs[0];
  }
  return false;
}

// Whether `result` is op_type(x, number).
bool applies_number(const LinkedModel& linked, TensorIndex result, std::string_view op_type, TensorIndex x,
                    float number) {
  const LinkedModel::Origin* origin = linked.written_by(result, op_type, 2);
  const Tensor* operand = origin && origin->inputs[0] == x ? linked.constant_at(origin->inputs[1]) : nullptr;
  float value = 0;
  if (!operand || operand->type != DataType::kFloat || operand->data.size() != sizeof value) return false;
  std::memcpy(&value, operand->data.data(), sizeof value);
  return operand->dims.size() <= 1 && value == number;
}

}  // namespace

std::optional<std::vector<TensorIndex>> find_phase(const LinkedModel& linked, std::span<const TensorIndex> operands) {
  if (operands.size() != 3) return std::nullopt;
  const TensorIndex angle = operands[2];
  const LinkedModel::Origin* turned = linked.written_by(operands[1], "Where", 3);
  const LinkedModel::Origin* arctangent = linked.written_by(angle, "Atan", 1);
  const LinkedModel::Origin* quotient = arctangent ? linked.written_by(arctangent->inputs[0], "Div", 2) : nullptr;
  if (!turned || !quotient) return std::nullopt;

  constexpr float kPi = std::numbers::pi_v<float>;
  const TensorIndex imaginary = quotient->inputs[0], real = quotient->inputs[1];
  const bool is_atan2 = applies_number(linked, operands[0], "Less", real, 0) &&
                        applies_number(linked, turned->inputs[0], "Greater", imaginary, 0) &&
                        applies_number(linked, turned->inputs[1], "Add", angle, kPi) &&
                        applies_number(linked, turned->inputs[2], "Sub", angle, kPi);
  if (!is_atan2 || !is_part_of_spectrum(linked, imaginary) || !is_part_of_spectrum(linked, real)) return std::nullopt;
  return std::vector{imaginary, real};
}

void phase_of_spectrum(const Operation& op) { op.finish(binary(WEFT_OP_ATAN2, op.input(0), op.input(1))); }

}  // namespace weft::onnx
