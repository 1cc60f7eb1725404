#include "operators/elementwise/function.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/memory.h"
#include "ukernels/unary.h"

namespace weft {
namespace {

template <size_t kElementBytes>
void copy_block(const ElementwiseBlock& block, const ElementwiseParams& /*params*/) {
  for (size_t row = 0; row < block.rows; ++row) {
    const auto* from = static_cast<const std::byte*>(block.inputs[0].data) + row * block.inputs[0].row_stride;
    auto* to = static_cast<std::byte*>(block.output) + row * block.output_stride;
    if (from != to) std::memmove(to, from, block.columns * kElementBytes);
  }
}

struct ElementwiseStages {
  static constexpr size_t kPieceElements = 512;

  // Takes the block's rows from `row` on, and its columns from `column` on.
  void run_piece(const ElementwiseBlock& block, size_t row, size_t column, size_t rows, size_t columns) const {
    alignas(kAlignment) float buffers[kMaxElementwiseInputs + 1][kPieceElements];
    ElementwiseBlock piece{rows, columns, {}, nullptr, block.output_stride};
    for (size_t k = 0; k < inputs.size(); ++k) {
      ElementwiseInput& input = piece.inputs[k];
      input = block.inputs[k];
      input.data = static_cast<const std::byte*>(input.data) + row * input.row_stride +
                   (input.repeated ? 0 : column * inputs[k].element_bytes);
      if (!inputs[k].function.kernel) continue;
      const size_t width = input.repeated ? 1 : columns, stride = input.row_stride ? width * sizeof(float) : 0;
      inputs[k].function({stride ? rows : 1, width, {{input.data, input.row_stride}}, buffers[k], stride});
      input = {buffers[k], stride, input.repeated};
    }
    void* target = static_cast<std::byte*>(block.output) + row * block.output_stride + column * output.element_bytes;
    piece.output = output.function.kernel ? buffers[kMaxElementwiseInputs] : target;
    if (output.function.kernel) piece.output_stride = columns * sizeof(float);
    middle(piece);
    if (!output.function.kernel) return;
    output.function({rows, columns, {{piece.output, piece.output_stride}}, target, block.output_stride});
  }

  static void run(const ElementwiseBlock& block, const ElementwiseParams& params) {
    for (size_t column = 0; column < block.columns; column += kPieceElements) {
      const size_t columns = std::min(kPieceElements, block.columns - column), rows = kPieceElements / columns;
      for (size_t row = 0; row < block.rows; row += rows) {
        static_cast<const ElementwiseStages*>(params.data)
            ->run_piece(block, row, column, std::min(rows, block.rows - row), columns);
      }
    }
  }

  std::vector<ElementwiseStage> inputs;
  ElementwiseFunction middle;
  ElementwiseStage output;
};

}  // namespace

ElementwiseFunction table_function(const ByteTable& table, std::string name, const Kernels& kernels) {
  const auto copy = std::make_shared<const ByteTable>(table);
  return {kernels.unary.look_up, {.data = copy->data()}, std::move(name), 0.45, copy};
}

ElementwiseFunction copy_function(size_t element_bytes) {
  constexpr ElementwiseKernel kBySize[] = {copy_block<1>, copy_block<2>, copy_block<4>, copy_block<8>};
  return {kBySize[std::countr_zero(element_bytes)], {}, "copy", static_cast<double>(element_bytes) / 16};
}

ElementwiseFunction staged_function(std::vector<ElementwiseStage> inputs, ElementwiseFunction middle,
                                    ElementwiseStage output) {
  ElementwiseFunction whole{
      ElementwiseStages::run, {}, middle.name, middle.cycles_per_element + output.function.cycles_per_element};
  for (const ElementwiseStage& input : inputs) whole.cycles_per_element += input.function.cycles_per_element;
  whole.storage = std::make_shared<const ElementwiseStages>(
      ElementwiseStages{std::move(inputs), std::move(middle), std::move(output)});
  whole.params.data = whole.storage.get();
  return whole;
}

}  // namespace weft
