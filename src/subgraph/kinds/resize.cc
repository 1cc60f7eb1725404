#include "operators/image/resize.h"

#include "subgraph/kinds/layout.h"

namespace weft {
namespace {

// The operator keeps a table with an entry for each row and column.
constexpr int64_t kMaxResizedSide = int64_t{1} << 24;

Status check_resize(const NodeView& node) {
  const weft_sampling sampling = node.params.resize.sampling;
  if (sampling < WEFT_SAMPLING_HALF_PIXEL || sampling > WEFT_SAMPLING_PLAIN) {
    return invalid("the sampling ", int{sampling}, " is unknown");
  }
  WEFT_TRY(check_index_input(node, 1, "size"));
  if (node.params.op == WEFT_OP_RESIZE_BILINEAR_2D) return check_resampled(node);
  if (node.params.bounds.enabled) return invalid("it takes no bounds");
  return is_float(node.input(0).type) && is_float(node.output().type) ? Status{} : check_moved(node);
}

Status infer_resize(const NodeView& node, std::span<Shape> outputs) {
  const Shape& input = node.input(0).shape;
  WEFT_TRY(check_image(input));
  WEFT_TRY_LET(size, node.known_list(1, "size", {2, {node.params.resize.size[0], node.params.resize.size[1]}}));
  if (size.count != 2) return invalid("the size has ", size.count, " entries, but must be [height, width]");
  outputs[0] = input;
  for (size_t i = 0; i < 2; ++i) {
    if (size.values[i] < 0) return invalid("the size ", size.values[i], " is negative");
    if (size.values[i] > kMaxResizedSide) {
      return unsupported("the size ", size.values[i], " is above ", kMaxResizedSide);
    }
    outputs[0][i + 1] = size.values[i];
  }
  WEFT_TRY(check_limits(outputs[0]));
  if (input.elements() == 0 && outputs[0].elements() != 0) return invalid("shape ", input, " has no pixel to sample");
  return {};
}

void lower_resize(const NodeView& node, Lowering& lowering) {
  const Value &input = node.input(0), &output = node.output();
  const weft_sampling sampling = node.params.resize.sampling;
  const Kernels& kernels = lowering.kernels();
  const Allocator& allocator = lowering.target().allocator;
  const bool keeps_values = same_encoding(input, output) && !node.params.bounds.enabled;
  const bool same_size = input.shape == output.shape;
  if (keeps_values && same_size && input.dense() && output.dense()) {
    return lowering.view_or_copy(node.input_id(0), 0, node.output_id());
  }
  const bool only_picks =
      node.params.op == WEFT_OP_RESIZE_NEAREST_2D || (keeps_values && (same_size || input.shape.product(1, 3) == 1));
  lowering.add(only_picks ? make_nearest_resize(sampling, input, output, kernels, allocator)
                          : make_bilinear_resize(sampling, node.bounds(), input, output, kernels, allocator),
               {node.input_id(0)}, {node.output_id()});
}

}  // namespace

extern const NodeKind kResizeKind = {.inputs = {1, 2},
                                     .takes_bounds = true,
                                     .takes_pixel_strides = true,
                                     .check = check_resize,
                                     .infer = infer_resize,
                                     .lower = lower_resize};

}  // namespace weft
