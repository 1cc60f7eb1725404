// The family of kernels for fp16 arithmetic, which a runtime uses only on request.
#pragma once

#include "ukernels/depthwise.h"
#include "ukernels/elementwise.h"
#include "ukernels/gemm.h"

namespace weft {

// The most products in one fp16 sum. The GEMM adds up such sums, so that its error grows slowly with the depth.
constexpr size_t kMaxFp16Products = 64;

// Kernels that read, compute in and write fp16, and otherwise do as those of the same names in the other families. All
// are null at a level without such arithmetic.
struct Fp16Kernels {
  GemmKernel gemm;
  DepthwiseKernel depthwise[5];
  ElementwiseKernel add, subtract, multiply, prelu, clamp, leaky_relu, hard_swish;
};

}  // namespace weft
