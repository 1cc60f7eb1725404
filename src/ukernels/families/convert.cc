#include "ukernels/convert.h"

#include "ukernels/simd/simd.h"

namespace weft {

extern const ConvertKernels WEFT_EXPORTED(convert) = {};

}  // namespace weft
