// Convolutions, matrix products and the rotary embedding.
#include "xnnpack/subgraph.h"
#include "xnnpack/window.h"

namespace weft::xnn {
namespace {

constexpr const char* kOnlyFullyConnected = "only a fully connected node on qdint8 takes zero points for each channel";

struct Operands {
  Id input, filter, bias, output;
};

// XNNPACK takes a filter's layout from the node's parameters, so a constant may be declared with any dimensions.
Id viewed_as(Definition& graph, Id id, const weft_shape& shape, size_t channel_axis) {
  Value value = graph.value(id);
  if (!value.tensor.data) return id;
  require(element_count(value.tensor.shape) == element_count(shape), "the filter's size does not fit the node");
  value.tensor.shape = shape;
  value.tensor.quantization.axis = channel_axis;
  return graph.add_value(value);
}

Id flattened(Definition& graph, Id bias) {
  return viewed_as(graph, bias, {1, {element_count(graph.value(bias).tensor.shape)}}, 0);
}

// Floats meet a quantised filter, and no convert node asks for them to be quantised.
bool expands_filter(const Value& input, const Value& filter) {
  return input.is_float() && !input.dynamically_quantized() && filter.is_quantized();
}

void add_weighted(Definition& graph, weft_node node, const Operands& operands) {
  graph.allow_weighted_values();
  const Value filter = graph.value(operands.filter);
  require(filter.tensor.data || !filter.channel_scales, "a channelwise filter must be constant");
  require(!filter.channel_zero_points, kOnlyFullyConnected);
  node.dequantize_filter = expands_filter(graph.value(operands.input), filter);
  Ids inputs{operands.input, operands.filter};
  if (operands.bias != kNoId) inputs.push_back(flattened(graph, operands.bias));
  graph.add_node(node, inputs, {operands.output});
}

void add_convolution(Definition& graph, weft_node node, size_t group_inputs, size_t group_outputs, Operands operands) {
  require(node.groups != 0 && group_inputs != 0 && group_outputs != 0, "a count of groups or channels is 0");
  const weft_window& window = node.window;
  const size_t height = window.size[0], width = window.size[1], outputs = node.groups * group_outputs;
  const bool pointwise = node.op == WEFT_OP_CONVOLUTION_2D && node.groups == 1 &&
                         std::max({window.size[0], window.size[1], window.stride[0], window.stride[1]}) == 1 &&
                         (window.pad_before[0] | window.pad_before[1] | window.pad_after[0] | window.pad_after[1]) == 0;
  if (node.op == WEFT_OP_DEPTHWISE_CONVOLUTION_2D) {
    operands.filter = viewed_as(graph, operands.filter, {4, {1, height, width, outputs}}, 3);
  } else if (pointwise && graph.value(operands.input).dynamically_quantized()) {
    // XNNPACK quantises these by pixel, not by image.
    node.op = WEFT_OP_FULLY_CONNECTED;
    operands.filter = viewed_as(graph, operands.filter, {2, {outputs, group_inputs}}, 0);
  } else {
    operands.filter = viewed_as(graph, operands.filter, {4, {outputs, height, width, group_inputs}}, 0);
  }
  add_weighted(graph, node, operands);
}

// XNNPACK's float kernels for channelwise filters scale the whole sum, bias included, and its clients rely on that.
Id bias_times_scales(Definition& graph, Id bias, const Value& filter) {
  const weft_shape shape{1, {filter.tensor.quantization.scale_count}};
  const Id scales = graph.add_constant(WEFT_F32, shape, filter.channel_scales);
  return graph.compute({WEFT_OP_MULTIPLY}, {flattened(graph, bias), scales}, WEFT_F32);
}

// Those kernels also read every 4-bit code as unsigned, so with zero point 0 the weights run from 0 to 15.
Id unsigned_nibbles_as_floats(Definition& graph, Value filter) {
  static constexpr float kOffset = 8;
  const weft_quantization given = filter.tensor.quantization;
  const weft_shape shape{given.axis == 0 ? 2U : 1U, {given.scale_count, 1}};
  filter.tensor.type = WEFT_QU4;
  filter.tensor.quantization = {.scale = 1, .zero_point = 8};
  const Id centered = graph.compute({WEFT_OP_CONVERT}, {graph.add_value(filter)}, WEFT_F32);
  const Id codes = graph.compute({WEFT_OP_ADD}, {centered, graph.add_constant(WEFT_F32, {}, &kOffset)}, WEFT_F32);
  return graph.compute({WEFT_OP_MULTIPLY}, {codes, graph.add_constant(WEFT_F32, shape, given.scales)}, WEFT_F32);
}

// The product with scale * (code - zero point) is that with the bare codes, less scale * zero point times the sum of
// the input's row.
void add_with_zero_points(Definition& graph, const weft_node& node, const Operands& operands) {
  Value filter = graph.value(operands.filter);
  const weft_shape shape = filter.tensor.shape;
  require(graph.value(operands.input).dynamically_quantized(), kOnlyFullyConnected);
  require(!node.transpose_b && shape.rank == 2 && filter.tensor.quantization.axis == 0,
          "a filter with zero points for each channel has one row for each");
  const weft_shape channels{1, {shape.dims[0]}};
  const Id scales = graph.add_constant(WEFT_F32, channels, filter.channel_scales);
  const Id zero_points = graph.add_constant(WEFT_F32, channels, std::exchange(filter.channel_zero_points, nullptr));
  const Id offsets = graph.compute({WEFT_OP_MULTIPLY}, {scales, zero_points}, WEFT_F32);

  const Id product = graph.add_internal({WEFT_F32});
  add_weighted(graph, {node.op}, {operands.input, graph.add_value(filter), operands.bias, product});

  const weft_node sum{.op = WEFT_OP_REDUCE_SUM, .axes = {1, {-1}}, .keep_dims = true};
  const Id sums = graph.compute(sum, {operands.input}, WEFT_F32);
  const Id excess = graph.compute({WEFT_OP_MULTIPLY}, {sums, offsets}, WEFT_F32);
  graph.add_node({.op = WEFT_OP_SUBTRACT, .bounds = node.bounds}, {product, excess}, {operands.output});
}

// Weft's filters are constant and have one row of scales. Any other product with a quantised b is made from b's bare
// codes, and scaled afterwards.
void add_matrix_product(Definition& graph, weft_node node, Id a_id, Id b_id, Id output) {
  graph.allow_weighted_values();
  const Value a = graph.value(a_id);
  Value b = graph.value(b_id);
  require(!b.channel_zero_points, kOnlyFullyConnected);
  weft_shape scales = b.tensor.shape;
  const bool constant = b.tensor.role == WEFT_CONSTANT;
  require(!b.channel_scales || scales.rank >= 2, "a channelwise matrix has fewer than 2 dimensions");
  const bool scales_after = b.channel_scales && (!constant || leading_elements(scales, scales.rank - 2) != 1);
  if (scales_after && constant) {
    b.tensor.quantization = {1};
    b_id = graph.add_value(b);
  }
  if (!constant && a.is_float() && b.is_quantized()) b_id = graph.compute({WEFT_OP_CONVERT}, {b_id}, WEFT_F32);
  node.dequantize_filter = constant && expands_filter(a, b);
  if (!scales_after) {
    graph.add_node(node, {a_id, b_id}, {output});
    return;
  }
  if (node.transpose_b) scales.dims[scales.rank - 1] = scales.dims[scales.rank - 2];
  scales.dims[scales.rank - 2] = 1;
  const Id product = graph.compute(node, {a_id, b_id}, WEFT_F32);
  graph.add_node({WEFT_OP_MULTIPLY}, {product, graph.add_constant(WEFT_F32, scales, b.channel_scales)}, {output});
}

}  // namespace
}  // namespace weft::xnn

