#pragma once

namespace weft {

struct TransformerKernels {};

}  // namespace weft
