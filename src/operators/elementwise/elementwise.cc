#include "operators/elementwise/elementwise.h"

#include <algorithm>
#include <array>

#include "operators/elementwise/rows.h"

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

class ElementwiseOperator final : public Operator {
 public:
  ElementwiseOperator(ElementwiseFunction function, const std::vector<TensorInfo>& inputs, const TensorInfo& output)
      : function_(std::move(function)), inputs_(inputs), output_(output), axes_(merge_axes(inputs, output)) {
    for (size_t k = 0; k < inputs.size(); ++k) sizes_.inputs[k] = element_size(inputs[k].type);
    sizes_.output = element_size(output.type);
    if (axes_[1].size == 1) whole_row_ = output.shape.elements();
  }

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
    if (region.rows.size() * region.columns.size() == whole_row_) {
      run_as_one_row(call);
      return {};
    }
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
  // For small tensors, which take less time than finding their blocks does.
  void run_as_one_row(const Call& call) const {
    const auto input = [&](size_t k) {
      if (sizes_.inputs[k] == 0) return ElementwiseInput{};
      return ElementwiseInput{call.input(k), 0, whole_row_ > 1 && axes_[0].strides[k] == 0};
    };
    function_({1, whole_row_, {input(0), input(1), input(2)}, call.output(), 0});
  }

  // Covers a run of the output, in row-major order, with as few blocks as the two innermost axes allow.
  void run_elements(Range elements, const Call& call) const {
    const BroadcastAxis &inner = axes_[0], &outer = axes_[1];
    while (!elements.empty()) {
      OperandStrides offsets{};
      size_t rest = elements.begin;
      for (const BroadcastAxis& axis : axes_) {
        if (rest == 0) break;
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
      run_joining_rows(function_, block, sizes_);
      elements.begin += block.rows * columns;
    }
  }

  ElementwiseFunction function_;
  std::vector<TensorInfo> inputs_;
  TensorInfo output_;
  std::vector<BroadcastAxis> axes_;
  ElementSizes sizes_{};
  size_t whole_row_ = 0;  // The count of elements, if one axis walks them all.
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
