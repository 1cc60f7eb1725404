#include "subgraph/plan/tiling.h"

#include <algorithm>

namespace weft {
namespace {

constexpr double kTileCycles = 700;    // Claiming a tile and starting on it.
constexpr double kShareCycles = 1500;  // Passing a step's counters between cores.
// Threads never run at quite the same speed, so they wait for about this share of the last tile.
constexpr double kStraggle = 0.3;
// When threads share rows, each finds a part of every row in another core's cache, in this step and in the next.
constexpr double kSharedRowPenalty = 1.12;
// A tile is no faster than its weights arrive from memory.
constexpr double kWeightBytesPerCycle = 5;
constexpr size_t kMaxTilesPerThread = 8;

double largest_share(size_t extent, size_t granule, size_t pieces) {
  return static_cast<double>(piece_of(extent, granule, 0, pieces).size()) / static_cast<double>(extent);
}

}  // namespace

double estimate_cycles(const Work& work, Tiling tiling, size_t threads) {
  if (tiling.count() == 1) return work.cycles;
  const bool shares_rows = tiling.column_pieces > 1 && tiling.row_pieces % threads != 0;
  const double column_share = largest_share(work.columns, work.column_granule, tiling.column_pieces);
  const double total = work.cycles * (shares_rows ? kSharedRowPenalty : 1) +
                       work.row_cut_cycles * static_cast<double>(tiling.row_pieces - 1) +
                       work.column_cut_cycles * static_cast<double>(tiling.column_pieces - 1);
  const double tile =
      column_share * std::max(total * largest_share(work.rows, work.row_granule, tiling.row_pieces),
                              std::min(static_cast<double>(work.weight_bytes) / kWeightBytesPerCycle, work.cycles));
  return kShareCycles + (tile + kTileCycles) * (static_cast<double>(divide_up(tiling.count(), threads)) + kStraggle);
}

Tiling choose_tiling(const Work& work, size_t threads) {
  Tiling best;
  if (threads == 1 || work.cycles < kShareCycles) return best;
  const size_t rows = divide_up(work.rows, work.row_granule), columns = divide_up(work.columns, work.column_granule);
  double least = work.cycles;
  for (size_t tiles = threads; tiles <= threads * kMaxTilesPerThread; tiles += threads) {
    for (size_t row_pieces = std::min(rows, tiles); row_pieces > 0; --row_pieces) {
      const Tiling tiling{row_pieces, std::min(columns, tiles / row_pieces)};
      const double cycles = estimate_cycles(work, tiling, threads);
      if (cycles < least) {
        least = cycles;
        best = tiling;
      }
    }
  }
  return best;
}

}  // namespace weft
