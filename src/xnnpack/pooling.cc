// Pooling, resizing, reductions and softmax.
#include <cstring>

#include "xnnpack/subgraph.h"
#include "xnnpack/window.h"

namespace weft::xnn {
namespace {

constexpr std::pair<xnn_reduce_operator, weft_op> kReduceOps[] = {
    {xnn_reduce_sum, WEFT_OP_REDUCE_SUM},   {xnn_reduce_sum_squared, WEFT_OP_REDUCE_SUM_OF_SQUARES},
    {xnn_reduce_mean, WEFT_OP_REDUCE_MEAN}, {xnn_reduce_mean_squared, WEFT_OP_REDUCE_MEAN_OF_SQUARES},
    {xnn_reduce_max, WEFT_OP_REDUCE_MAX},   {xnn_reduce_min, WEFT_OP_REDUCE_MIN},
};

constexpr size_t kMaxResizedSide = size_t{1} << 24;

weft_node reduction(xnn_reduce_operator type, const weft_list& axes, uint32_t flags) {
  require(axes.count != 0, "a reduction has no axes");
  return {.op = op_for(kReduceOps, type), .axes = axes, .keep_dims = (flags & XNN_FLAG_KEEP_DIMS) != 0};
}

// Over the one or two axes before the channels.
xnn_status define_global_pooling(xnn_subgraph_t subgraph, xnn_reduce_operator type, size_t axis_count, float min,
                                 float max, Id input, Id output, uint32_t flags) {
  return define_simple(subgraph, input, output, [&] {
    weft_node node = reduction(type, {axis_count, {-2, -3}}, flags);
    node.bounds = bounds_of(min, max);
    return node;
  });
}

// XNNPACK takes positions for 32 opaque bits, whatever their datatype, and LiteRT declares them as fp32.
weft_node same_bits_node() {
  const auto infer = [](void*, size_t, const weft_shape* input, size_t, weft_shape* output) {
    *output = *input;
    return WEFT_OK;
  };
  const auto copy = [](void*, const weft_custom_call* call) {
    std::memmove(call->outputs[0], call->inputs[0], element_count(call->input_shapes[0]) * sizeof(int32_t));
    return WEFT_OK;
  };
  return {.op = WEFT_OP_CUSTOM, .name = "positions", .custom = {infer, copy}};
}

void add_argmax_pooling(Definition& graph, const weft_window& window, Id input, Id maxima, Id positions) {
  const weft_node node{.op = WEFT_OP_ARGMAX_POOLING_2D, .window = window};
  if (graph.value(positions).datatype != xnn_datatype_fp32) return graph.add_node(node, {input}, {maxima, positions});
  const Id integers = graph.add_internal({WEFT_I32});
  graph.add_node(node, {input}, {maxima, integers});
  // The copy is dropped if only unpooling reads it.
  graph.add_node(same_bits_node(), {integers}, {positions});
  Value linked = graph.value(positions);
  linked.positions = integers;
  graph.replace_value(positions, linked);
}

Id integer_positions(Definition& graph, Id positions) {
  const Value value = graph.value(positions);
  if (value.datatype != xnn_datatype_fp32) return positions;
  return value.positions != kNoId ? value.positions : graph.compute(same_bits_node(), {positions}, WEFT_I32);
}

}  // namespace
}  // namespace weft::xnn

using namespace weft::xnn;

xnn_status xnn_define_average_pooling_2d(xnn_subgraph_t subgraph, uint32_t top, uint32_t right, uint32_t bottom,
                                         uint32_t left, uint32_t height, uint32_t width, uint32_t stride_height,
                                         uint32_t stride_width, float output_min, float output_max, uint32_t input_id,
                                         uint32_t output_id, uint32_t flags) {
  return define_simple(subgraph, input_id, output_id, [&] {
    return weft_node{
        .op = WEFT_OP_AVERAGE_POOLING_2D,
        .bounds = bounds_of(output_min, output_max),
        .window = window_of({top, right, bottom, left}, {height, width}, {stride_height, stride_width}, {1, 1}, flags)};
  });
}

xnn_status xnn_define_max_pooling_2d(xnn_subgraph_t subgraph, uint32_t top, uint32_t right, uint32_t bottom,
                                     uint32_t left, uint32_t height, uint32_t width, uint32_t stride_height,
                                     uint32_t stride_width, uint32_t dilation_height, uint32_t dilation_width,
                                     float output_min, float output_max, uint32_t input_id, uint32_t output_id,
                                     uint32_t flags) {
  return define_simple(subgraph, input_id, output_id, [&] {
    return weft_node{.op = WEFT_OP_MAX_POOLING_2D,
                     .bounds = bounds_of(output_min, output_max),
                     .window = window_of({top, right, bottom, left}, {height, width}, {stride_height, stride_width},
                                         {dilation_height, dilation_width}, flags)};
  });
}