using namespace weft::xnn;

xnn_status xnn_define_convolution_2d(xnn_subgraph_t subgraph, uint32_t top, uint32_t right, uint32_t bottom,
                                     uint32_t left, uint32_t height, uint32_t width, uint32_t stride_height,
                                     uint32_t stride_width, uint32_t dilation_height, uint32_t dilation_width,
                                     uint32_t groups, size_t group_input_channels, size_t group_output_channels,
                                     float output_min, float output_max, uint32_t input_id, uint32_t filter_id,
                                     uint32_t bias_id, uint32_t output_id, uint32_t flags) {
  return define(subgraph, [&](Definition& graph) {
    const weft_window window = window_of({top, right, bottom, left}, {height, width}, {stride_height, stride_width},
                                         {dilation_height, dilation_width}, flags);
    add_convolution(graph, {WEFT_OP_CONVOLUTION_2D, nullptr, bounds_of(output_min, output_max), window, groups},
                    group_input_channels, group_output_channels, {input_id, filter_id, bias_id, output_id});
  });
}

xnn_status xnn_define_deconvolution_2d(xnn_subgraph_t subgraph, uint32_t top, uint32_t right, uint32_t bottom,
                                       uint32_t left, uint32_t adjustment_height, uint32_t adjustment_width,
                                       uint32_t height, uint32_t width, uint32_t stride_height, uint32_t stride_width,
                                       uint32_t dilation_height, uint32_t dilation_width, uint32_t groups,
                                       size_t group_input_channels, size_t group_output_channels, float output_min,
                                       float output_max, uint32_t input_id, uint32_t filter_id, uint32_t bias_id,
                                       uint32_t output_id, uint32_t) {
  return define(subgraph, [&](Definition& graph) {
    weft_window window = window_of({top, right, bottom, left}, {height, width}, {stride_height, stride_width},
                                   {dilation_height, dilation_width}, 0);
    window.adjustment[0] = adjustment_height;
    window.adjustment[1] = adjustment_width;
    add_convolution(graph,
                    {WEFT_OP_TRANSPOSED_CONVOLUTION_2D, nullptr, bounds_of(output_min, output_max), window, groups},
                    group_input_channels, group_output_channels, {input_id, filter_id, bias_id, output_id});
  });
}

