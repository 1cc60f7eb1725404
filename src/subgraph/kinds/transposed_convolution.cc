// Transposed convolutions: where their outputs lie, and their packing by phase.
#include "operators/convolution/transposed.h"
#include "subgraph/kinds/weighted.h"

namespace weft {
namespace {

// Each pair of phases has a packed matrix of its own.
constexpr uint64_t kMaxPhases = 1 << 16;

// The window without an input: sizes, strides and dilations.
Window transposed_taps(const NodeView& node) {
  const weft_window& given = node.params.window;
  const auto axis = [&](size_t i) {
    return WindowAxis{.size = node.input(1).shape[1 + i],
                      .stride = std::max(given.stride[i], 1U),
                      .dilation = std::max(given.dilation[i], 1U)};
  };
  return {1, axis(0), axis(1)};
}

Status place_transposed_axis(const weft_window& given, size_t i, std::optional<int64_t> size, WindowAxis& axis) {
  const auto input = static_cast<int64_t>(axis.input), stride = static_cast<int64_t>(axis.stride),
             span = static_cast<int64_t>(axis.span());
  const bool same = given.padding == WEFT_PADDING_SAME;
  const int64_t cropped = (input - 1) * stride + span + given.adjustment[i] - given.pad_before[i] - given.pad_after[i];
  const int64_t output = input == 0 ? 0 : size.value_or(same ? input * stride : cropped);
  if (output < 0 || output > int64_t{kMaxDimension}) {
    return invalid("the output's ", i ? "width" : "height", " would be ", output);
  }
  axis.output = output;
  // SAME pads as the convolution from this output back to the input would.
  const int64_t surplus = (output - 1) / stride * stride + span - output;
  axis.pad_before = same ? std::max<int64_t>(surplus, 0) / 2 : given.pad_before[i];
  return {};
}

Result<Window> transposed_window(const NodeView& node) {
  const Shape& input = node.input(0).shape;
  WEFT_TRY(check_image(input));
  WEFT_TRY_LET(size, node.known_list(3, "size", {}));
  if (node.has_input(3) && size.count != 2) {
    return invalid("the size has ", size.count, " values, but must be [height, width]");
  }
  Window window = transposed_taps(node);
  window.batch = input[0];
  for (size_t i = 0; i < 2; ++i) {
    WindowAxis& axis = i ? window.x : window.y;
    axis.input = input[1 + i];
    WEFT_TRY(
        place_transposed_axis(node.params.window, i, size.count ? std::optional(size.values[i]) : std::nullopt, axis));
  }
  return window;
}

Status check_transposed_weights(const NodeView& node) {
  WEFT_TRY(check_convolution_filter(node));
  const Window window = transposed_taps(node);
  if (uint64_t{window.y.stride} * window.x.stride > kMaxPhases) {
    return unsupported("the product of the strides is above ", kMaxPhases);
  }
  return check_filter_shape(node, convolution_filter_shape(node.input(1).shape));
}

Status check_transposed_convolution(const NodeView& node) {
  WEFT_TRY(check_weighted_types(node));
  return has_constant_weights(node) ? check_transposed_weights(node) : Status();
}

Status infer_transposed_convolution(const NodeView& node, std::span<Shape> outputs) {
  if (!node.node.packed) WEFT_TRY(check_transposed_weights(node));
  WEFT_TRY_LET(window, transposed_window(node));
  WEFT_TRY(check_input_channels(node, std::max(node.params.groups, 1U) * node.input(1).shape[3]));
  outputs[0] = window.output_shape(node.input(1).shape[0]);
  return {};
}

Filter transposed_filter(const NodeView& node, const Target& target) {
  return filter_of(node, convolution_filter_shape(node.input(1).shape), target);
}

PhasesLayout phases_layout(const NodeView& node, const Target& target) {
  const size_t groups = std::max(node.params.groups, 1U);
  return choose_phases_layout(*target.kernels, target.machine, transposed_filter(node, target), groups,
                              transposed_taps(node));
}

Packing pack_transposed_convolution(const NodeView& node, Packer& packer) {
  if (!has_constant_weights(node)) return {};
  return {pack_filter(node, packer, transposed_filter(node, packer.target), phases_layout(node, packer.target)),
          kFilterAndBias};
}

void lower_transposed_convolution(const NodeView& node, Lowering& lowering) {
  WeightedStep step(node, lowering, node.input_id(0));
  auto packed = node.node.packed;
  if (!packed) {
    packed =
        step.pack_in_each_invoke(transposed_filter(node, lowering.target()), phases_layout(node, lowering.target()));
  }
  const auto weights = std::static_pointer_cast<const PackedPhases>(packed);
  step.find_ranges_for(weights->layout.panels());
  const Window given = *transposed_window(node);
  // With a stride across it, a column would have other phases than a row.
  const Window window = given.x.stride == 1 ? given.along_width() : given;
  step.add(make_transposed_convolution(lowering.kernels(), lowering.machine(), weights, window, node.input(0),
                                       step.epilogue()));
}

}  // namespace

extern const NodeKind kTransposedConvolutionKind = {.inputs = {2, 4},
                                                    .takes_bounds = true,
                                                    .takes_pixel_strides = true,
                                                    .check = check_transposed_convolution,
                                                    .infer = infer_transposed_convolution,
                                                    .pack = pack_transposed_convolution,
                                                    .lower = lower_transposed_convolution};

}  // namespace weft
