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

struct NormalizeKernels {
  void (*softmax_rows)(const NormalizeBlock&, const SoftmaxParams&);
  void (*softmax_columns)(const NormalizeBlock&, const SoftmaxParams&);
  void (*norm_rows)(const NormalizeBlock&, const NormParams&);
};

}  // namespace weft
