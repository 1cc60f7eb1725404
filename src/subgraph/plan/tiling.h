// The last step of planning: how each operator's work is cut up for the threads.
#pragma once

#include "operators/operator.h"

namespace weft {

// A cut of an operator's work into near-equal tiles, numbered in row-major order.
struct Tiling {
  size_t row_pieces = 1, column_pieces = 1;

  size_t count() const { return row_pieces * column_pieces; }
  Region tile(const Work& work, size_t index) const {
    return {piece_of(work.rows, work.row_granule, index / column_pieces, row_pieces),
            piece_of(work.columns, work.column_granule, index % column_pieces, column_pieces)};
  }
};

// The cycles until `threads` have finished the work, cut in that way.
double estimate_cycles(const Work& work, Tiling tiling, size_t threads);

Tiling choose_tiling(const Work& work, size_t threads);

}  // namespace weft
