#include "operators/convolution/depthwise.h"
#include "operators/convolution/winograd.h"
#include "subgraph/kinds/fp16_range.h"
#include "subgraph/kinds/weighted.h"

namespace weft {
namespace {

bool has_depthwise_layout(const NodeView& node) { return node.params.op == WEFT_OP_DEPTHWISE_CONVOLUTION_2D; }

FilterShape filter_shape_by_layout(const NodeView& node) {
  const Shape& filter = node.input(1).shape;
  return has_depthwise_layout(node) ? FilterShape{3, filter[3], filter[1] * filter[2], true}
                                    : convolution_filter_shape(filter);
}

// A depthwise node has as many groups as input channels. Until those are known, `groups` or else a multiplier of 1 is
// assumed.
size_t convolution_groups(const NodeView& node) {
  const Shape& input = node.input(0).shape;
  if (!has_depthwise_layout(node)) return std::max(node.params.groups, 1U);
  return node.params.groups ? node.params.groups : input.known() ? input.channels() : node.input(1).shape[3];
}

Result<Window> convolution_window(const NodeView& node) {
  return resolve_window(node.params.window, {node.input(1).shape[1], node.input(1).shape[2]}, node.input(0).shape);
}

Status check_convolution(const NodeView& node) {
  WEFT_TRY(check_convolution_filter(node));
  const Shape& filter = node.input(1).shape;
  if (has_depthwise_layout(node)) {
    if (filter[0] != 1) return invalid("the filter has shape ", filter, ", but must be [1, height, width, channels]");
    const size_t groups = convolution_groups(node);
    if (groups == 0 || filter[3] % groups != 0) {
      return invalid("the filter's ", filter[3], " channels are not a multiple of the input's ", groups);
    }
  }
  return check_filter_shape(node, filter_shape_by_layout(node));
}

size_t packed_groups(const NodeView& node) {
  const auto* panels = dynamic_cast<const PackedPanels*>(node.node.packed.get());
  if (panels || !node.node.packed) return panels ? panels->layout.groups : convolution_groups(node);
  return dynamic_cast<const PackedWinograd*>(node.node.packed.get()) ? 1 : filter_shape_by_layout(node).columns;
}

Status infer_convolution(const NodeView& node, std::span<Shape> outputs) {
  WEFT_TRY_LET(window, convolution_window(node));
  WEFT_TRY(check_input_channels(node, packed_groups(node) * (has_depthwise_layout(node) ? 1 : node.input(1).shape[3])));
  outputs[0] = window.output_shape(filter_shape_by_layout(node).columns);
  return {};
}

Packing pack_convolution(const NodeView& node, const Target& target) {
  const Kernels& kernels = *target.kernels;
  Filter filter = filter_of(node, filter_shape_by_layout(node));
  filter.allows_fp16 = may_pack_as_fp16(node, target);
  const size_t groups = convolution_groups(node), taps = node.input(1).shape.product(1, 3);
  if (groups == filter.columns && filter.depth == taps && groups > 1) {
    // So few weights are better expanded than met by quantised inputs.
    if (filter.arithmetic == Arithmetic::kDynamic) filter.arithmetic = Arithmetic::kFloat;
    if (suits_depthwise(filter))
      return {std::make_shared<PackedDepthwise>(level_for_channels(kernels, groups), filter, target.allocator),
              kFilterAndBias};
  }
  const bool rows_of_taps = groups == 1 && node.params.window.dilation[1] <= 1;
  filter.input_run = filter.depth / std::max<size_t>(rows_of_taps ? node.input(1).shape[1] : taps, 1);
  size_t rows = SIZE_MAX;
  if (Result<Window> window = convolution_window(node); window.ok() && window->output_pixels() != 0) {
    rows = window->output_pixels();
    const bool allowed = groups == 1 && target.allows(WEFT_OPTIMIZE_WINOGRAD);
    const Kernels& level = level_for_winograd(kernels, filter);
    if (const WinogradKernel* transforms = allowed ? choose_winograd(level, filter, *window) : nullptr) {
      return {std::make_shared<PackedWinograd>(level, *transforms, filter, target.allocator), kFilterAndBias};
    }
  }
  const PanelLayout layout = choose_panel_layout(kernels, filter, groups, rows);
  return {std::make_shared<PackedPanels>(layout, filter, target.allocator), kFilterAndBias};
}

void lower_convolution(const NodeView& node, Lowering& lowering) {
  const Window window = *convolution_window(node);
  const auto panels = std::dynamic_pointer_cast<const PackedPanels>(node.node.packed);
  WeightedStep step(node, lowering, node.input_id(0), panels && is_dynamic(node, panels->layout), window.batch);
  if (panels) {
    step.add(make_convolution(lowering.kernels(), panels, window, node.input(0), step.epilogue()));
  } else if (const auto winograd = std::dynamic_pointer_cast<const PackedWinograd>(node.node.packed)) {
    step.add(make_winograd(winograd, window, node.input(0), step.epilogue()));
  } else {
    const auto depthwise = std::static_pointer_cast<const PackedDepthwise>(node.node.packed);
    step.add(make_depthwise(depthwise, window, node.input(0), step.epilogue()));
  }
}

}  // namespace

extern const NodeKind kConvolutionKind = {.inputs = {2, 3},
                                          .takes_bounds = true,
                                          .takes_pixel_strides = true,
                                          .check = check_convolution,
                                          .infer = infer_convolution,
                                          .pack = pack_convolution,
                                          .lower = lower_convolution};

}  // namespace weft