xnn_status xnn_define_argmax_pooling_2d(xnn_subgraph_t subgraph, uint32_t top, uint32_t right, uint32_t bottom,
                                        uint32_t left, uint32_t height, uint32_t width, uint32_t input_id,
                                        uint32_t output_value_id, uint32_t output_index_id, uint32_t flags) {
  return define(subgraph, [&](Definition& graph) {
    const weft_window window = tiled_window({top, right, bottom, left}, {height, width}, flags);
    add_argmax_pooling(graph, window, input_id, output_value_id, output_index_id);
  });
}

xnn_status xnn_define_unpooling_2d(xnn_subgraph_t subgraph, uint32_t top, uint32_t right, uint32_t bottom,
                                   uint32_t left, uint32_t height, uint32_t width, uint32_t input_value_id,
                                   uint32_t input_index_id, uint32_t output_id, uint32_t) {
  return define(subgraph, [&](Definition& graph) {
    const weft_window window = tiled_window({top, right, bottom, left}, {height, width}, 0);
    const Id positions = integer_positions(graph, input_index_id);
    graph.add_node({.op = WEFT_OP_UNPOOLING_2D, .window = window}, {input_value_id, positions}, {output_id});
  });
}

xnn_status xnn_define_static_resize_bilinear_2d(xnn_subgraph_t subgraph, size_t new_height, size_t new_width,
                                                uint32_t input_id, uint32_t output_id, uint32_t flags) {
  return define_simple(subgraph, input_id, output_id, [&] {
    require(std::min(new_height, new_width) != 0, "the new size is 0");
    require(std::max(new_height, new_width) < kMaxResizedSide, "a new side is 2^24 or more",
            xnn_status_unsupported_parameter);
    const bool corners = (flags & XNN_FLAG_ALIGN_CORNERS) != 0, legacy = (flags & XNN_FLAG_TENSORFLOW_LEGACY_MODE) != 0;
    require(!corners || !legacy, "aligned corners and the legacy mode exclude each other");
    weft_resize resize{{static_cast<uint32_t>(new_height), static_cast<uint32_t>(new_width)}};
    if (corners) resize.sampling = WEFT_SAMPLING_ALIGN_CORNERS;
    if (legacy) resize.sampling = WEFT_SAMPLING_PLAIN;
    return weft_node{.op = WEFT_OP_RESIZE_BILINEAR_2D, .resize = resize};
  });
}

xnn_status xnn_define_static_reduce(xnn_subgraph_t subgraph, xnn_reduce_operator type, size_t num_axes,
                                    const size_t* axes, uint32_t input_id, uint32_t output_id, uint32_t flags) {
  return define_simple(subgraph, input_id, output_id, [&] { return reduction(type, list_of(num_axes, axes), flags); });
}

xnn_status xnn_define_static_reduce_v2(xnn_subgraph_t subgraph, xnn_reduce_operator type, size_t num_axes,
                                       const int64_t* axes, uint32_t input_id, uint32_t output_id, uint32_t flags) {
  return define_simple(subgraph, input_id, output_id, [&] { return reduction(type, list_of(num_axes, axes), flags); });
}

xnn_status xnn_define_softmax(xnn_subgraph_t subgraph, uint32_t input_id, uint32_t output_id, uint32_t) {
  return define(subgraph, [&](Definition& graph) {
    require(graph.value(input_id).datatype == graph.value(output_id).datatype, "softmax cannot change the datatype");
    graph.add_node({WEFT_OP_SOFTMAX}, {input_id}, {output_id});
  });
}

xnn_status xnn_define_global_average_pooling_1d(xnn_subgraph_t subgraph, float output_min, float output_max,
                                                uint32_t input_id, uint32_t output_id, uint32_t flags) {
  return define_global_pooling(subgraph, xnn_reduce_mean, 1, output_min, output_max, input_id, output_id, flags);
}

xnn_status xnn_define_global_average_pooling_2d(xnn_subgraph_t subgraph, float output_min, float output_max,
                                                uint32_t input_id, uint32_t output_id, uint32_t flags) {
  return define_global_pooling(subgraph, xnn_reduce_mean, 2, output_min, output_max, input_id, output_id, flags);
}

xnn_status xnn_define_global_sum_pooling_1d(xnn_subgraph_t subgraph, float output_min, float output_max,
                                            uint32_t input_id, uint32_t output_id, uint32_t flags) {
  return define_global_pooling(subgraph, xnn_reduce_sum, 1, output_min, output_max, input_id, output_id, flags);
}

xnn_status xnn_define_global_sum_pooling_2d(xnn_subgraph_t subgraph, float output_min, float output_max,
                                            uint32_t input_id, uint32_t output_id, uint32_t flags) {
  return define_global_pooling(subgraph, xnn_reduce_sum, 2, output_min, output_max, input_id, output_id, flags);
}
