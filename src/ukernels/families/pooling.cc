#include "ukernels/pooling.h"

#include "ukernels/simd/simd.h"

namespace weft {

extern const PoolingKernels WEFT_EXPORTED(pooling) = {};

}  // namespace weft
