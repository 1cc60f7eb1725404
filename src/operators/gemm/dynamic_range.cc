#include "operators/gemm/dynamic_range.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "ukernels/integer_gemm.h"

namespace weft {
namespace {

DynamicQuantization quantization_for(float min, float max) {
  const auto scale = static_cast<float>((double{max} - min) / 255);
  if (!std::isfinite(scale)) return {NAN, 0, 0};
  if (scale < FLT_MIN) return {1, 1, 0};
  const float zero_point = std::clamp(std::nearbyint(-128 - min / scale), -128.0F, 127.0F);
  return {scale, 1 / scale, static_cast<int32_t>(zero_point)};
}

class DynamicRange final : public Operator {
 public:
  DynamicRange(const Kernels& kernels, TensorInfo input, size_t count)
      : kernels_(kernels.integer_gemm), input_(std::move(input)), count_(count) {}

  Work work() const override { return {.rows = count_, .cycles = static_cast<double>(input_.shape.elements()) / 4}; }
  std::string kernel_name() const override { return "dynamic_range"; }

  Fault run(Region region, const Call& call) const noexcept override {
    const size_t pixels = input_.shape.pixels() / count_, together = input_.dense() ? pixels : 1;
    for (size_t i = region.rows.begin; i < region.rows.end; ++i) {
      float min = 0, max = 0;
      for (size_t pixel = i * pixels; pixel < (i + 1) * pixels; pixel += together) {
        const auto* x = reinterpret_cast<const float*>(call.input(0) + pixel * input_.pixel_bytes());
        kernels_.find_range(x, together * input_.shape.channels(), &min, &max);
      }
      call.output<DynamicQuantization>()[i] = quantization_for(min, max);
    }
    return {};
  }

 private:
  const IntegerGemmKernels& kernels_;
  TensorInfo input_;
  size_t count_;
};

}  // namespace

TensorInfo dynamic_ranges(size_t count) { return {WEFT_I32, {count, sizeof(DynamicQuantization) / sizeof(int32_t)}}; }

std::unique_ptr<Operator> make_dynamic_range(const Kernels& kernels, const TensorInfo& input, size_t count) {
  return std::make_unique<DynamicRange>(kernels, input, count);
}

}  // namespace weft
