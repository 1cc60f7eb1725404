// The layout of a filter with one input channel and one output channel to a group, as DepthwiseRun describes it.
#pragma once

#include "base/machine.h"
#include "ukernels/kernels.h"
#include "weights/filter.h"
#include "weights/packed.h"

namespace weft {

struct DepthwiseLayout {
  size_t channels, taps;
  size_t vector_floats;  // The width of a vector, which names the level whose kernels read it.
  bool fp16, quantized;

  bool is_fp16() const { return fp16; }
  size_t lanes() const { return fp16 ? 2 * vector_floats : vector_floats; }
  size_t header_vectors() const { return quantized ? 2 : 1; }
  size_t group_vectors() const { return header_vectors() + taps; }
  size_t group_bytes() const { return group_vectors() * vector_floats * sizeof(float); }

  size_t bytes() const { return pieces() * group_bytes(); }
  Digest digest() const { return digest_of("depthwise", channels, taps, vector_floats, fp16, quantized); }
  size_t pieces() const;
  size_t scratch_bytes() const { return taps * (sizeof(float) + sizeof(int16_t)); }
  void pack(const Filter& filter, size_t group, std::byte* packed, std::byte* scratch) const;
};

using PackedDepthwise = Packed<DepthwiseLayout>;

// Whether the depthwise kernels can compute with this filter.
bool suits_depthwise(const Filter& filter);
DepthwiseLayout choose_depthwise_layout(const Kernels& kernels, const Machine& machine, const Filter& filter);

}  // namespace weft
