// What the packers read: a filter and its bias in any type and order, seen as columns of weights.
#pragma once

#include <span>

#include "base/tensor.h"
#include "ukernels/gemm.h"
#include "weights/digest.h"

namespace weft {

// How a weighted operator computes.
enum class Arithmetic {
  kFloat,
  kStatic,  // 8-bit inputs, and exact sums.
  // Float inputs that are quantised at run time, and float outputs.
  kDynamicImages,  // With one range for each image, or for the whole input.
  kDynamicRows,    // In blocks, or to 16 bits.
};

constexpr GemmResult gemm_result_for(weft_type output) {
  if (is_float(output)) return GemmResult::kFloats;
  return output == WEFT_I32 ? GemmResult::kSums : GemmResult::kCodes;
}

// A column is an output channel, with `depth` weights. It refers to the caller's memory.
struct Filter {
  Arithmetic arithmetic = Arithmetic::kFloat;
  const TensorInfo* tensor = nullptr;
  const void* data = nullptr;
  size_t origin = 0;  // Its first element in `data`.
  size_t columns = 0, depth = 0;
  bool transposed = false;  // Stored as [depth][columns].
  size_t row_stride = 0;    // Between stored rows, in elements, if they are not dense.
  size_t matrices = 1;      // Of a batched product: this many such filters, one after another.
  // If `tap_size` is set, a column is only these runs of that many weights of its stored row.
  std::span<const size_t> taps;
  size_t tap_size = 0;
  // A convolution's: about how many of a column's weights meet inputs that lie side by side. 0 for a matrix product.
  size_t input_run = 0;
  // If a convolution's neighbouring windows overlap: the weights in one row of taps, or with dilation in one tap.
  size_t overlapping_run = 0;
  size_t group_depth = 0;       // If a convolution's groups may be merged: the weights of a column in one tap.
  bool has_tame_pairs = false;  // It is known to suit IntegerGemmKernels::tame_i8.

  weft_type bias_type = WEFT_F32;
  const void* bias_data = nullptr;
  GemmResult result = GemmResult::kFloats;
  float input_scale = 1, output_scale = 1;  // For Arithmetic::kStatic.
  bool allows_fp16 = false;                 // For Arithmetic::kFloat: it may be packed for the fp16 kernels.
  weft_precision precision = WEFT_PRECISION_FP32;
  bool is_constant = true;

  size_t row_length() const { return row_stride ? row_stride : transposed ? columns : depth; }
  Filter matrix(size_t index) const;
  // Of how the weights are read from the tensor, and of what else goes into the headers.
  Digest weights_digest() const { return digest_of(columns, depth, transposed, matrices); }
  Digest headers_digest() const { return digest_of(arithmetic, result, input_scale, output_scale); }

  // A column's real values. They are put in `buffer`, unless the filter already holds them as they are.
  const float* floats(size_t column, float* buffer) const;
  // A quantised column's codes, counted from the least of their type.
  void unsigned_codes(size_t column, uint8_t* buffer) const;
  // A quantised column's codes, less the zero point. It has no blocks.
  void codes(size_t column, int16_t* buffer) const;
  // What those can be, whatever the data.
  CodeRange centred_range() const;

  // Of a column's weights from `first` on. The zero point is counted as unsigned codes are.
  float weight_scale(size_t column, size_t first = 0) const;
  int32_t unsigned_zero_point(size_t column, size_t first = 0) const;
  // What an integer kernel multiplies a column's sum by, and the bias in the units that it adds it in.
  float sum_scale(size_t column) const;
  float bias(size_t column) const;
};

// Sets an element of packed weights, which are floats or else fp16.
void store_float(float value, bool fp16, std::byte* packed, size_t index);

}  // namespace weft
