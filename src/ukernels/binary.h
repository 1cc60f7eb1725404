// The family of elementwise kernels with two or three inputs. elementwise.h has what they are given.
#pragma once

#include "ukernels/elementwise.h"

namespace weft {

// On int32_t, wrapping around; the comparisons give bool. No bounds.
struct IntegerKernels {
  ElementwiseKernel add, subtract, multiply, minimum, maximum, squared_difference;
  ElementwiseKernel equal, not_equal, less, less_equal, greater, greater_equal;
};

struct BinaryKernels {
  // On floats.
  ElementwiseKernel add, subtract, multiply, divide, minimum, maximum, squared_difference, power, copy_sign,
      floor_divide, prelu, floor_modulo, remainder, atan2;
  // Floats to bool. No bounds.
  ElementwiseKernel equal, not_equal, less, less_equal, greater, greater_equal;
  // With a and b taken from their zero points, the result is this many steps, in fp32 and then rounded to even. They
  // must fit 30 bits.
  ElementwiseCodeKernels add_codes;       // a * factors[0] + b * factors[1]
  ElementwiseCodeKernels multiply_codes;  // (a * b) * factors[0]
  // (bool, if true, if false) on elements of 8 and of 32 bits. No bounds.
  ElementwiseKernel select8, select32;
  IntegerKernels i32;
  // The larger and the smaller of two codes. No bounds.
  ElementwiseCodeKernels maximum_codes, minimum_codes;
  // The steps are (a * factors[0] - b * factors[1])^2 / alpha, which need not fit.
  ElementwiseCodeKernels squared_difference_codes;
};

}  // namespace weft
