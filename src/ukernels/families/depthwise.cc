#include "ukernels/depthwise.h"

#include "ukernels/simd/simd.h"

namespace weft {

extern const DepthwiseKernels WEFT_EXPORTED(depthwise) = {};

}  // namespace weft
