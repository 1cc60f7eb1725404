// What a layer gains from wide vectors depends on how well its channels fill them, and on the processor.
#pragma once

#include <span>

#include "base/machine.h"
#include "ukernels/gemm.h"
#include "ukernels/kernels.h"

namespace weft {

// A kernel's rate on this processor.
double multiply_adds_per_cycle(const GemmKernel& kernel, const Machine& machine);

// Among a level's tiles for one format, the one that is fastest for weights of this size.
const GemmKernel& best_tile(std::span<const GemmKernel> tiles, const Machine& machine, size_t columns, size_t depth);

// The given level, or its narrower one where that is faster for a float GEMM with this many columns.
const Kernels& level_for_columns(const Kernels& kernels, const Machine& machine, size_t columns);

// The same, for a depthwise convolution.
const Kernels& level_for_channels(const Kernels& kernels, const Machine& machine, size_t channels);

}  // namespace weft
