// Data movement as strided copies. Transposes, slices, pads and broadcasts all lower to this one operator.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "base/tensor.h"
#include "operators/operator.h"
#include "ukernels/kernels.h"

namespace weft {

// The bytes from one index of an axis to the next.
ptrdiff_t byte_stride(const TensorInfo& tensor, size_t axis);

struct MoveAxis {
  Range cells;         // The part of the grid's axis that is covered.
  ptrdiff_t from, to;  // Strides in bytes.
};

// As a move's input: Rearrangement::fill.
constexpr size_t kFillInput = SIZE_MAX;

// A strided copy that covers a box of a grid.
struct Move {
  std::vector<MoveAxis> axes;
  ptrdiff_t from = 0, to = 0;  // The byte offsets of the box's first cell.
  size_t input = 0, output = 0;

  // Copies a box of this shape between the first corners of two tensors of its rank.
  static Move between(const TensorInfo& source, const TensorInfo& destination, const Shape& box);
  // Whether its elements lie side by side, in the same order at both ends.
  bool contiguous(size_t element_bytes) const;
};

// Data movement, as moves that write no byte twice. A cell of the grid is one element.
struct Rearrangement {
  // A grid with the tensor's shape and element size, whose rows are its pixels, and no moves yet.
  explicit Rearrangement(const TensorInfo& tensor);

  std::vector<size_t> grid;  // At most kMaxRank + 1 axes.
  size_t row_axes;           // These first axes together are the work's rows; the next one is its columns.
  size_t element_bytes;
  std::vector<Move> moves;
  uint64_t fill = 0;                  // An element, in the first bytes.
  std::function<Range(Range)> reads;  // Optional: Operator::reads, for every input.
};

std::unique_ptr<Operator> make_rearrangement(Rearrangement rearrangement, const Kernels& kernels);

// (update, start) -> x. Writes the update at that offset and leaves the rest of the output as it is.
std::unique_ptr<Operator> make_slice_update(const TensorInfo& update, weft_type start_type, const TensorInfo& output,
                                            const Kernels& kernels);

}  // namespace weft
