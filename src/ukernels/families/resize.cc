#include "ukernels/resize.h"

#include "ukernels/simd/simd.h"

namespace weft {

extern const ResizeKernels WEFT_EXPORTED(resize) = {};

}  // namespace weft
