#pragma once

#include "ukernels/elementwise.h"

namespace weft {

struct BinaryKernels {
  ElementwiseKernel add, multiply, prelu;
};

}  // namespace weft
