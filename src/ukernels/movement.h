// The family of kernels that copy and transpose, for operators/movement.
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

struct MovementKernels {
  void (*copy)(const MoveBlock&);
  // Fills each run with the element at its source, which has 1, 2, 4 or 8 bytes.
  void (*fill)(const MoveBlock&, size_t element_bytes);
  // A copy of runs under 16 bytes, where `inner.to` and `outer.from` are one run.
  void (*transpose)(const MoveBlock&);
  // A copy with no outer loop, where run i comes from `offsets[i]` bytes past the source.
  void (*gather)(const MoveBlock&, const size_t* offsets);
};

}  // namespace weft
