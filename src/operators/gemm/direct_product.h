// A batched fp32 product whose right side changes with each invoke and meets too few rows to be worth packing.
#pragma once

#include <memory>

#include "base/machine.h"
#include "operators/gemm/epilogue.h"
#include "ukernels/kernels.h"

namespace weft {

constexpr size_t kMostDirectProductRows = 6;

// The right side is the input kPackedInput, dense and as it was given. With `by_column` its matrices are stored as
// [columns][depth].
std::unique_ptr<Operator> make_direct_product(const Kernels& kernels, const Machine& machine, const TensorInfo& left,
                                              const Shape& right_batch, bool by_column, Epilogue epilogue);

}  // namespace weft