xnn_status xnn_define_depthwise_convolution_2d(xnn_subgraph_t subgraph, uint32_t top, uint32_t right, uint32_t bottom,
                                               uint32_t left, uint32_t height, uint32_t width, uint32_t stride_height,
                                               uint32_t stride_width, uint32_t dilation_height, uint32_t dilation_width,
                                               uint32_t depth_multiplier, size_t input_channels, float output_min,
                                               float output_max, uint32_t input_id, uint32_t filter_id,
                                               uint32_t bias_id, uint32_t output_id, uint32_t flags) {
  return define(subgraph, [&](Definition& graph) {
    const weft_window window = window_of({top, right, bottom, left}, {height, width}, {stride_height, stride_width},
                                         {dilation_height, dilation_width}, flags);
    require(input_channels <= INT32_MAX, "there are more than 2^31 - 1 channels");
    const auto groups = static_cast<uint32_t>(input_channels);
    add_convolution(graph,
                    {WEFT_OP_DEPTHWISE_CONVOLUTION_2D, nullptr, bounds_of(output_min, output_max), window, groups}, 1,
                    depth_multiplier, {input_id, filter_id, bias_id, output_id});
  });
}

xnn_status xnn_define_fully_connected(xnn_subgraph_t subgraph, float output_min, float output_max, uint32_t input_id,
                                      uint32_t filter_id, uint32_t bias_id, uint32_t output_id, uint32_t flags) {
  return define(subgraph, [&](Definition& graph) {
    const Value filter = graph.value(filter_id);
    require(filter.tensor.type != WEFT_QI8 || filter.tensor.quantization.zero_point == 0,
            "a qint8 filter's zero point is not 0");
    const weft_node node{.op = WEFT_OP_FULLY_CONNECTED,
                         .bounds = bounds_of(output_min, output_max),
                         .transpose_b = (flags & XNN_FLAG_TRANSPOSE_WEIGHTS) != 0};
    if (filter.channel_zero_points) return add_with_zero_points(graph, node, {input_id, filter_id, bias_id, output_id});
    if (filter.channel_scales && filter.tensor.data && expands_filter(graph.value(input_id), filter)) {
      if (bias_id != kNoId) bias_id = bias_times_scales(graph, bias_id, filter);
      if (filter.tensor.type == WEFT_QI4) filter_id = unsigned_nibbles_as_floats(graph, filter);
    }
    add_weighted(graph, node, {input_id, filter_id, bias_id, output_id});
  });
}

xnn_status xnn_define_batch_matrix_multiply(xnn_subgraph_t subgraph, uint32_t input1_id, uint32_t input2_id,
                                            uint32_t output_id, uint32_t flags) {
  return define(subgraph, [&](Definition& graph) {
    add_matrix_product(graph, {.op = WEFT_OP_MATRIX_MULTIPLY, .transpose_b = (flags & XNN_FLAG_TRANSPOSE_B) != 0},
                       input1_id, input2_id, output_id);
  });
}

xnn_status xnn_define_rope(xnn_subgraph_t subgraph, size_t, uint32_t input_id, uint32_t weights_id, uint32_t output_id,
                           uint32_t) {
  return define(subgraph, [&](Definition& graph) {
    graph.add_node({WEFT_OP_ROTARY_EMBEDDING}, {input_id, weights_id}, {output_id});
  });
}
