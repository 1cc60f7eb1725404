// Compiled once for each level: gathers its families into its table.
#include "ukernels/kernels.h"
#include "ukernels/simd/simd.h"

namespace weft {

#define WEFT_IMPORT_FAMILY(Family, name) extern const Family WEFT_EXPORTED(name);
WEFT_KERNEL_FAMILIES(WEFT_IMPORT_FAMILY)

#define WEFT_LIST_FAMILY(Family, name) WEFT_EXPORTED(name),
extern const Kernels WEFT_EXPORTED(kernels) = {WEFT_LEVEL_NAME, kLanes, WEFT_KERNEL_FAMILIES(WEFT_LIST_FAMILY)};

}  // namespace weft
