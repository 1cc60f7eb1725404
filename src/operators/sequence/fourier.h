// The discrete Fourier transform of any length, in time n log n.
#pragma once

#include <memory>

#include "base/memory.h"
#include "operators/operator.h"

namespace weft {

// Keeps the tables and each thread's scratch within a few hundred megabytes.
constexpr size_t kLongestFourierTransform = size_t{1} << 21;

// Floats [signals, length, parts] -> [signals, bins, 2]. With one part, the signals are real.
struct FourierProblem {
  size_t signals, length, parts, bins;
  bool inverse;
};

std::unique_ptr<Operator> make_fourier_transform(const FourierProblem& problem, const Allocator& allocator);

}  // namespace weft
