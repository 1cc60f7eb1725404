// The layout that matrix-product kernels read, and its packer. weights/choice.h picks one for a filter.
#pragma once

#include <string>

#include "base/arithmetic.h"
#include "ukernels/gemm.h"
#include "weights/filter.h"
#include "weights/packed.h"

namespace weft {

// An integer kernel loses more on starting shorter runs of inputs than copying them together costs.
constexpr size_t kLeastStripRun = 16;

// `groups` independent matrices, each a run of panels. It names no kernel: one layout serves one row and many.
struct PanelLayout {
  WeightFormat format = WeightFormat::kF32;
  size_t width = 1, depth_step = 1;                // Of a panel.
  size_t groups = 1, columns = 0, depth = 0;       // The columns are those of one group.
  bool has_headers = true;                         // Otherwise they are kept apart from the panels.
  size_t slack_bytes = 0;                          // Zeros after the last panel, which a matrix unit may read.
  weft_precision precision = WEFT_PRECISION_FP32;  // What a product with kF32 panels may do. It changes no byte.

  // For the integer formats: each group stands for so many of the filter's, with zeros where they do not meet.
  size_t merged_groups = 1;
  // For kI8 and kI16, if not 0: each run of this many weights is padded to whole steps.
  size_t run_depth = 0;
  size_t segment_depth = 0;  // For the deep and the block formats.
  // For the block formats.
  BlockScaleType block_scale_type = BlockScaleType::kF32;
  bool scales_by_column = false;  // The filter itself has no blocks.
  bool has_zero_points = false;
  int32_t zero_point = 0;  // Otherwise that of every unsigned code.

  bool is_fp16() const { return format == WeightFormat::kAllF16; }
  bool has_blocks() const;
  bool is_integer() const;  // With blocks or without.
  // Whatever follows a run of inputs may be read as its padding, since it meets weights of 0 and is summed nowhere
  // else.
  bool reads_past_runs() const { return format == WeightFormat::kI8 || format == WeightFormat::kI16; }
  size_t weight_bits() const;
  size_t padded_depth() const {
    if (run_depth != 0) return depth / run_depth * round_up(run_depth, depth_step);
    return round_up(depth, segment_depth ? segment_depth : depth_step);
  }
  size_t group_panels() const { return divide_up(columns, width); }
  size_t header_bytes() const;
  size_t panel_bytes() const;
  size_t group_bytes() const { return group_panels() * panel_bytes(); }
  // The columns in some panels, both counted through all groups.
  Range columns_of(Range panels) const;

  size_t bytes() const { return groups * group_bytes() + slack_bytes; }
  Digest digest() const;
  size_t pieces() const { return groups * group_panels(); }
  size_t scratch_bytes() const { return 4 * padded_depth() * sizeof(float); }
  void pack(const Filter& filter, size_t panel, std::byte* packed, std::byte* scratch) const;
};

using PackedPanels = Packed<PanelLayout>;

inline PanelLayout panels_for(const GemmKernel& kernel, size_t groups, size_t columns, size_t depth) {
  return {kernel.format, kernel.columns, kernel.depth_step, groups, columns, depth};
}

std::string gemm_kernel_name(const GemmKernel& kernel);

// Packs the parts of one panel, counted through all groups. Either may be null. Nothing is allocated.
void pack_panel(const PanelLayout& layout, const Filter& filter, size_t panel, std::byte* header, std::byte* weights,
                std::byte* scratch);

}  // namespace weft
