// Compiled once for each level: gathers its families into its table.
#include "ukernels/kernels.h"
#include "ukernels/simd/simd.h"

namespace weft {

// The build names the level that serves each family.
#define WEFT_SERVED(name) WEFT_PASTE(WEFT_LEVEL_OF_##name, name)

#define WEFT_IMPORT_FAMILY(Family, name) extern const Family WEFT_SERVED(name);
WEFT_KERNEL_FAMILIES(WEFT_IMPORT_FAMILY)

#ifdef WEFT_NARROWER
extern const Kernels WEFT_NARROWER;
constexpr const Kernels* kNarrower = &WEFT_NARROWER;
#else
constexpr const Kernels* kNarrower = nullptr;
#endif

#define WEFT_LIST_FAMILY(Family, name) WEFT_SERVED(name),
extern const Kernels WEFT_EXPORTED(kernels) = {WEFT_LEVEL_NAME, kLanes, kNarrower,
                                               WEFT_KERNEL_FAMILIES(WEFT_LIST_FAMILY)};

}  // namespace weft
