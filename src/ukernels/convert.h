#pragma once

namespace weft {

struct ConvertKernels {};

}  // namespace weft
