// Kernels that combine the rows or the columns of a matrix into totals.
#pragma once

#include <cstddef>
#include <cstdint>

namespace weft {

// A byte is read as unsigned and exclusive-ored with `flip`. Only squares and products take `zero` from it first, and
// only products apply `scale`.
struct ReducedCodes {
  int32_t flip, zero;
  float scale;
};

// A matrix of elements to be combined into running totals. A total does not depend on which others are in the call.
struct ReduceBlock {
  const void* input;
  size_t rows, columns;
  size_t row_stride;  // In bytes.
  void* totals;
  uint32_t position;  // How many elements each total has taken in already.
  ReducedCodes codes;
};

// The most rows for one call of a `down` kernel. Its elements form a partial result that then joins the total, which
// keeps float sums precise, sums of squared bytes within 32 bits, and the next strip's cache lines near.
constexpr size_t kMostReducedRows = 256;
// Likewise for byte_sum and byte_max, which make their own bands.
constexpr size_t kMostExactRows = size_t{1} << 16;

using ReduceKernel = void (*)(const ReduceBlock&);

struct ReduceKernelPair {
  ReduceKernel down;   // totals[c] takes in column c.
  ReduceKernel along;  // totals[r] takes in row r.
};

struct ReduceKernels {
  // Floats into float totals.
  ReduceKernelPair sum, sum_of_squares, product, min, max;
  // Bytes into int64_t totals.
  ReduceKernelPair byte_sum, byte_sum_of_squares, byte_max;
  // Into int64_t totals, which keep the highest key. A key ends in the 32 bits of ~position, after a rank that rises
  // with the element, or falls with it if `flip` is -1. NaN ranks highest. Bytes are flipped as above.
  ReduceKernelPair float_arg_max, i32_arg_max, byte_arg_max;
};

}  // namespace weft
