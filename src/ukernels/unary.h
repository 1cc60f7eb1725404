#pragma once

#include "ukernels/elementwise.h"

namespace weft {

struct UnaryKernels {
  ElementwiseKernel clamp, negate, hard_swish;
};

}  // namespace weft
