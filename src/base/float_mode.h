#pragma once

#include <cstdint>

namespace weft {

// While it lives, this thread flushes denormals to zero, rounds to nearest and traps nothing.
class KernelFloatMode {
 public:
  KernelFloatMode();
  ~KernelFloatMode();
  KernelFloatMode(const KernelFloatMode&) = delete;
  KernelFloatMode& operator=(const KernelFloatMode&) = delete;

 private:
  uintptr_t saved_;
};

}  // namespace weft
