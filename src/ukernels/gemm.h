#pragma once

namespace weft {

struct GemmKernels {};

}  // namespace weft
