#pragma once

#include "operators/gemm/epilogue.h"
#include "operators/gemm/patches.h"
#include "operators/scratch.h"
#include "weights/panels.h"

namespace weft {

// Multiplies patches of an input by packed panels, in blocks that fit the caches. Every convolution and matrix product
// of every type goes through it, except those that have kernels of their own (depthwise and Winograd).
class GemmDriver {
 public:
  // One group's matrices.
  struct Operands {
    const std::byte* input;  // Pixel 0, at the group's first channel.
    const std::byte* panels;
    // For float inputs to an integer kernel: one for each `pixels_per_range` pixels of the window's output.
    const DynamicQuantization* ranges;
    // The output pixel and channel at which the product's pixel 0 and column 0 are stored.
    size_t first_pixel, first_channel;
  };

  struct Options {
    size_t pixels_per_range = 1;
    // The distance between the output pixels of the product's neighbouring rows. Above 1 the epilogue has no stages.
    size_t output_step = 1;
  };

  GemmDriver(const Kernels& kernels, const PanelLayout& layout, const Window& window, const TensorInfo& input,
             Epilogue epilogue, Options options);

  const PanelLayout& layout() const { return layout_; }
  const Epilogue& epilogue() const { return epilogue_; }
  bool is_pointwise() const { return patches_.is_pointwise(); }
  size_t scratch_bytes() const { return scratch_.bytes(); }
  // For this many products of the window's pixels by one group. The grid's columns are panels.
  Work work(size_t products) const;

  void run(const Operands& operands, Range pixels, Range panels, const Call& call) const;
  // For a convolution: the operands are group 0's, and the panels are counted through all groups.
  void run_groups(Operands operands, Range pixels, Range panels, const Call& call) const;

 private:
  void choose_blocks();
  void prepare_integer_inputs(const Operands& operands, Range pixels, std::byte* scratch) const;

  const InputKernels* input_kernels_;
  PanelLayout layout_;
  size_t pixels_;
  TensorInfo input_;
  Patches patches_;
  Epilogue epilogue_;
  Options options_;
  GemmBlock common_{};  // What all blocks share.
  size_t block_rows_ = 1, block_panels_ = 1;

  ScratchLayout scratch_;
  ScratchPart<const void*> table_;
  ScratchPart<std::byte> spare_, prepared_;
  ScratchPart<float> row_scales_;
  ScratchPart<int32_t> row_zero_points_, input_sums_;
};

}  // namespace weft
