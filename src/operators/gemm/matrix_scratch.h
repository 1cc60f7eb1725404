// Where a matrix unit's kernel keeps the rows that it has arranged, and the panels that it has converted.
#pragma once

#include "operators/scratch.h"
#include "weights/matrix_choice.h"

namespace weft {

class MatrixScratch {
 public:
  // For blocks of so many planes of rows, and columns of `layout`.
  void reserve(ScratchLayout& scratch, const MatrixKernel& kernel, const PanelLayout& layout, size_t planes,
               size_t columns) {
    const size_t depth = layout.padded_depth();
    panel_columns_ = layout.width;
    scratch.add(rows_, (round_up(planes, kMatrixTile) + kMatrixTile) * kernel.row_bytes(depth));
    scratch.add(panels_, kernel.convert ? round_up(columns, kMatrixTile) * kernel.column_bytes(depth) : 0);
  }

  // `depth` is that of the panels.
  void point(std::byte* scratch, size_t depth, GemmBlock& block) const {
    block.panel_columns = panel_columns_;
    block.converted_depth = depth;
    block.arranged_rows = rows_.in(scratch);
    block.converted_panels = panels_.in(scratch);
  }

 private:
  size_t panel_columns_ = 0;
  ScratchPart<std::byte> rows_, panels_;
};

}  // namespace weft
