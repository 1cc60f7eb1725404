#pragma once

namespace weft {

struct ResizeKernels {};

}  // namespace weft
