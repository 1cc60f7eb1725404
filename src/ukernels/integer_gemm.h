#pragma once

namespace weft {

struct IntegerGemmKernels {};

}  // namespace weft
