// Convert and cast.
#include "operators/elementwise/conversion.h"
#include "operators/elementwise/dequantize.h"
#include "operators/elementwise/elementwise.h"
#include "operators/elementwise/integer.h"
#include "subgraph/graph/lowering.h"
#include "subgraph/kinds/elementwise.h"

namespace weft {
namespace {

Status check_convert(const NodeView& node) {
  const weft_type x = node.input(0).type, y = node.output().type;
  if (node.params.op == WEFT_OP_CONVERT && y == WEFT_BOOL && x != WEFT_BOOL) {
    return unsupported("it does not take ", x, " to bool, which is a cast");
  }
  return check_bounded_type(node);
}

ElementwiseFunction convert_function(const NodeView& node, const Kernels& kernels) {
  const TensorInfo &x = node.input(0), &y = node.output();
  const bool wraps = node.params.op == WEFT_OP_CAST && node.params.wrap && !is_float(x.type) && !is_float(y.type);
  if (wraps && x.type != y.type) return integer_cast(x.type, y.type, Overflow::kWrap, node.bounds(), kernels);
  return conversion_function(node.params.op, x, y, node.bounds(), kernels);
}

void lower_convert(const NodeView& node, Lowering& lowering) {
  const TensorInfo &x = node.input(0), &y = node.output();
  if (!has_filter_encoding(x)) {
    lowering.add(make_elementwise(convert_function(node, lowering.kernels()), {x}, y), node);
    return;
  }
  const bool direct = y.type == WEFT_F32 && y.dense() && !node.params.bounds.enabled;
  const ValueId floats = direct ? node.output_id() : lowering.temporary({WEFT_F32, x.shape});
  lowering.add(make_filter_dequantize(x), {node.input_id(0)}, {floats});
  if (!direct) lowering.lower_as(node.params, {floats}, {node.output_id()});
}

}  // namespace

extern const NodeKind kConvertKind = {.takes_bounds = true,
                                      .takes_halves = true,
                                      .takes_pixel_strides = true,
                                      .overwrites_inputs = true,
                                      .check = check_convert,
                                      .infer = infer_same_shape,
                                      .lower = lower_convert,
                                      .permute = permute_elementwise};

}  // namespace weft
