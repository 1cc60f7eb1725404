#pragma once

namespace weft {

struct MovementKernels {};

}  // namespace weft
