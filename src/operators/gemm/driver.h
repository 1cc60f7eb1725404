// Multiplies patches of an input by packed panels, in blocks that fit the caches. Every convolution and matrix product
// of every type goes through it, except those that have kernels of their own (depthwise and Winograd).
#pragma once

#include "operators/gemm/epilogue.h"
#include "operators/gemm/input_rows.h"
#include "operators/gemm/matrix_scratch.h"

namespace weft {

class GemmDriver {
 public:
  struct Operands {
    const std::byte* input;  // Pixel 0, at the group's first channel.
    const std::byte* panels;
    const std::byte* headers;  // If the layout keeps them apart. Like the panels, they are those of all groups.
    // For float inputs to an integer kernel: one for each `pixels_per_range` pixels of the window's output.
    const DynamicQuantization* ranges;
    size_t group;
    // The output pixel and channel at which the product's pixel 0 and column 0 are stored.
    size_t first_pixel, first_channel;
  };

  struct Options {
    size_t pixels_per_range = 0;  // As InputRows takes it.
    // The distance between the output pixels of the product's neighbouring rows. Above 1 the epilogue has no stages.
    size_t output_step = 1;
    bool fine_input = false;  // As in weft_node.
  };

  GemmDriver(const Kernels& kernels, const Machine& machine, const PanelLayout& layout, const Window& window,
             const TensorInfo& input, Epilogue epilogue, Options options);

  const PanelLayout& layout() const { return layout_; }
  const Epilogue& epilogue() const { return epilogue_; }
  bool is_pointwise() const { return patches_.is_pointwise(); }
  std::string kernel_name() const { return product_name(kernels_, kernel_, matrix_kernel_); }
  size_t scratch_bytes() const { return scratch_.bytes(); }
  // For this many products of the window's pixels by one group. The grid's columns are panels.
  Work work(size_t products) const;

  void run(const Operands& operands, Range pixels, Range panels, const Call& call) const;
  // For a convolution: the operands are group 0's, and the panels are counted through all groups.
  void run_groups(Operands operands, Range pixels, Range panels, const Call& call) const;

 private:
  void choose_blocks();
  void choose_matrix_blocks();
  void fetch_share(std::span<const std::byte> weights, Range rows, Range all, GemmBlock& block) const;
  void run_by_depth(const GemmBlock& whole, std::byte* scratch) const;
  void widen_panels(const std::byte* panels, size_t count, std::byte* wide) const;

  const Kernels& kernels_;
  Machine machine_;
  PanelLayout layout_;
  const GemmKernel& kernel_;
  // Set where the weights are narrow and the rows many. It reads a block of panels that was widened in the scratch.
  const GemmKernel* wide_kernel_ = nullptr;
  const MatrixKernel* matrix_kernel_;  // If not null, it runs in the place of both.
  size_t pixels_, group_panels_;
  TensorInfo input_;
  Patches patches_;
  std::optional<InputRows> integer_rows_;
  Epilogue epilogue_;
  size_t output_step_, output_pixel_bytes_, output_element_bytes_;
  GemmBlock common_{};  // What all blocks share.
  size_t block_rows_ = 1, block_panels_ = 1;
  size_t block_depth_ = 0;   // 0 for all of it.
  size_t read_panel_bytes_;  // As the kernel for many rows reads them.

  ScratchLayout scratch_;
  ScratchPart<const void*> table_, shifted_table_;
  ScratchPart<std::byte> spare_, widened_;
  MatrixScratch matrix_scratch_;
};

}  // namespace weft
