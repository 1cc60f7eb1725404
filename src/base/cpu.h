#pragma once

#include <cstddef>

namespace weft {

// The defaults are safe on any processor, and stand where detection fails.
struct Cpu {
  bool sse2 = false;
  bool avx2 = false;  // With FMA and F16C, and enabled by the operating system.
  bool neon = false;
  bool neon_dot = false;
  size_t l1_bytes = size_t{32} << 10;
  size_t l2_bytes = size_t{256} << 10;  // One core's share.
};

// Detected once.
const Cpu& host_cpu();

}  // namespace weft
