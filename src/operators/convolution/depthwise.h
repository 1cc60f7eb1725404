#pragma once

#include "operators/convolution/convolution.h"

namespace weft {

// A filter with one input channel and one output channel to a group, in the layout of DepthwiseRun.
struct PackedDepthwise final : PackedWeights {
  PackedDepthwise(const Kernels& kernels, const Filter& filter, const Allocator& allocator);
  size_t bytes() const override { return data.size(); }
  bool is_fp16() const override { return fp16; }

  size_t weight_bytes() const { return fp16 ? 2 : sizeof(float); }

  const Kernels& kernels;
  bool fp16;
  size_t lanes, header_vectors, group_vectors;
  Buffer data;
};

// Whether the depthwise kernels can compute with this filter.
bool suits_depthwise(const Filter& filter);

std::unique_ptr<Operator> make_depthwise(std::shared_ptr<const PackedDepthwise> weights, const Window& window,
                                         const TensorInfo& input, Epilogue epilogue);

}  // namespace weft
