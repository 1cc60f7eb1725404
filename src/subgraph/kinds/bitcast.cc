// A tensor's bytes, read as another type.
#include "subgraph/kinds/layout.h"

namespace weft {
namespace {

Status check_bitcast(const NodeView& /*node*/) { return {}; }

Status infer_bitcast(const NodeView& node, std::span<Shape> outputs) {
  const size_t from = element_size(node.input(0).type), to = element_size(node.output().type);
  Shape& shape = outputs[0];
  shape = node.input(0).shape;
  if (from > to) {
    if (shape.rank == kMaxRank) return unsupported("the rank would be above ", kMaxRank);
    shape.push_back(from / to);
  } else if (from < to) {
    if (shape.channels() != to / from) {
      return invalid("the input has shape ", shape, ", but its last axis must be ", to / from);
    }
    shape.dims[--shape.rank] = 0;
  }
  return {};
}

// Never a view, since the input need not have the alignment of the output's type.
void lower_bitcast(const NodeView& node, Lowering& lowering) {
  const TensorInfo bytes{WEFT_U8, {node.input(0).bytes()}};
  Rearrangement plan(bytes);
  plan.moves = {Move::between(bytes, bytes, bytes.shape)};
  lowering.add(make_rearrangement(std::move(plan), lowering.kernels()), node);
}

}  // namespace

extern const NodeKind kBitcastKind = {
    .takes_halves = true, .check = check_bitcast, .infer = infer_bitcast, .lower = lower_bitcast};

}  // namespace weft
