#pragma once

#include "base/arithmetic.h"
#include "base/memory.h"
#include "ukernels/integer_gemm.h"
#include "weights/filter.h"
#include "weights/packed.h"
#include "weights/vector_width.h"

namespace weft {

// The shape of weights packed for a GEMM kernel: `groups` independent matrices, each a run of panels.
struct PanelLayout {
  const GemmKernel* kernel;
  size_t groups, columns, depth;  // The columns are those of one group.
  size_t block_size = 0;
  BlockScaleType block_scale_type = BlockScaleType::kF32;

  bool is_fp16() const { return kernel->format == WeightFormat::kFp16; }
  bool is_integer() const { return kernel->input_bytes < sizeof(float) && !is_fp16(); }
  size_t padded_depth() const { return round_up(depth, kernel->depth_step); }
  size_t group_panels() const { return divide_up(columns, kernel->columns); }
  size_t header_bytes() const { return (is_integer() ? 3 * sizeof(float) : kernel->input_bytes) * kernel->columns; }
  size_t panel_bytes() const;
  size_t group_bytes() const { return group_panels() * panel_bytes(); }
  // The columns in some panels, both counted through all groups.
  Range columns_of(Range panels) const;
  std::string kernel_name() const;
};

// Picks the kernel for a filter that will meet about `rows` rows of input.
PanelLayout choose_panel_layout(const Kernels& kernels, const Filter& filter, size_t groups, size_t rows);

// Packs one panel, counted through all groups, without allocating.
size_t packing_scratch_bytes(const PanelLayout& layout);
void pack_panel(const PanelLayout& layout, const Filter& filter, size_t panel, std::byte* packed, std::byte* scratch);

struct PackedPanels final : PackedWeights {
  PackedPanels(const PanelLayout& layout, const Filter& filter, const Allocator& allocator);
  size_t bytes() const override { return data.size(); }
  bool is_fp16() const override { return layout.is_fp16(); }

  PanelLayout layout;
  Buffer data;
};

}  // namespace weft
