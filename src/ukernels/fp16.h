#pragma once

#include "ukernels/gemm.h"

namespace weft {

// Kernels that compute in fp16. All are null at a level without such arithmetic.
struct Fp16Kernels {
  GemmKernel gemm;
};

}  // namespace weft
