#pragma once

// What a layer gains from wide vectors depends on how well its channels fill them, and on the processor.

#include <span>

#include "ukernels/gemm.h"
#include "ukernels/kernels.h"

namespace weft {

// A kernel's rate on this processor.
double multiply_adds_per_cycle(const GemmKernel& kernel);

// Among a level's tiles for one format, the one that is fastest for weights of this size.
const GemmKernel& best_tile(std::span<const GemmKernel> tiles, size_t columns, size_t depth);

// The given level, or its narrower one where that is faster for a float GEMM with this many columns.
const Kernels& level_for_columns(const Kernels& kernels, size_t columns);

// The same, for a depthwise convolution.
const Kernels& level_for_channels(const Kernels& kernels, size_t channels);

}  // namespace weft
