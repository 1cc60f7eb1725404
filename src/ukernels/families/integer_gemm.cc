#include "ukernels/integer_gemm.h"

#include "ukernels/simd/simd.h"

namespace weft {

extern const IntegerGemmKernels WEFT_EXPORTED(integer_gemm) = {};

}  // namespace weft
