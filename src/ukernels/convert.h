// The family of elementwise kernels that change a type. elementwise.h has what they are given.
#pragma once

#include "ukernels/elementwise.h"

namespace weft {

struct ConvertKernels {
  // To floats. No bounds.
  ElementwiseKernel from_f16, from_bf16, from_i32, from_bool;
  ElementwiseCodeKernels dequantize;  // (x - zero_points[0]) * factors[0]
  ElementwiseKernel dequantize_i16;

  // From floats. Integers saturate, and NaN gives their zero.
  ElementwiseKernel to_f16, to_bf16, to_bool;
  ElementwiseKernel truncate_to_i32;
  ElementwiseCodeKernels quantize;  // x / factors[0] steps, rounded to even.
  ElementwiseKernel quantize_i16;

  // To int32_t, and from it by keeping the low bits. No bounds.
  ElementwiseCodeKernels widen_bytes;
  ElementwiseKernel low_bytes;
};

}  // namespace weft
