#include "operators/elementwise/rows.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "base/arithmetic.h"
#include "base/memory.h"

namespace weft {
namespace {

constexpr size_t kSpreadSlack = 16;
// Spreading pays for rows shorter than these: the first where one row serves all, the second where each is copied.
constexpr size_t kShortSharedRow = 64, kShortCopiedRow = 32;
constexpr size_t kLeastSpreadRows = 32;
constexpr size_t kWholeVector = 8;  // Rows of a multiple of this many elements waste few lanes.

template <class T>
void spread_elements(const ElementwiseInput& input, size_t rows, size_t columns, std::byte* to) {
  const auto* from = static_cast<const std::byte*>(input.data);
  const size_t stride = input.row_stride, row_bytes = columns * sizeof(T);
  for (size_t row = 0; row < rows; ++row, from += stride, to += row_bytes) {
    if (!input.repeated) {
      std::memcpy(to, from, row_bytes);
      continue;
    }
    T element;
    std::memcpy(&element, from, sizeof element);
    const uint64_t copies = element * (UINT64_MAX / static_cast<T>(-1)), run[] = {copies, copies};
    for (size_t done = 0; done < row_bytes; done += kSpreadSlack) std::memcpy(to + done, run, kSpreadSlack);
  }
}

// Writes an input's rows out in full, one after another, and up to kSpreadSlack bytes more.
void spread_rows(const ElementwiseInput& input, size_t rows, size_t columns, size_t element_bytes, std::byte* to) {
  if (const size_t row_bytes = columns * element_bytes; input.row_stride == 0 && !input.repeated) {
    std::memcpy(to, input.data, row_bytes);
    for (size_t done = 1; done < rows; done *= 2) {
      std::memcpy(to + done * row_bytes, to, std::min(done, rows - done) * row_bytes);
    }
    return;
  }
  constexpr std::array kBySize = {spread_elements<uint8_t>, spread_elements<uint16_t>, spread_elements<uint32_t>,
                                  spread_elements<uint64_t>};
  kBySize[std::countr_zero(element_bytes)](input, rows, columns, to);
}

// Whether an input's rows already lie as one.
bool is_flat(const ElementwiseInput& input, size_t row_bytes) {
  return input.row_stride == (input.repeated ? 0 : row_bytes);
}

// Runs many rows as one, with the inputs that do not lie that way spread out in buffers.
void run_spreading(const ElementwiseFunction& function, const ElementwiseBlock& block, const ElementSizes& sizes) {
  constexpr size_t kBufferBytes = 4096;
  alignas(kAlignment) std::byte buffers[kMaxElementwiseInputs][kBufferBytes + kSpreadSlack];
  const size_t fitting = round_down(kBufferBytes / std::ranges::max(sizes.inputs) / block.columns, kWholeVector);
  const size_t step = std::min(fitting, round_up(block.rows / 4, 16));
  for (size_t row = 0; row < block.rows; row += step) {
    const size_t rows = std::min(step, block.rows - row);
    ElementwiseBlock flat{
        1, rows * block.columns, {}, static_cast<std::byte*>(block.output) + row * block.output_stride};
    for (size_t k = 0; k < kMaxElementwiseInputs && sizes.inputs[k] != 0; ++k) {
      ElementwiseInput& input = flat.inputs[k];
      input = block.inputs[k];
      input.data = static_cast<const std::byte*>(input.data) + row * input.row_stride;
      if (is_flat(input, block.columns * sizes.inputs[k])) continue;
      if (row == 0 || input.row_stride != 0) spread_rows(input, rows, block.columns, sizes.inputs[k], buffers[k]);
      input = {buffers[k]};
    }
    function(flat);
  }
}

}  // namespace

void run_joining_rows(const ElementwiseFunction& function, const ElementwiseBlock& block, const ElementSizes& sizes) {
  if (block.output_stride != block.columns * sizes.output) return function(block);
  bool flat = true, spread_once = true;
  for (size_t k = 0; k < kMaxElementwiseInputs && sizes.inputs[k] != 0; ++k) {
    if (is_flat(block.inputs[k], block.columns * sizes.inputs[k])) continue;
    flat = false;
    spread_once &= block.inputs[k].row_stride == 0;
  }
  if (flat) {
    ElementwiseBlock joined = block;
    joined.columns *= std::exchange(joined.rows, 1);
    return function(joined);
  }
  const bool wastes_lanes = block.columns < kShortCopiedRow && block.columns % kWholeVector != 0;
  const bool narrow = spread_once ? block.columns < kShortSharedRow : wastes_lanes;
  if (narrow && block.rows >= kLeastSpreadRows) return run_spreading(function, block, sizes);
  function(block);
}

}  // namespace weft
