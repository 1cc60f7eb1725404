// Convolutions and pooling over one, two, three or more axes, made from the core's nodes for two. Images are
// [batch, ..., channels], and filters [out, ..., in / groups]. A recipe looks at no size of the image unless it says
// so.
#pragma once

#include "model/nodes.h"

namespace weft::model {

// Each list has one entry for each axis of the window, or none for its default.
struct Sliding {
  enum class Padding {
    kExplicit,
    kSame,       // An odd cell goes at the end. It pins sizes only past two axes.
    kSameLower,  // An odd cell goes at the start. It pins sizes.
  };

  Integers size;  // Pooling only.
  Integers strides, dilations;
  Padding padding = Padding::kExplicit;
  Integers before, after;
  Integers adjustment;  // Transposed convolution only.
  bool ceil_mode = false;
};

struct Weights {
  Value filter, bias;  // The bias may be none.
  int64_t groups = 1;
  bool dequantize_filter = false, one_input_range = false;
};

Value convolution(Value x, const Weights& weights, const Sliding& sliding, const Encoding& result = WEFT_F32);

// SAME gives the input's size times the stride. An `output_size` sets it outright, and pins the input's. Either crops
// evenly, and an odd cell goes at the end for kSame and otherwise at the start. Past two axes, x must be floats.
Value transposed_convolution(Value x, const Weights& weights, const Sliding& sliding, const Integers& output_size = {},
                             const Encoding& result = WEFT_F32);

// Also takes integers.
Value max_pool(Value x, const Sliding& sliding);

// Of the first maximum in each window, as WEFT_I64: its place among the image's pixels, in row-major order or with the
// first axis running fastest. It pins the image's sizes.
Value max_pool_positions(Value x, const Sliding& sliding, bool column_major = false);

// With `counts_padding` the padding counts in the divisor. What ceil mode adds to it counts only with `whole_windows`.
Value average_pool(Value x, const Sliding& sliding, bool counts_padding = false, bool whole_windows = false);

// (sum of |x|^p)^(1/p)
Value lp_pool(Value x, const Sliding& sliding, double p);

}  // namespace weft::model
