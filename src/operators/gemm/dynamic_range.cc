#include "operators/gemm/dynamic_range.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "ukernels/integer_gemm.h"

namespace weft {
namespace {

DynamicQuantization quantization_for(float min, float max) {
  // Rounded as ONNX defines it. Halving is exact, and keeps the widest range finite.
  const float scale = (max / 2 - min / 2) / 127.5F;
  if (!std::isfinite(scale)) return {NAN, 0};
  if (scale < FLT_MIN) return {1, 0};
  const float zero_point = std::clamp(std::nearbyint(-min / scale) - 128, -128.0F, 127.0F);
  return {scale, static_cast<int32_t>(zero_point)};
}

class DynamicRange final : public Operator {
 public:
  DynamicRange(const Kernels& kernels, TensorInfo input, size_t count, bool shared)
      : kernels_(kernels.integer_gemm),
        input_(std::move(input)),
        count_(shared ? 1 : count),
        copies_(shared ? count : 1) {}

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
      std::fill_n(call.output<DynamicQuantization>() + i, copies_, quantization_for(min, max));
    }
    return {};
  }

 private:
  const IntegerGemmKernels& kernels_;
  TensorInfo input_;
  size_t count_, copies_;
};

}  // namespace

TensorInfo dynamic_ranges(size_t count) { return {WEFT_I32, {count, sizeof(DynamicQuantization) / sizeof(int32_t)}}; }

std::unique_ptr<Operator> make_dynamic_range(const Kernels& kernels, const TensorInfo& input, size_t count,
                                             bool shared) {
  return std::make_unique<DynamicRange>(kernels, input, count, shared);
}

}  // namespace weft
