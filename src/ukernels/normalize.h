// The family of softmax and norm kernels, for operators/reduce and for attention.
#pragma once

#include <cstddef>

namespace weft {

// A matrix of floats and its result, which may coincide.
struct NormalizeBlock {
  size_t rows, columns;
  size_t stride;  // Of both, in elements.
  const float* input;
  float* output;
};

struct SoftmaxParams {
  float beta;
  bool logarithm;
};

enum class NormForm {
  kLayer,   // (x - mean) / sqrt(variance + epsilon)
  kRms,     // x / sqrt(mean square + epsilon)
  kLength,  // x / max(length, epsilon)
};

struct NormParams {
  NormForm form;
  float epsilon;
  const float *scale, *shift;  // By column, or null.
};

// Each has an entry for every column of a block.
struct ColumnScaling {
  const float *mean, *factor, *shift;
};

struct NormalizeKernels {
  void (*softmax_rows)(const NormalizeBlock&, const SoftmaxParams&);
  void (*softmax_columns)(const NormalizeBlock&, const SoftmaxParams&);
  void (*norm_rows)(const NormalizeBlock&, const NormParams&);
  // For each column, the sum of its elements less the first, and of their squares. The block's output is not used.
  void (*sum_deviations)(const NormalizeBlock&, float* sums, float* squares);
  // y = (x - mean) * factor + shift
  void (*scale_columns)(const NormalizeBlock&, const ColumnScaling&);
};

}  // namespace weft
