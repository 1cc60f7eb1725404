#pragma once

#include <span>

#include "base/tensor.h"

namespace weft {

// How a weighted operator computes.
enum class Arithmetic {
  kFloat,
  kStatic,   // 8-bit inputs and outputs.
  kDynamic,  // Float inputs, quantised at run time, and float outputs.
};

// A filter and its bias in any type and layout, read as columns (output channels) of `depth` weights. It refers to
// the caller's memory.
struct Filter {
  Arithmetic arithmetic = Arithmetic::kFloat;
  const TensorInfo* tensor = nullptr;
  const void* data = nullptr;
  size_t columns = 0, depth = 0;
  bool transposed = false;  // Stored as [depth][columns].
  size_t row_stride = 0;    // Between stored rows, in elements, if they are not dense.
  size_t matrices = 1;      // Of a batched product: this many such filters, one after another.
  // If `tap_size` is set, a column is only these runs of that many weights of its stored row.
  std::span<const size_t> taps;
  size_t tap_size = 0;
  size_t input_run = 0;  // About how many of a column's weights meet inputs that lie side by side, if not all.

  weft_type bias_type = WEFT_F32;
  const void* bias_data = nullptr;
  float input_scale = 1, output_scale = 1;  // For Arithmetic::kStatic.
  bool allows_fp16 = false;                 // For Arithmetic::kFloat: it may be packed for the fp16 kernels.

  size_t row_length() const { return row_stride ? row_stride : transposed ? columns : depth; }
  Filter matrix(size_t index) const;

  // A column's real values. They are put in `buffer`, unless the filter already holds them as they are.
  const float* floats(size_t column, float* buffer) const;
  // A quantised column's codes, less the zero point.
  void codes(size_t column, int16_t* buffer) const;

  // Of a column's weights from `first` on.
  float weight_scale(size_t column, size_t first = 0) const;
  // What an integer kernel multiplies a column's sum by, and the bias in the units that it adds it in.
  float sum_scale(size_t column) const;
  float bias(size_t column) const;
};

// Sets an element of packed weights, which are floats or else fp16.
void store_float(float value, bool fp16, std::byte* packed, size_t index);

}  // namespace weft
