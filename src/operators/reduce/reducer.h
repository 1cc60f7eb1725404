// Which kernels and which last step a reduction of some type takes.
#pragma once

#include <functional>
#include <string>

#include "base/tensor.h"
#include "ukernels/kernels.h"
#include "ukernels/reduce.h"

namespace weft {

// The arithmetic of a reduction, apart from its geometry: how totals start, take in elements, and become results.
struct Reducer {
  ReduceKernelPair kernels;
  void (*start)(void* totals, size_t count);
  std::function<void(void* totals, size_t count, void* results)> finish;
  double element_cycles = 0.15, result_cycles = 1;
  ReducedCodes codes{};
  std::string name;
  size_t most_rows = kMostReducedRows;  // For one call of the `down` kernel.
};

// No total is larger.
constexpr size_t kTotalBytes = 8;

// `count` elements go into each result.
Reducer make_reducer(weft_op op, const TensorInfo& input, size_t count, const TensorInfo& output, Bounds bounds,
                     const Kernels& kernels);

}  // namespace weft
