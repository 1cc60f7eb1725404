// Kernels for models of sequences: attention, rotary embeddings and recurrent layers.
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

// A run of pairs of channels to turn. The output may coincide with x.
struct Rotation {
  const float *x, *cosines, *sines;
  float* y;
  size_t pairs;
  size_t half;      // For rotate_halves: from a channel to its partner.
  bool full_width;  // Each channel has a cosine and a sine, laid out as x is. Otherwise each pair has.
};

// A product of a few rows with a matrix that is read as it is stored. Time goes to reading it, which no packing would
// shorten. The order of a sum does not depend on the other rows. Strides are in elements.
struct DirectProduct {
  size_t rows, columns, depth;
  const float* inputs;
  size_t input_stride;
  const float* matrix;
  size_t matrix_stride;
  float* sums;
  size_t sums_stride;
  // What the next product reads is drawn into the cache meanwhile, and that one is then told `is_fetched`.
  const float* upcoming;
  size_t upcoming_count;
  bool is_fetched;
};

// Empty if no key is in it.
struct KeySpan {
  size_t begin, end;
};

struct TransformerKernels {
  // scores[i] = scores[i] * scale + mask[i * mask_step]
  void (*add_float_mask)(float* scores, size_t count, float scale, const float* mask, size_t mask_step);
  // scores[i] = mask[i * mask_step] ? scores[i] * scale : hidden
  void (*add_bool_mask)(float* scores, size_t count, float scale, const uint8_t* mask, size_t mask_step, float hidden);
  // From the first to the last term that is NaN or above `floor`, or that is true.
  KeySpan (*span_above)(const float* mask, size_t count, float floor);
  KeySpan (*span_of_true)(const uint8_t* mask, size_t count);
  // Replaces each visible score with e^(score * scale - max) and the others with 0, and brings the sum and the mixture
  // to the new max.
  void (*weigh_scores)(const AttentionScores&);
  void (*scale_row)(float* row, size_t count, float factor);

  void (*rotate_halves)(const Rotation&);
  void (*rotate_neighbours)(const Rotation&);

  // sums[r][c] += sum over k of inputs[r][k] * matrix[c][k]
  void (*add_products)(const DirectProduct&);
  // sums[r][c] += sum over k of inputs[r][k] * matrix[k][c]
  void (*add_combinations)(const DirectProduct&);
};

}  // namespace weft
