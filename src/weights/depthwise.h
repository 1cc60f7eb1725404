// The layout of a filter whose lanes run along the output channels, as DepthwiseRun describes it: that of a depthwise
// convolution, or of one whose groups are too small to fill a vector.
#pragma once

#include <optional>

#include "base/machine.h"
#include "ukernels/kernels.h"
#include "weights/filter.h"
#include "weights/packed.h"

namespace weft {

struct DepthwiseLayout {
  size_t channels, weights;  // The output's channels, and the weights of each.
  size_t vector_floats;      // The width of a vector, which names the level whose kernels read it.
  bool fp16, quantized;
  // For the spreading kernels. A vector holds as many of the convolution's groups as fit. If all do, it holds them for
  // as many neighbouring pixels as fit.
  bool spreads = false;
  size_t groups = channels, group_depth = 1;

  bool is_fp16() const { return fp16; }
  size_t lanes() const { return fp16 ? 2 * vector_floats : vector_floats; }
  size_t header_vectors() const { return quantized ? 2 : 1; }
  size_t piece_vectors() const { return header_vectors() + weights; }
  size_t piece_bytes() const { return piece_vectors() * vector_floats * sizeof(float); }

  size_t group_columns() const { return channels / groups; }
  size_t groups_per_vector() const { return std::min(lanes() / std::max(group_columns(), group_depth), groups); }
  size_t pixels_per_vector(size_t stride) const;

  size_t bytes() const { return pieces() * piece_bytes(); }
  Digest digest() const;
  size_t pieces() const;
  size_t scratch_bytes() const { return weights * (sizeof(float) + sizeof(int16_t)); }
  void pack(const Filter& filter, size_t piece, std::byte* packed, std::byte* scratch) const;
};

using PackedDepthwise = Packed<DepthwiseLayout>;

// How a convolution's filter meets its input.
struct Grouping {
  size_t groups, group_depth;
  size_t stride;  // Along a row.
};

// Nothing if a matrix product serves better.
std::optional<DepthwiseLayout> choose_depthwise_layout(const Kernels& kernels, const Machine& machine,
                                                       const Filter& filter, const Grouping& grouping);

}  // namespace weft
