// The discrete Fourier transform.
#include "operators/sequence/fourier.h"

#include "subgraph/graph/lowering.h"
#include "subgraph/kinds/elementwise.h"

namespace weft {
namespace {

Status check_fourier(const NodeView& node) {
  return is_float(node.input(0).type) && is_float(node.output().type) ? Status{} : unsupported_types(node);
}

Status infer_fourier(const NodeView& node, std::span<Shape> outputs) {
  const Shape& x = node.input(0).shape;
  if (x.rank < 2 || (x.channels() != 1 && x.channels() != 2)) {
    return invalid("the input has shape ", x, ", but must be [..., length, 1 or 2]");
  }
  const size_t length = x.from_end(1);
  if (length > kLongestFourierTransform) {
    return unsupported("the length ", length, " is above ", kLongestFourierTransform);
  }
  if (node.params.count > length) {
    return invalid("a transform of length ", length, " has no ", node.params.count, " bins");
  }
  outputs[0] = x;
  outputs[0][x.rank - 2] = node.params.count ? node.params.count : length;
  outputs[0][x.rank - 1] = 2;
  return {};
}

void lower_fourier(const NodeView& node, Lowering& lowering) {
  const Shape& x = node.input(0).shape;
  const FourierProblem problem{.signals = x.product(0, x.rank - 2),
                               .length = x.from_end(1),
                               .parts = x.channels(),
                               .bins = node.output().shape.from_end(1),
                               .inverse = node.params.reverse};
  lowering.add(make_fourier_transform(problem, lowering.target().allocator), node);
}

}  // namespace

extern const NodeKind kFourierKind = {.check = check_fourier, .infer = infer_fourier, .lower = lower_fourier};

}  // namespace weft
