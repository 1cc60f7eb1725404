// Batched products whose right side changes with each invoke and meets too few rows to be worth packing.
#pragma once

#include <memory>

#include "base/machine.h"
#include "operators/gemm/epilogue.h"
#include "ukernels/kernels.h"
#include "weights/filter.h"

namespace weft {

bool suits_direct_product(const TensorInfo& left, const Filter& right, const TensorInfo& result);

// The right side is the input kPackedInput, dense and as it was given.
std::unique_ptr<Operator> make_direct_product(const Kernels& kernels, const Machine& machine, const TensorInfo& left,
                                              const Filter& right, Epilogue epilogue);

}  // namespace weft
