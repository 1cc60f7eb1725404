#pragma once

namespace weft {

struct DepthwiseKernels {};

}  // namespace weft
