#pragma once

#include <cstddef>
#include <cstdint>

namespace weft {

// A softmax over the scores that one query has met so far.
struct RunningSoftmax {
  float max, sum;
};

// The next scores of one query.
struct AttentionScores {
  float* scores;  // Followed by room for a whole vector.
  size_t visible, count;
  float scale;
  RunningSoftmax* softmax;
  float* mixture;  // The values weighted so far, or null before the first.
  size_t mixture_size;
};

struct TransformerKernels {
  // scores[i] = scores[i] * scale + mask[i * mask_step], where a bool stands for 0 if true and -inf if false.
  void (*add_float_mask)(float* scores, size_t count, float scale, const float* mask, size_t mask_step);
  void (*add_bool_mask)(float* scores, size_t count, float scale, const uint8_t* mask, size_t mask_step);
  // Replaces each visible score with e^(score * scale - max) and the others with 0, and brings the sum and the mixture
  // to the new max.
  void (*weigh_scores)(const AttentionScores&);
  void (*scale_row)(float* row, size_t count, float factor);

  // Turns `pairs` pairs of channels by the angles whose cosines, and then sines, are in `table`.
  void (*rotate_halves)(const float* x, const float* table, size_t pairs, float* y);
  void (*rotate_neighbours)(const float* x, const float* table, size_t pairs, float* y);
};

}  // namespace weft
