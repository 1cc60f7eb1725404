// Made-up inputs and weights for the program's demo and benchmarks.
#pragma once

#include <cstdint>

namespace weft::cli {

// Uniform numbers, the same on every platform.
class Noise {
 public:
  double between(double least, double most) {
    state_ = state_ * 6364136223846793005U + 1442695040888963407U;
    return least + (most - least) * static_cast<double>(state_ >> 40) * 0x1p-24;
  }

 private:
  uint64_t state_ = 1;
};

}  // namespace weft::cli
