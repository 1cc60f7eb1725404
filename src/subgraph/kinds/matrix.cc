// Fully connected nodes and batched matrix products.
#include "operators/gemm/direct_product.h"
#include "operators/gemm/matrix_product.h"
#include "subgraph/kinds/fp16_range.h"
#include "subgraph/kinds/weighted.h"

namespace weft {
namespace {

bool is_fully_connected(const NodeView& node) { return node.params.op == WEFT_OP_FULLY_CONNECTED; }
bool transposes_left(const NodeView& node) { return !is_fully_connected(node) && node.params.transpose_a; }

FilterShape right_matrix_shape(const NodeView& node) {
  const Shape& filter = node.input(1).shape;
  const bool by_depth = is_fully_connected(node) == node.params.transpose_b;
  return {filter.rank - (by_depth ? 1 : 2), filter.from_end(by_depth ? 0 : 1), filter.from_end(by_depth ? 1 : 0),
          by_depth, batch_of(filter).elements()};
}

Status check_right_matrix(const NodeView& node) {
  const Shape& filter = node.input(1).shape;
  if (filter.rank < 2 || (is_fully_connected(node) && filter.rank != 2)) {
    return invalid("input 1 has shape ", filter, ", which is not a matrix");
  }
  return check_filter_shape(node, right_matrix_shape(node));
}

Status check_matrix(const NodeView& node) {
  if (!is_fully_connected(node) && node.has_input(2)) return invalid("it takes 2 inputs");
  WEFT_TRY(check_weighted_types(node));
  return has_constant_weights(node) ? check_right_matrix(node) : Status{};
}

Status infer_matrix(const NodeView& node, std::span<Shape> outputs) {
  WEFT_TRY(check_right_matrix(node));
  const Shape &left = node.input(0).shape, &right = node.input(1).shape;
  const FilterShape filter = right_matrix_shape(node);
  if (left.rank < (is_fully_connected(node) ? 1 : 2)) {
    return invalid("input 0 has shape ", left, ", which has too few dimensions");
  }
  if (const size_t depth = left.from_end(transposes_left(node)); depth != filter.depth) {
    return invalid("the inner dimensions of ", left, " and ", right, " differ: ", depth, " and ", filter.depth);
  }
  if (is_fully_connected(node)) {
    outputs[0] = left;
    outputs[0][left.rank - 1] = filter.columns;
    return {};
  }
  WEFT_TRY_LET(shape, broadcast_shapes(batch_of(left), batch_of(right)));
  shape.push_back(left.from_end(!transposes_left(node)));
  shape.push_back(filter.columns);
  outputs[0] = shape;
  return {};
}

Packing pack_matrix(const NodeView& node, Packer& packer) {
  if (!has_constant_weights(node) || node.input(1).shape.elements() == 0) return {};
  Filter filter = filter_of(node, right_matrix_shape(node), packer.target);
  filter.allows_fp16 = may_pack_as_fp16(node, packer);
  return {pack_panels(node, packer, filter, 1), kFilterAndBias};
}

ValueId swap_last_axes(ValueId id, Lowering& lowering) {
  const Value& given = lowering.value(id);
  TensorInfo swapped{given.type, given.shape, given.quantization};
  const size_t rank = swapped.shape.rank;
  weft_node transpose{.op = WEFT_OP_TRANSPOSE, .axes = {rank, {0, 1, 2, 3, 4, 5, 6, 7}}};
  std::swap(swapped.shape[rank - 2], swapped.shape[rank - 1]);
  std::swap(transpose.axes.values[rank - 2], transpose.axes.values[rank - 1]);
  const ValueId result = lowering.temporary(swapped);
  lowering.lower_as(transpose, {id}, {result});
  return result;
}

void lower_matrix(const NodeView& node, Lowering& lowering) {
  const ValueId left = transposes_left(node) ? swap_last_axes(node.input_id(0), lowering) : node.input_id(0);
  WeightedStep step(node, lowering, left);
  auto weights = node.node.packed;
  if (!weights) {
    const Filter filter = filter_of(node, right_matrix_shape(node), lowering.target());
    if (!is_fully_connected(node) && suits_direct_product(lowering.value(left), filter, step.epilogue().result())) {
      step.take_filter_unpacked();
      return step.add(
          make_direct_product(lowering.kernels(), lowering.machine(), lowering.value(left), filter, step.epilogue()));
    }
    weights = step.pack_in_each_invoke(filter, choose_panel_layout(lowering.kernels(), lowering.machine(), filter, 1));
  }
  const auto panels = std::static_pointer_cast<const PackedPanels>(weights);
  InputScales scales = node.params.fine_input ? InputScales::kByRowsFinely : InputScales::kByRows;
  if (step.find_ranges_for(panels->layout)) scales = InputScales::kOneRange;
  step.add(make_matrix_product(lowering.kernels(), lowering.machine(), panels, batch_of(node.input(1).shape),
                               lowering.value(left), step.epilogue(), scales));
}

}  // namespace

extern const NodeKind kMatrixKind = {.inputs = {2, 3},
                                     .takes_bounds = true,
                                     .takes_pixel_strides = true,
                                     .check = check_matrix,
                                     .infer = infer_matrix,
                                     .pack = pack_matrix,
                                     .lower = lower_matrix};

}  // namespace weft
