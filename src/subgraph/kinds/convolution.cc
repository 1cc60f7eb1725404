// Ordinary and depthwise convolutions, and the choice between their algorithms.
#include "operators/convolution/depthwise.h"
#include "operators/convolution/winograd.h"
#include "subgraph/kinds/fp16_range.h"
#include "subgraph/kinds/weighted.h"

namespace weft {
namespace {

// A hint of fewer pixels is most likely a converter's placeholder for an open side.
constexpr size_t kLeastTrustedPixels = 16;
// Where the real size is not known, the choice is made for this one, which serves larger and smaller images well.
constexpr size_t kTypicalSide = 28;
// Past this, a window may be far wider than the image.
constexpr size_t kMostOverlappingDilation = 32;

bool has_depthwise_layout(const NodeView& node) { return node.params.op == WEFT_OP_DEPTHWISE_CONVOLUTION_2D; }

FilterShape filter_shape_by_layout(const NodeView& node) {
  const Shape& filter = node.input(1).shape;
  return has_depthwise_layout(node) ? FilterShape{3, filter[3], filter[1] * filter[2], true}
                                    : convolution_filter_shape(filter);
}

// A depthwise node has as many groups as input channels. Until those are known, `groups` or else a multiplier of 1 is
// assumed. Packing settles the number.
size_t convolution_groups(const NodeView& node) {
  if (!has_depthwise_layout(node)) return std::max(node.params.groups, 1U);
  if (const PackedWeights* packed = node.node.packed.get()) {
    if (const auto* panels = dynamic_cast<const PackedPanels*>(packed)) {
      return panels->layout.groups * panels->layout.merged_groups;
    }
    const auto* depthwise = dynamic_cast<const PackedDepthwise*>(packed);
    return depthwise ? depthwise->layout.groups : 1;
  }
  if (node.params.groups) return node.params.groups;
  return node.input(0).shape.known() ? node.input(0).shape.channels() : node.input(1).shape[3];
}

Result<Window> convolution_window(const NodeView& node) {
  return resolve_window(node.params.window, {node.input(1).shape[1], node.input(1).shape[2]}, node.input(0).shape);
}

Status check_convolution_weights(const NodeView& node) {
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

Status check_convolution(const NodeView& node) {
  WEFT_TRY(check_weighted_types(node));
  return has_constant_weights(node) ? check_convolution_weights(node) : Status();
}

Status infer_convolution(const NodeView& node, std::span<Shape> outputs) {
  if (!node.node.packed) WEFT_TRY(check_convolution_weights(node));
  WEFT_TRY_LET(window, convolution_window(node));
  const size_t group_channels = has_depthwise_layout(node) ? 1 : node.input(1).shape[3];
  WEFT_TRY(check_input_channels(node, convolution_groups(node) * group_channels));
  outputs[0] = window.output_shape(filter_shape_by_layout(node).columns);
  return {};
}

bool has_one_channel_groups(const NodeView& node, const Filter& filter) {
  const size_t groups = convolution_groups(node);
  return groups > 1 && groups == filter.columns && filter.depth == node.input(1).shape.product(1, 3);
}

Filter convolution_filter(const NodeView& node, const Target& target) {
  Filter filter = filter_of(node, filter_shape_by_layout(node), target);
  const Shape& shape = node.input(1).shape;
  const bool rows_of_taps = convolution_groups(node) == 1 && node.params.window.dilation[1] <= 1;
  filter.input_run = filter.depth / (rows_of_taps ? shape[1] : shape.product(1, 3));
  filter.group_depth = filter.depth / shape.product(1, 3);
  const weft_window& window = node.params.window;
  if (std::max(window.stride[1], 1U) < shape[2] && window.dilation[1] <= kMostOverlappingDilation) {
    filter.overlapping_run = window.dilation[1] <= 1 ? filter.depth / shape[1] : filter.group_depth;
  }
  // So few weights are better expanded than met by quantised inputs.
  if (filter.arithmetic == Arithmetic::kDynamicImages && has_one_channel_groups(node, filter)) {
    filter.arithmetic = Arithmetic::kFloat;
  }
  return filter;
}

std::optional<DepthwiseLayout> depthwise_layout(const NodeView& node, const Target& target, const Filter& filter) {
  const Grouping grouping{.groups = convolution_groups(node),
                          .group_depth = filter.group_depth,
                          .stride = std::max(node.params.window.stride[1], 1U)};
  return choose_depthwise_layout(*target.kernels, target.machine, filter, grouping);
}

// The real window, unless the choice is final and the shape is not to be trusted.
Window window_to_choose_for(const NodeView& node, bool can_repack) {
  if (Result<Window> real = convolution_window(node); real.ok() && real->output_pixels() != 0) {
    const bool is_placeholder = node.input(0).hinted && real->y.output * real->x.output < kLeastTrustedPixels;
    if (can_repack || !is_placeholder) return *real;
  }
  const auto typical_axis = [&](size_t i) {
    return WindowAxis{.output = kTypicalSide,
                      .size = node.input(1).shape[1 + i],
                      .stride = std::max(node.params.window.stride[i], 1U),
                      .dilation = std::max(node.params.window.dilation[i], 1U)};
  };
  return {1, typical_axis(0), typical_axis(1)};
}

std::shared_ptr<PackedWinograd> pack_winograd(const NodeView& node, Packer& packer, const Filter& filter,
                                              const WinogradLayout& layout) {
  auto weights = std::make_shared<PackedWinograd>(layout);
  weights->data = packer.pack(kFilterBit, digest_of(layout.digest(), filter.weights_digest()), layout.bytes(),
                              [&](std::byte* cells) { layout.pack_cells(with_data(filter, node), cells); });
  weights->headers = packer.pack(kFilterAndBias, digest_of("headers", layout.digest(), filter.headers_digest()),
                                 layout.headers_bytes(),
                                 [&](std::byte* headers) { layout.pack_headers(with_data(filter, node), headers); });
  return weights;
}

Packing pack_convolution(const NodeView& node, Packer& packer) {
  if (!has_constant_weights(node)) return {};
  const Kernels& kernels = *packer.target.kernels;
  const Machine& machine = packer.target.machine;
  Filter filter = convolution_filter(node, packer.target);
  filter.allows_fp16 = may_pack_as_fp16(node, packer);
  if (const std::optional<DepthwiseLayout> layout = depthwise_layout(node, packer.target, filter)) {
    return {pack_filter(node, packer, filter, *layout), kFilterAndBias};
  }

  const size_t groups = convolution_groups(node);
  const Window window = window_to_choose_for(node, packer.can_repack);
  const bool has_choice = groups == 1 && packer.target.allows(WEFT_OPTIMIZE_WINOGRAD) && suits_winograd(filter, window);
  const auto find_largest_sum = [&] {
    return packer.measure(kFilterBit, digest_of("largest sum", filter.weights_digest()),
                          [&] { return largest_sum(with_data(filter, node)); });
  };
  const auto winograd = has_choice ? choose_winograd(kernels, machine, filter, window, find_largest_sum) : std::nullopt;
  if (winograd) return {pack_winograd(node, packer, filter, *winograd), kFilterAndBias, has_choice};
  return {pack_panels(node, packer, filter, groups), kFilterAndBias, has_choice};
}

std::shared_ptr<const PackedWeights> pack_computed_filter(const NodeView& node, const Lowering& lowering,
                                                          WeightedStep& step) {
  const Filter filter = convolution_filter(node, lowering.target());
  if (const std::optional<DepthwiseLayout> layout = depthwise_layout(node, lowering.target(), filter)) {
    return step.pack_in_each_invoke(filter, *layout);
  }
  return step.pack_in_each_invoke(
      filter, choose_panel_layout(lowering.kernels(), lowering.machine(), filter, convolution_groups(node)));
}

void lower_convolution(const NodeView& node, Lowering& lowering) {
  const Kernels& kernels = lowering.kernels();
  const Window window = convolution_window(node)->along_width();
  WeightedStep step(node, lowering, node.input_id(0));
  const auto weights = node.node.packed ? node.node.packed : pack_computed_filter(node, lowering, step);
  if (const auto panels = std::dynamic_pointer_cast<const PackedPanels>(weights)) {
    step.find_ranges_for(panels->layout);
    step.add(make_convolution(kernels, lowering.machine(), panels, window, node.input(0), step.epilogue()));
  } else if (const auto winograd = std::dynamic_pointer_cast<const PackedWinograd>(weights)) {
    step.add(make_winograd(kernels, lowering.machine(), winograd, window, node.input(0), step.epilogue()));
  } else {
    const auto depthwise = std::static_pointer_cast<const PackedDepthwise>(weights);
    step.add(make_depthwise(kernels, depthwise, window, node.input(0), step.epilogue()));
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
