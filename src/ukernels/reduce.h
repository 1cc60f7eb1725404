#pragma once

namespace weft {

struct ReduceKernels {};

}  // namespace weft
