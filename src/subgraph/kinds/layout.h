// What the kinds that move, pool or resize their input share.
#pragma once

#include "base/window.h"
#include "operators/movement/rearrange.h"
#include "subgraph/graph/lowering.h"

namespace weft {

// Every output must have the first input's type and quantisation.
Status check_moved(const NodeView& node);

// The first input and output must both be floats, or codes of one 8-bit type with any scales and zero points.
Status check_resampled(const NodeView& node);

// Input `i`, if there is one, must be WEFT_I32 or WEFT_I64.
Status check_index_input(const NodeView& node, size_t i, const char* what);

// Positions within a window must be WEFT_I32, and able to name each of its cells.
Status check_window_positions(const weft_window& window, weft_type type);

// For a computed dimension, which must not wrap round on a 32-bit host before it meets the limits.
constexpr size_t saturated_size(uint64_t size) { return size < SIZE_MAX ? static_cast<size_t>(size) : SIZE_MAX; }

// The move of a part into a whole, at `position` along `axis`. A part of lower rank lacks that axis.
Move move_into(const TensorInfo& part, const TensorInfo& whole, size_t axis, size_t position);

// For Rearrangement::reads, where each output pixel comes from the input pixel of the same number.
inline Range same_pixels(Range pixels) { return pixels; }

// Lowers a node that makes its only output from its first input: as a view, if that takes one contiguous move.
void lower_rearrangement(Rearrangement rearrangement, const NodeView& node, Lowering& lowering);

}  // namespace weft
