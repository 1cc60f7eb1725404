#include "ukernels/gemm.h"

#include "ukernels/simd/simd.h"

namespace weft {

extern const GemmKernels WEFT_EXPORTED(gemm) = {};

}  // namespace weft
