#include "ukernels/reduce.h"

#include "ukernels/simd/simd.h"

namespace weft {

extern const ReduceKernels WEFT_EXPORTED(reduce) = {};

}  // namespace weft
