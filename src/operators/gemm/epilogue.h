// What follows the sums of a weighted operator: its bounds, and the elementwise nodes that were fused into it.
#pragma once

#include <optional>
#include <vector>

#include "base/tensor.h"
#include "operators/elementwise/function.h"
#include "operators/operator.h"
#include "ukernels/requantization.h"

namespace weft {

// An elementwise function applied to an operator's result while that is still in the cache.
struct EpilogueStage {
  ElementwiseFunction function;
  // A binary function's other operand: an input of the operator, with the result's pixels or one, and its channels
  // or one.
  std::optional<size_t> input;
  TensorInfo operand;
  bool operand_first = false;
  // Set on an fp32 add of two tensors of one shape, which a kernel may do in registers instead.
  std::optional<Bounds> residual_bounds;
};

// What becomes of the sums of a convolution or a matrix product.
class Epilogue {
 public:
  // `result` is the tensor before any stage, with the pixel stride of the operator's output.
  Epilogue(TensorInfo result, Bounds bounds, std::vector<EpilogueStage> stages = {});

  // For kernels that can add a residual: takes it out of the stages, if the first one is such an add.
  void move_residual_to_kernel();

  // The kernel's part.
  const TensorInfo& result() const { return result_; }
  Bounds bounds() const { return bounds_; }
  bool clamps() const { return !bounds_.are_open(); }
  Requantization requantization() const;
  size_t residual_stride() const { return residual_ ? residual_->operand.pixel_bytes() : 0; }
  const std::byte* residual(const Call& call, size_t pixel, size_t channel) const;

  // The rest.
  bool has_stages() const { return !stages_.empty(); }
  void apply(const Call& call, Range pixels, Range channels) const;
  double cycles() const;

  // As Operator::reads, for an input that only the epilogue reads.
  std::optional<Range> reads(size_t input, Range pixels) const;

 private:
  TensorInfo result_;
  Bounds bounds_;
  std::optional<EpilogueStage> residual_;
  std::vector<EpilogueStage> stages_;
};

// The xor that turns a tensor's 8-bit codes into int8_t ones, and its zero point after that.
constexpr uint8_t sign_flip(weft_type type) { return type == WEFT_QU8 ? 0x80 : 0; }
inline int32_t signed_zero_point(const TensorInfo& tensor) {
  return tensor.quantization.zero_point - sign_flip(tensor.type);
}

}  // namespace weft
