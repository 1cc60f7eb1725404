// Elementwise functions that change how numbers are stored.
#pragma once

#include <functional>

#include "base/tensor.h"
#include "operators/elementwise/function.h"

namespace weft {

// The table of a function of real values, from one 8-bit quantised encoding to another.
ByteTable tabulate_function(const std::function<double(double)>& function, const TensorInfo& input,
                            const TensorInfo& output, Bounds bounds);

// A tensor's real values as floats.
ElementwiseStage widening_stage(const TensorInfo& input, const Kernels& kernels);

// Floats to the nearest values of a tensor's type, or for bool whether they are not 0.
ElementwiseStage narrowing_stage(const TensorInfo& output, Bounds bounds, const Kernels& kernels);

// WEFT_OP_CONVERT or WEFT_OP_CAST between two encodings that have one scale each and at least 8 bits.
ElementwiseFunction conversion_function(weft_op op, TensorInfo input, TensorInfo output, Bounds bounds,
                                        const Kernels& kernels);

}  // namespace weft
