// The family of elementwise kernels with one input. elementwise.h has what they are given.
#pragma once

#include "ukernels/elementwise.h"

namespace weft {

constexpr float kMostSmallPower = 16;

struct UnaryKernels {
  // On floats.
  ElementwiseKernel clamp, abs, negate, square, sqrt, rsqrt, floor, ceil, round, truncate, sign;
  ElementwiseKernel exp, log, sin, cos, tanh, sigmoid, elu, leaky_relu, gelu, gelu_tanh, silu, hard_swish;
  ElementwiseKernel erf, softplus, tan, atan;
  // x to the power `alpha`, which is 1/2 or a whole number from 1 to kMostSmallPower.
  ElementwiseKernel small_power;
  // y = data[x], on bytes. No bounds.
  ElementwiseKernel look_up;
};

}  // namespace weft
