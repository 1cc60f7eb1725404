#include "operators/elementwise.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "base/memory.h"

namespace weft {
namespace {

constexpr size_t kOutputOperand = kMaxElementwiseInputs;
using OperandStrides = std::array<size_t, kMaxElementwiseInputs + 1>;  // In bytes; the output's is last.

struct BroadcastAxis {
  size_t size;
  OperandStrides strides;
};

// The byte stride along the axis `i` places before the last; 0 where the tensor is broadcast.
size_t broadcast_stride(const TensorInfo& tensor, size_t i) {
  if (tensor.shape.from_end(i) == 1) return 0;
  if (i == 0) return element_size(tensor.type);
  return tensor.pixel_bytes() * tensor.shape.product(tensor.shape.rank - i, tensor.shape.rank - 1);
}

// The fewest axes, innermost first and at least two, that walk all operands. The innermost has unit stride or none.
std::vector<BroadcastAxis> merge_axes(const std::vector<TensorInfo>& inputs, const TensorInfo& output) {
  std::vector<BroadcastAxis> axes;
  for (size_t i = 0; i < output.shape.rank; ++i) {
    BroadcastAxis axis{output.shape.from_end(i), {}};
    if (axis.size == 1) continue;
    axis.strides[kOutputOperand] = broadcast_stride(output, i);
    bool unit = axis.strides[kOutputOperand] == element_size(output.type);
    for (size_t k = 0; k < inputs.size(); ++k) {
      axis.strides[k] = broadcast_stride(inputs[k], i);
      unit &= axis.strides[k] <= element_size(inputs[k].type);
    }
    if (axes.empty() && !unit) axes.push_back({1, {}});
    const auto continues = [&](size_t outer, size_t inner) { return outer == inner * axes.back().size; };
    if (!axes.empty() && std::ranges::equal(axis.strides, axes.back().strides, continues)) {
      axes.back().size *= axis.size;
    } else {
      axes.push_back(axis);
    }
  }
  while (axes.size() < 2) axes.push_back({1, {}});
  return axes;
}

constexpr size_t kSpreadSlack = 16;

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
  constexpr std::array kBySize = {spread_elements<uint8_t>, spread_elements<uint16_t>, spread_elements<uint32_t>,
                                  spread_elements<uint64_t>};
  kBySize[std::countr_zero(element_bytes)](input, rows, columns, to);
}

class ElementwiseOperator final : public Operator {
 public:
  ElementwiseOperator(ElementwiseFunction function, const std::vector<TensorInfo>& inputs, const TensorInfo& output)
      : function_(std::move(function)), inputs_(inputs), output_(output), axes_(merge_axes(inputs, output)) {}

  Work work() const override {
    return {.rows = output_.shape.pixels(),
            .columns = output_.shape.channels(),
            .column_granule = 256,
            .cycles = function_.cycles_per_element * static_cast<double>(output_.shape.elements())};
  }

  std::string kernel_name() const override { return function_.name; }

  bool runs_in_place(size_t input) const override {
    const TensorInfo& tensor = inputs_[input];
    return tensor.shape.elements() == output_.shape.elements() && tensor.dense() && output_.dense() &&
           element_size(tensor.type) == element_size(output_.type);
  }

  std::optional<Range> reads(size_t input, Range rows) const override {
    const size_t pixels = inputs_[input].shape.pixels();
    return pixels == output_.shape.pixels() ? rows : Range{0, pixels};
  }

  Fault run(Region region, const Call& call) const noexcept override {
    const size_t channels = output_.shape.channels();
    if (region.columns.size() == channels) {
      run_elements({region.rows.begin * channels, region.rows.end * channels}, call);
      return {};
    }
    for (size_t row = region.rows.begin; row < region.rows.end; ++row) {
      run_elements({row * channels + region.columns.begin, row * channels + region.columns.end}, call);
    }
    return {};
  }

 private:
  // Covers a run of the output, in row-major order, with as few blocks as the two innermost axes allow.
  void run_elements(Range elements, const Call& call) const {
    const BroadcastAxis &inner = axes_[0], &outer = axes_[1];
    while (!elements.empty()) {
      OperandStrides offsets{};
      size_t rest = elements.begin;
      for (const BroadcastAxis& axis : axes_) {
        for (size_t k = 0; k < offsets.size(); ++k) offsets[k] += rest % axis.size * axis.strides[k];
        rest /= axis.size;
      }
      const size_t columns = std::min(elements.size(), inner.size - elements.begin % inner.size);
      const size_t rows_left = outer.size - elements.begin / inner.size % outer.size;
      ElementwiseBlock block{.rows = columns == inner.size ? std::min(elements.size() / columns, rows_left) : 1,
                             .columns = columns,
                             .inputs = {},
                             .output = call.output() + offsets[kOutputOperand],
                             .output_stride = outer.strides[kOutputOperand]};
      for (size_t k = 0; k < inputs_.size(); ++k) {
        block.inputs[k] = {call.input(k) + offsets[k], outer.strides[k], inner.size > 1 && inner.strides[k] == 0};
      }
      is_narrow(block) ? run_flattened(block) : function_(block);
      elements.begin += block.rows * columns;
    }
  }

  // Whether short rows would leave vectors part empty, and the output allows joining them.
  bool is_narrow(const ElementwiseBlock& block) const {
    return block.columns < 32 && block.columns % 8 != 0 && block.rows >= 32 &&
           block.output_stride == block.columns * element_size(output_.type);
  }

  // Runs many rows as one, with the inputs that do not lie that way spread out in buffers.
  void run_flattened(const ElementwiseBlock& block) const {
    constexpr size_t kBufferBytes = 4096;
    alignas(kAlignment) std::byte buffers[kMaxElementwiseInputs][kBufferBytes + kSpreadSlack];
    size_t widest = 1;
    for (const TensorInfo& input : inputs_) widest = std::max(widest, element_size(input.type));
    const size_t step = round_down(kBufferBytes / widest / block.columns, 8);
    for (size_t row = 0; row < block.rows; row += step) {
      const size_t rows = std::min(step, block.rows - row);
      ElementwiseBlock flat{
          1, rows * block.columns, {}, static_cast<std::byte*>(block.output) + row * block.output_stride};
      for (size_t k = 0; k < inputs_.size(); ++k) {
        const size_t size = element_size(inputs_[k].type);
        ElementwiseInput& input = flat.inputs[k] = block.inputs[k];
        input.data = static_cast<const std::byte*>(input.data) + row * input.row_stride;
        if (input.row_stride == (input.repeated ? 0 : block.columns * size)) continue;
        if (row == 0 || input.row_stride != 0) spread_rows(input, rows, block.columns, size, buffers[k]);
        input = {buffers[k]};
      }
      function_(flat);
    }
  }

  ElementwiseFunction function_;
  std::vector<TensorInfo> inputs_;
  TensorInfo output_;
  std::vector<BroadcastAxis> axes_;
};

}  // namespace

std::unique_ptr<Operator> make_elementwise(ElementwiseFunction function, const std::vector<TensorInfo>& inputs,
                                           const TensorInfo& output) {
  return std::make_unique<ElementwiseOperator>(std::move(function), inputs, output);
}

std::unique_ptr<Operator> make_copy(const TensorInfo& input, const TensorInfo& output) {
  return make_elementwise(copy_function(element_size(output.type)), {input}, output);
}

}  // namespace weft
