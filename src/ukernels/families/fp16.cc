#include "ukernels/fp16.h"

#include "ukernels/simd/simd.h"

namespace weft {

extern const Fp16Kernels WEFT_EXPORTED(fp16) = {};

}  // namespace weft
