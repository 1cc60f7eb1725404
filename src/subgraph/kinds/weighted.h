// What the kinds with inputs (x, filter, bias) have in common: their types, their packing and their operands.
#pragma once

#include "operators/convolution/convolution.h"
#include "operators/gemm/packing.h"
#include "subgraph/graph/lowering.h"

namespace weft {

extern const NodeKind kConvolutionKind, kTransposedConvolutionKind, kMatrixKind;

constexpr size_t kFilterInput = 1, kBiasInput = 2;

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
// For the convolutions: a filter of rank 4 and a window that fits it, for a filter whose shape is known.
Status check_convolution_filter(const NodeView& node);
Status check_input_channels(const NodeView& node, size_t wanted);

// The layout [out, height, width, in / groups].
FilterShape convolution_filter_shape(const Shape& filter);

bool has_constant_weights(const NodeView& node);
// Refers to the node's values, but not yet to their data.
Filter filter_of(const NodeView& node, const FilterShape& shape, const Target& target);
// The same with the data that the inputs have now.
Filter with_data(Filter filter, const NodeView& node);
constexpr unsigned kFilterBit = 1U << kFilterInput, kBiasBit = 1U << kBiasInput, kFilterAndBias = kFilterBit | kBiasBit;

// For a layout that holds all that it needs of the bias, or with `has_headers` false nothing of it.
template <class Layout>
std::shared_ptr<Packed<Layout>> pack_filter(const NodeView& node, Packer& packer, const Filter& filter,
                                            const Layout& layout, bool has_headers = true) {
  Digest recipe = digest_of(layout.digest(), filter.weights_digest());
  if (has_headers) recipe.add(filter.headers_digest());
  auto weights = std::make_shared<Packed<Layout>>(layout);
  weights->data =
      packer.pack(has_headers ? kFilterAndBias : kFilterBit, recipe, layout.bytes(), [&](std::byte* packed) {
        const Filter loaded = with_data(filter, node);
        std::vector<std::byte> scratch(layout.scratch_bytes());
        for (size_t piece = 0; piece < layout.pieces(); ++piece) layout.pack(loaded, piece, packed, scratch.data());
      });
  return weights;
}

// Chooses the panels too. Those of a shared filter have their headers apart.
std::shared_ptr<PackedPanels> pack_panels(const NodeView& node, Packer& packer, const Filter& filter, size_t groups);

// Gathers the operands and the epilogue of a weighted operator, and adds the steps that must come before it.
class WeightedStep {
 public:
  // `input` is x, or a rearranged copy of it.
  WeightedStep(const NodeView& node, Lowering& lowering, ValueId input);

  // For weights that are not constant.
  template <class Layout>
  std::shared_ptr<const PackedWeights> pack_in_each_invoke(const Filter& filter, const Layout& layout) {
    add_packing(std::make_shared<FilterPacking<Layout>>(layout, filter), layout.bytes());
    return std::make_shared<Packed<Layout>>(layout);
  }
  void take_filter_unpacked();
  // Adds the step that finds the input's ranges, if a product on these panels needs them. Returns whether it does.
  bool find_ranges_for(const PanelLayout& layout);

  const Epilogue& epilogue() const { return epilogue_; }
  void add(std::shared_ptr<const Operator> op);

 private:
  void add_packing(std::shared_ptr<const Operator> packing, size_t bytes);

  const NodeView& node_;
  Lowering& lowering_;
  std::vector<ValueId> inputs_;
  Epilogue epilogue_;
};

}  // namespace weft
