#pragma once

namespace weft {

struct WinogradKernels {};

}  // namespace weft
