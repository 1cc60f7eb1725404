#include "operators/image/pooling.h"
#include "subgraph/kinds/layout.h"

namespace weft {
namespace {

Status check_unpooling(const NodeView& node) {
  const weft_window& window = node.params.window;
  WEFT_TRY(check_window(window, {window.size[0], window.size[1]}));
  for (size_t i = 0; i < 2; ++i) {
    if ((window.stride[i] != 0 && window.stride[i] != window.size[i]) || window.dilation[i] > 1) {
      return unsupported("the stride must be the window's size, with no dilation");
    }
  }
  WEFT_TRY(check_window_positions(window, node.input(1).type));
  WEFT_TRY(check_resampled(node));
  return is_float(node.output().type) ? Status{} : check_moved(node);
}

Status infer_unpooling(const NodeView& node, std::span<Shape> outputs) {
  const weft_window& window = node.params.window;
  const Shape &values = node.input(0).shape, &positions = node.input(1).shape;
  WEFT_TRY(check_image(values));
  if (positions != values) return invalid("the positions have shape ", positions, ", but the values ", values);
  outputs[0] = values;
  for (size_t i = 0; i < 2; ++i) {
    const uint64_t full = uint64_t{values[i + 1]} * window.size[i],
                   cropped = uint64_t{window.pad_before[i]} + window.pad_after[i];
    if (full != 0 && cropped > full) return invalid("the padding crops ", cropped, " cells from only ", full);
    outputs[0][i + 1] = full ? saturated_size(full - cropped) : 0;
  }
  return {};
}

void lower_unpooling(const NodeView& node, Lowering& lowering) {
  lowering.add(make_unpooling(node.params.window, node.input(0), node.output(), lowering.kernels()), node);
}

}  // namespace

extern const NodeKind kUnpoolingKind = {
    .inputs = {2, 2}, .check = check_unpooling, .infer = infer_unpooling, .lower = lower_unpooling};

}  // namespace weft
