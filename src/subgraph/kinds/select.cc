#include "operators/elementwise/elementwise.h"
#include "operators/elementwise/integer.h"
#include "subgraph/graph/lowering.h"
#include "subgraph/kinds/elementwise.h"
#include "ukernels/binary.h"

namespace weft {
namespace {

Status check_select(const NodeView& node) {
  const weft_type y = node.output().type;
  if (node.input(0).type != WEFT_BOOL) return invalid("the condition is ", node.input(0).type, ", not bool");
  if (!same_type_class(node.input(1).type, y) || !same_type_class(node.input(2).type, y)) {
    return unsupported_types(node);
  }
  return check_bounded_type(node);
}

void lower_select(const NodeView& node, Lowering& lowering) {
  const TensorInfo& y = node.output();
  const BinaryKernels& kernels = lowering.kernels().binary;
  const size_t size = element_size(y.type);
  const ElementwiseKernel kernel = size == 1   ? kernels.select8
                                   : size == 4 ? kernels.select32
                                               : portable_select_kernel(size);
  const ValueId yes = converted_input(node, 1, y, lowering), no = converted_input(node, 2, y, lowering);
  const bool bounded = node.params.bounds.enabled;
  const ValueId chosen = bounded ? lowering.temporary({y.type, y.shape, y.quantization}) : node.output_id();
  lowering.add(make_elementwise({kernel, {}, "select", 0.5}, {node.input(0), lowering.value(yes), lowering.value(no)},
                                lowering.value(chosen)),
               {node.input_id(0), yes, no}, {chosen});
  if (bounded) lowering.lower_as({.op = WEFT_OP_CONVERT, .bounds = node.params.bounds}, {chosen}, {node.output_id()});
}

}  // namespace

extern const NodeKind kSelectKind = {.inputs = {3, 3},
                                     .takes_bounds = true,
                                     .takes_pixel_strides = true,
                                     .overwrites_inputs = true,
                                     .check = check_select,
                                     .infer = infer_broadcast_shape,
                                     .lower = lower_select,
                                     .permute = permute_elementwise};

}  // namespace weft
