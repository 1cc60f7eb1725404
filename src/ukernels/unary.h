#pragma once

#include "ukernels/elementwise.h"

namespace weft {

struct UnaryKernels {
  // On floats.
  ElementwiseKernel clamp, abs, negate, square, sqrt, rsqrt, floor, ceil, round, truncate, sign;
  ElementwiseKernel exp, log, sin, cos, tanh, sigmoid, elu, leaky_relu, gelu, gelu_tanh, silu, hard_swish;
  // y = data[x], on bytes. No bounds.
  ElementwiseKernel look_up;
};

}  // namespace weft
