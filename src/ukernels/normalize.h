#pragma once

namespace weft {

struct NormalizeKernels {};

}  // namespace weft
