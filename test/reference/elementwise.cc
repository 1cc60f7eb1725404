#include <algorithm>

#include "reference/reference.h"

namespace weft::test {
namespace {

void elementwise_reference(const Evaluation& e) {
  const Tensor &a = e.input(0), &b = e.input(e.inputs.size() - 1);
  Tensor& y = e.output().resize(broadcast_dims(a.dims, b.dims));
  for (size_t i = 0; i < y.size(); ++i) {
    const Dims index = y.index(i);
    const double p = a.get(a.broadcast_offset(index)), q = b.get(b.broadcast_offset(index));
    switch (e.node.op) {
      case WEFT_OP_NEGATE: y.set(i, e.bound(-p)); break;
      case WEFT_OP_HARD_SWISH: y.set(i, e.bound(p * std::clamp(p + 3, 0.0, 6.0) / 6)); break;
      case WEFT_OP_ADD: y.set(i, e.bound(p + q)); break;
      case WEFT_OP_MULTIPLY: y.set(i, e.bound(p * q)); break;
      case WEFT_OP_PRELU: y.set(i, e.bound(p < 0 ? p * q : p)); break;
      default: y.set(i, e.bound(p));
    }
  }
}

const ReferenceFor kElementwiseReference({WEFT_OP_CLAMP, WEFT_OP_NEGATE, WEFT_OP_HARD_SWISH, WEFT_OP_ADD,
                                          WEFT_OP_MULTIPLY, WEFT_OP_PRELU},
                                         elementwise_reference);

}  // namespace
}  // namespace weft::test
