// Matrix products with exact integer sums, and the kernels that prepare their inputs.
#pragma once

#include "ukernels/gemm.h"

namespace weft {

// A float x has the int8_t code round(x / scale) + zero_point, saturated.
struct DynamicQuantization {
  float scale;
  int32_t zero_point;
};

// Prepare a kernel's inputs. A 16-bit input is its code less the zero point; a byte input is an int8_t code.
struct InputKernels {
  // The codes, once xor-ed with `flip`, are int8_t.
  void (*from_codes)(const void* codes, size_t count, uint8_t flip, int32_t zero_point, void* inputs);
  void (*from_floats)(const float* x, size_t count, const DynamicQuantization& quantization, void* inputs);
};

// Up to this length, the codes of `to_fine_shorts` average 250 or more.
constexpr size_t kMaxFineRow = 1 << 16;

// One row times a matrix of 8-bit codes that is read as it is stored, requantised as GemmResult::kCodes is.
struct CodeProduct {
  size_t columns, depth;
  const int32_t* row;  // Less its zero point, and followed by zeros up to a whole vector.
  const uint8_t* matrix;
  size_t matrix_stride;
  bool by_column;  // The matrix is [columns][depth].
  uint8_t flip;    // The matrix's codes are unsigned once xor-ed with this.
  int32_t start;   // Of each sum: minus the row's sum times the zero point of those unsigned codes.
  float scale;
  Requantization requantization;
  void* output;
};

constexpr int32_t kMostTamePair = INT16_MAX / UINT8_MAX;

struct IntegerGemmKernels {
  GemmKernel i16[2], i8, narrow_i8;
  GemmKernel slim_i8;  // May be null. It takes long runs of inputs, and at most half of a panel's columns.
  // Null where there is a byte dot product. It adds the products at depths 2k and 2k + 1 in 16 bits, so it takes only
  // weights whose pairs add up to no more than kMostTamePair, in magnitude.
  GemmKernel tame_i8;
  GemmKernel i4, i2, deep_i16, deep_i8;
  InputKernels to_bytes, to_shorts;
  InputKernels to_unsigned_bytes;  // Null, except where a kI8 kernel of bytes takes each code plus 128, as uint8_t.
  // Quantises a row to int16_t codes with no zero point, and returns their scale, which is NaN if the row is not
  // finite. The steps are the finest at which no sum with 8-bit weights passes 32 bits. `count` is at most kMaxFineRow.
  float (*to_fine_shorts)(const float* x, size_t count, int16_t* codes);
  // Widens [*min, *max] to take in every x that is not NaN.
  void (*find_range)(const float* x, size_t count, float* min, float* max);
  void (*multiply_codes)(const CodeProduct&);
};

}  // namespace weft
