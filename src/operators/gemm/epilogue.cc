#include "operators/gemm/epilogue.h"

#include "operators/elementwise/rows.h"

namespace weft {

Epilogue::Epilogue(TensorInfo result, Bounds bounds, std::vector<EpilogueStage> stages)
    : result_(std::move(result)), bounds_(bounds), stages_(std::move(stages)) {}

void Epilogue::move_residual_to_kernel() {
  if (stages_.empty() || !stages_[0].residual_bounds || clamps()) return;
  residual_ = stages_[0];
  bounds_ = *residual_->residual_bounds;
  stages_.erase(stages_.begin());
}

Requantization Epilogue::requantization() const {
  if (!is_quantized8(result_.type)) return {};
  const CodeRange codes = bounds_.codes(result_);
  const int32_t zero_point = result_.quantization.zero_point;
  return {static_cast<float>(codes.min - zero_point), static_cast<float>(codes.max - zero_point),
          signed_zero_point(result_), sign_flip(result_.type)};
}

const std::byte* Epilogue::residual(const Call& call, size_t pixel, size_t channel) const {
  return residual_ ? call.input(*residual_->input) + pixel * residual_stride() + channel * sizeof(float) : nullptr;
}

void Epilogue::apply(const Call& call, Range pixels, Range channels) const {
  const size_t size = element_size(result_.type), stride = result_.pixel_bytes();
  std::byte* data = call.output() + pixels.begin * stride + channels.begin * size;
  for (const EpilogueStage& stage : stages_) {
    ElementwiseBlock block{pixels.size(), channels.size(), {{data, stride, false}}, data, stride};
    if (stage.input) {
      const bool repeated = stage.operand.shape.channels() != result_.shape.channels();
      const size_t row_stride = stage.operand.shape.pixels() == 1 ? 0 : stage.operand.pixel_bytes();
      const std::byte* operand =
          call.input(*stage.input) + pixels.begin * row_stride + (repeated ? 0 : channels.begin * size);
      block.inputs[1] = {operand, row_stride, repeated};
      if (stage.operand_first) std::swap(block.inputs[0], block.inputs[1]);
    }
    run_joining_rows(stage.function, block, {{size, stage.input ? size : 0}, size});
  }
}

double Epilogue::cycles() const {
  double each = is_quantized8(result_.type) ? 0.3 : 0.15;
  for (const EpilogueStage& stage : stages_) each += stage.function.cycles_per_element;
  return each * static_cast<double>(result_.shape.elements());
}

std::optional<Range> Epilogue::reads(size_t input, Range pixels) const {
  if (residual_ && residual_->input == input) return pixels;
  for (const EpilogueStage& stage : stages_) {
    if (stage.input == input) return stage.operand.shape.pixels() == 1 ? Range{0, 1} : pixels;
  }
  return std::nullopt;
}

}  // namespace weft
