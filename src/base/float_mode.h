// The floating-point mode that Weft computes in. Each entry point and each worker sets it, and puts the host's back.
#pragma once

#include <cstdint>

namespace weft {

// While it lives, this thread rounds to nearest and traps nothing, whatever the host has set.
class FloatMode {
 public:
  enum Mode { kDefault, kFlushDenormals };

  explicit FloatMode(Mode mode);
  ~FloatMode();
  FloatMode(const FloatMode&) = delete;
  FloatMode& operator=(const FloatMode&) = delete;

 private:
  uintptr_t saved_;
};

// The mode in which operators run.
struct KernelFloatMode : FloatMode {
  KernelFloatMode() : FloatMode(kFlushDenormals) {}
};

}  // namespace weft
