#include "ukernels/winograd.h"

#include "ukernels/simd/simd.h"

namespace weft {

extern const WinogradKernels WEFT_EXPORTED(winograd) = {};

}  // namespace weft
