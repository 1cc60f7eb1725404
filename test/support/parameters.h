// Random, valid parameters and operands for a node whose input is given.
#pragma once

#include "support/random.h"

namespace weft::test {

// Mostly the same type, and sometimes another that may stand with it in one node.
weft_type related_type(weft_type type, Random& random);
// For the output of pooling or bilinear resizing.
Tensor resampled_encoding(Random& random, const Tensor& input);

// `axis` or its negative form.
int32_t signed_axis(Random& random, size_t axis, size_t rank);
// Element i is below limits[i % limits.size()].
Tensor indices_below(Random& random, const Dims& dims, const Dims& limits);

weft_node random_reduction(weft_op op, size_t rank, Random& random);
weft_node random_transposition(Random& random, size_t rank);
weft_node random_slice(Random& random, const Dims& dims);
weft_node random_pad(Random& random, const Dims& dims);

weft_window pooling_window_for(Random& random, const Dims& dims);
weft_node random_unpooling(Random& random, const Dims& dims);
Tensor random_positions(Random& random, const Dims& dims, const weft_window& window);
weft_resize random_resize(Random& random);

weft_suppression random_suppression(Random& random);
weft_node random_proposals(Random& random);
Tensor random_anchors(Random& random, size_t count);

}  // namespace weft::test
