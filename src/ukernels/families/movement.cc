#include "ukernels/movement.h"

#include "ukernels/simd/simd.h"

namespace weft {

extern const MovementKernels WEFT_EXPORTED(movement) = {};

}  // namespace weft
