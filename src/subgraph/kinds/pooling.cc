// Max, average and argmax pooling.
#include "operators/image/pooling.h"

#include <algorithm>

#include "subgraph/kinds/layout.h"

namespace weft {
namespace {

// A sum of this many codes still fits in 32 bits.
constexpr size_t kMaxAveragedCodes = size_t{1} << 23;

Result<Window> pooling_window(const NodeView& node) {
  weft_window window = node.params.window;
  for (size_t i = 0; i < 2; ++i) {
    if (node.params.op == WEFT_OP_ARGMAX_POOLING_2D && window.stride[i] == 0) window.stride[i] = window.size[i];
  }
  return resolve_window(window, {window.size[0], window.size[1]}, node.input(0).shape);
}

Status check_pooling(const NodeView& node) {
  const weft_window& window = node.params.window;
  WEFT_TRY(check_window(window, {window.size[0], window.size[1]}));
  return check_resampled(node);
}

Status check_argmax_pooling(const NodeView& node) {
  WEFT_TRY(check_pooling(node));
  return check_window_positions(node.params.window, node.output(1).type);
}

Status infer_pooling(const NodeView& node, std::span<Shape> outputs) {
  WEFT_TRY_LET(window, pooling_window(node));
  if (node.params.op == WEFT_OP_AVERAGE_POOLING_2D && is_quantized8(node.input(0).type) &&
      window.most_cells() > kMaxAveragedCodes) {
    return unsupported("it averages more than ", kMaxAveragedCodes, " codes");
  }
  std::ranges::fill(outputs, window.output_shape(node.input(0).shape.channels()));
  return {};
}

void lower_pooling(const NodeView& node, Lowering& lowering) {
  lowering.add(make_pooling(node.params.op, *pooling_window(node), node.bounds(), node.input(0), node.output(),
                            node.output(node.output_count() - 1), lowering.kernels()),
               node);
}

}  // namespace

extern const NodeKind kPoolingKind = {.takes_bounds = true,
                                      .takes_pixel_strides = true,
                                      .check = check_pooling,
                                      .infer = infer_pooling,
                                      .lower = lower_pooling};

extern const NodeKind kArgmaxPoolingKind = {.outputs = {2, 2},
                                            .takes_pixel_strides = true,
                                            .check = check_argmax_pooling,
                                            .infer = infer_pooling,
                                            .lower = lower_pooling};

}  // namespace weft
