#pragma once

#include <cstddef>
#include <cstdint>

namespace weft {

// A loop that steps through the source and the destination, in bytes.
struct MoveLoop {
  size_t count = 1;
  ptrdiff_t from = 0, to = 0;
};

// Runs of `bytes` bytes, one for each step of two nested loops. Source and destination do not overlap.
struct MoveBlock {
  const void* from;
  void* to;
  size_t bytes;
  MoveLoop inner, outer;
};

// A transposition works on squares with sides of this many bytes.
constexpr size_t kTransposeSideBytes = 16;

using MoveKernel = void (*)(const MoveBlock&);

struct MovementKernels {
  MoveKernel copy;
  // Fills each run with the element at its source, which has 1, 2, 4 or 8 bytes.
  void (*fill)(const MoveBlock&, size_t element_bytes);
  // A copy of runs of 1, 2, 4 or 8 bytes, where `inner.to` and `outer.from` are one run and both loops span at least
  // kTransposeSideBytes.
  MoveKernel transpose;
  // A copy with no outer loop, where run i comes from `offsets[i]` bytes past the source.
  void (*gather)(const MoveBlock&, const size_t* offsets);
};

}  // namespace weft
