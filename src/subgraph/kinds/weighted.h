#pragma once

// What the kinds with inputs (x, filter, bias) have in common.

#include "operators/convolution/convolution.h"
#include "subgraph/graph/lowering.h"

namespace weft {

extern const NodeKind kConvolutionKind, kTransposedConvolutionKind, kMatrixKind;

inline bool is_weighted(const Node& node) {
  return node.kind == &kConvolutionKind || node.kind == &kTransposedConvolutionKind || node.kind == &kMatrixKind;
}

// How a filter tensor's dimensions make up matrices.
struct FilterShape {
  size_t column_axis;
  size_t columns, depth;
  bool transposed = false;
  size_t matrices = 1;
};

Status check_weighted_types(const NodeView& node);
// For a node whose filter and bias have known shapes.
Status check_filter_shape(const NodeView& node, const FilterShape& shape);
// For the convolutions: a constant filter of rank 4 and bias, and a window that fits the filter.
Status check_convolution_filter(const NodeView& node);
Status check_input_channels(const NodeView& node, size_t wanted);

// The layout [out, height, width, in / groups].
FilterShape convolution_filter_shape(const Shape& filter);

bool has_constant_weights(const NodeView& node);
// Refers to the node's values.
Filter filter_of(const NodeView& node, const FilterShape& shape);
constexpr unsigned kFilterAndBias = 0b110;

// Gathers the operands and the epilogue of a weighted operator, adding the step that finds dynamic ranges if needed.
class WeightedStep {
 public:
  // `input` is x, or a rearranged copy of it, which is quantised at run time in `ranges` runs if `dynamic`.
  WeightedStep(const NodeView& node, Lowering& lowering, ValueId input, bool dynamic, size_t ranges);

  const Epilogue& epilogue() const { return epilogue_; }
  void add(std::shared_ptr<const Operator> op, ValueId panels = kNoValue);

 private:
  Lowering& lowering_;
  ValueId output_;
  std::vector<ValueId> inputs_;
  Epilogue epilogue_;
};

// Whether this node's float input is quantised at run time for weights packed in this layout.
inline bool is_dynamic(const NodeView& node, const PanelLayout& layout) {
  return layout.is_integer() && node.input(0).type == WEFT_F32;
}

}  // namespace weft
