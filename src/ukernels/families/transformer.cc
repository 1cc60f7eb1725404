#include "ukernels/transformer.h"

#include "ukernels/simd/simd.h"

namespace weft {

extern const TransformerKernels WEFT_EXPORTED(transformer) = {};

}  // namespace weft
