#pragma once

namespace weft {

struct PoolingKernels {};

}  // namespace weft
