#include "ukernels/normalize.h"

#include "ukernels/simd/simd.h"

namespace weft {

extern const NormalizeKernels WEFT_EXPORTED(normalize) = {};

}  // namespace weft
