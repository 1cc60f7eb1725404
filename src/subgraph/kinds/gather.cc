#include "operators/movement/gather.h"

#include <algorithm>

#include "subgraph/kinds/layout.h"

namespace weft {
namespace {

// Both forms replace a run of x's axes with a run of the indices' axes.
struct GatherAxes {
  Range indexed, index_axes;
};

Result<GatherAxes> gather_axes(const NodeView& node) {
  const Shape &x = node.input(0).shape, &indices = node.input(1).shape;
  const size_t batch_dims = node.params.batch_dims;
  GatherAxes axes;
  if (node.params.op == WEFT_OP_GATHER_ND) {
    if (indices.rank <= batch_dims || uint64_t{batch_dims} + indices.channels() > x.rank) {
      return invalid("indices of shape ", indices, " cannot address shape ", x);
    }
    axes = {{batch_dims, batch_dims + indices.channels()}, {batch_dims, indices.rank - 1}};
  } else {
    WEFT_TRY_LET(axis, resolve_axis(node.params.axis, x.rank));
    if (batch_dims > std::min(axis, indices.rank)) {
      return invalid(batch_dims, " batch dimensions are too many for axis ", axis, " and indices of shape ", indices);
    }
    axes = {{axis, axis + 1}, {batch_dims, indices.rank}};
  }
  if (!std::equal(x.dims, x.dims + batch_dims, indices.dims)) {
    return invalid("shapes ", x, " and ", indices, " differ in their batch dimensions");
  }
  return axes;
}

// Whether it gives the real values of codes or of 16-bit floats. A large table then stays as it is stored.
bool decodes_table(const NodeView& node) {
  const weft_type table = node.input(0).type, result = node.output().type;
  return is_float(result) && result != table && (is_quantized(table) || is_half(table));
}

Status check_gather(const NodeView& node) {
  WEFT_TRY(check_index_input(node, 1, "indices"));
  return decodes_table(node) ? Status() : check_moved(node);
}

Status infer_gather(const NodeView& node, std::span<Shape> outputs) {
  const Shape &x = node.input(0).shape, &indices = node.input(1).shape;
  WEFT_TRY_LET(axes, gather_axes(node));
  if (x.rank - axes.indexed.size() + axes.index_axes.size() > kMaxRank) {
    return unsupported("the rank would be above ", kMaxRank);
  }
  Shape& shape = outputs[0] = {};
  for (size_t a = 0; a < axes.indexed.begin; ++a) shape.push_back(x[a]);
  for (size_t a = axes.index_axes.begin; a < axes.index_axes.end; ++a) shape.push_back(indices[a]);
  for (size_t a = axes.indexed.end; a < x.rank; ++a) shape.push_back(x[a]);
  return {};
}

void lower_gather(const NodeView& node, Lowering& lowering) {
  const Shape& x = node.input(0).shape;
  const auto [indexed, index_axes] = *gather_axes(node);
  GatherLayout layout{.batches = x.product(0, index_axes.begin),
                      .outer = x.product(index_axes.begin, indexed.begin),
                      .count = node.input(1).shape.product(index_axes.begin, index_axes.end),
                      .indexed = {x.dims + indexed.begin, x.dims + indexed.end},
                      .slice_bytes = x.product(indexed.end, x.rank) * element_size(node.input(0).type),
                      .index_type = node.input(1).type,
                      .negative_indices = node.params.negative_indices};
  if (!decodes_table(node)) return lowering.add(make_gather(std::move(layout), lowering.kernels()), node);

  layout.slice_bytes = x.product(indexed.end, x.rank) * sizeof(float);
  layout.decoded_table = node.input(0);
  const bool direct = node.output().type == WEFT_F32;
  const ValueId floats = direct ? node.output_id() : lowering.temporary({WEFT_F32, node.output().shape});
  lowering.add(make_gather(std::move(layout), lowering.kernels()), node.node.inputs, {floats});
  if (!direct) lowering.lower_as({.op = WEFT_OP_CONVERT}, {floats}, {node.output_id()});
}

}  // namespace

extern const NodeKind kGatherKind = {
    .inputs = {2, 2}, .takes_halves = true, .check = check_gather, .infer = infer_gather, .lower = lower_gather};

}  // namespace weft
