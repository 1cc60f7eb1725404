// The nodes that move data.
#include "xnnpack/subgraph.h"

namespace weft::xnn {
namespace {

// XNNPACK leaves a dimension open with 0, and Weft with -1.
weft_list open_dims(size_t count, const size_t* dims) {
  weft_list list = list_of(count, dims);
  std::replace(list.values, list.values + count, int64_t{0}, int64_t{-1});
  return list;
}

weft_list axis_run(size_t first, size_t count) {
  require(first < WEFT_MAX_RANK && count != 0 && count <= WEFT_MAX_RANK - first, "the axes are out of range");
  weft_list axes{count};
  std::iota(axes.values, axes.values + count, static_cast<int64_t>(first));
  return axes;
}

uint32_t pad_cells(size_t cells) {
  require(cells <= INT32_MAX, "a padding is above 2^31 - 1");
  return static_cast<uint32_t>(cells);
}

}  // namespace
}  // namespace weft::xnn

using namespace weft::xnn;

xnn_status xnn_define_copy(xnn_subgraph_t subgraph, uint32_t input_id, uint32_t output_id, uint32_t) {
  return define_simple(subgraph, input_id, output_id, [] { return weft_node{WEFT_OP_COPY}; });
}

xnn_status xnn_define_static_reshape(xnn_subgraph_t subgraph, size_t num_dims, const size_t* new_shape,
                                     uint32_t input_id, uint32_t output_id, uint32_t) {
  return define_simple(subgraph, input_id, output_id,
                       [&] { return weft_node{.op = WEFT_OP_RESHAPE, .dims = open_dims(num_dims, new_shape)}; });
}

xnn_status xnn_define_fuse_dims(xnn_subgraph_t subgraph, size_t axis, size_t axes_count, uint32_t input_id,
                                uint32_t output_id, uint32_t) {
  return define_simple(subgraph, input_id, output_id, [&] {
    return weft_node{.op = WEFT_OP_RESHAPE, .axes = axis_run(axis, axes_count), .dims = {1, {-1}}};
  });
}

xnn_status xnn_define_split_dim(xnn_subgraph_t subgraph, size_t axis, size_t num_splits, const size_t* splits,
                                uint32_t input_id, uint32_t output_id, uint32_t) {
  return define_simple(subgraph, input_id, output_id, [&] {
    return weft_node{.op = WEFT_OP_RESHAPE, .axes = axis_run(axis, 1), .dims = open_dims(num_splits, splits)};
  });
}

xnn_status xnn_define_static_expand_dims(xnn_subgraph_t subgraph, size_t num_new_axes, const size_t* new_axes,
                                         uint32_t input_id, uint32_t output_id, uint32_t) {
  return define_simple(subgraph, input_id, output_id,
                       [&] { return weft_node{.op = WEFT_OP_EXPAND_DIMS, .axes = list_of(num_new_axes, new_axes)}; });
}

xnn_status xnn_define_static_broadcast(xnn_subgraph_t subgraph, size_t num_dims, const size_t* new_shape,
                                       uint32_t input_id, uint32_t output_id, uint32_t) {
  return define_simple(subgraph, input_id, output_id,
                       [&] { return weft_node{.op = WEFT_OP_BROADCAST, .dims = open_dims(num_dims, new_shape)}; });
}

xnn_status xnn_define_static_transpose(xnn_subgraph_t subgraph, size_t num_dims, const size_t* perm, uint32_t input_id,
                                       uint32_t output_id, uint32_t) {
  return define_simple(subgraph, input_id, output_id,
                       [&] { return weft_node{.op = WEFT_OP_TRANSPOSE, .axes = list_of(num_dims, perm)}; });
}

xnn_status xnn_define_depth_to_space_2d(xnn_subgraph_t subgraph, uint32_t block_size, uint32_t input_id,
                                        uint32_t output_id, uint32_t) {
  return define_simple(subgraph, input_id, output_id,
                       [&] { return weft_node{.op = WEFT_OP_DEPTH_TO_SPACE, .block_size = block_size}; });
}

xnn_status xnn_define_space_to_depth_2d(xnn_subgraph_t subgraph, uint32_t block_size, uint32_t input_id,
                                        uint32_t output_id, uint32_t) {
  return define_simple(subgraph, input_id, output_id,
                       [&] { return weft_node{.op = WEFT_OP_SPACE_TO_DEPTH, .block_size = block_size}; });
}

xnn_status xnn_define_static_constant_pad_v2(xnn_subgraph_t subgraph, size_t num_padding_dims,
                                             const size_t* pre_paddings, const size_t* post_paddings,
                                             float padding_value, uint32_t input_id, uint32_t output_id, uint32_t) {
  return define_simple(subgraph, input_id, output_id, [&] {
    weft_node node{.op = WEFT_OP_PAD, .pad = {.value = padding_value}};
    std::ranges::transform(per_dimension(num_padding_dims, pre_paddings), node.pad.before, pad_cells);
    std::ranges::transform(per_dimension(num_padding_dims, post_paddings), node.pad.after, pad_cells);
    return node;
  });
}

xnn_status xnn_define_static_slice_v3(xnn_subgraph_t subgraph, size_t num_dims, const int64_t* begins,
                                      const int64_t* ends, const int64_t* strides, uint32_t input_id,
                                      uint32_t output_id, uint32_t) {
  return define_simple(subgraph, input_id, output_id, [&] {
    weft_node node{.op = WEFT_OP_SLICE, .slice = {num_dims}};
    std::ranges::copy(per_dimension(num_dims, begins), node.slice.begin);
    std::ranges::replace_copy(per_dimension(num_dims, ends), node.slice.end, 0, INT64_MAX);
    for (size_t axis = 0; strides && axis < num_dims; ++axis) {
      require(strides[axis] > 0, "a slice's stride is not positive");
      node.slice.stride[axis] = strides[axis];
    }
    return node;
  });
}

xnn_status xnn_define_concatenate(xnn_subgraph_t subgraph, int32_t axis, size_t num_inputs, const uint32_t* inputs,
                                  uint32_t output_id, uint32_t) {
  return define(subgraph, [&](Definition& graph) {
    const std::span ids = items(num_inputs, inputs);
    graph.add_node({.op = WEFT_OP_CONCATENATE, .axis = axis}, Ids(ids.begin(), ids.end()), {output_id});
  });
}

xnn_status xnn_define_even_split(xnn_subgraph_t subgraph, int32_t split_dim, uint32_t input_id, size_t num_outputs,
                                 const uint32_t* outputs, uint32_t) {
  return define(subgraph, [&](Definition& graph) {
    Ids parts;
    for (const Id id : items(num_outputs, outputs)) {
      parts.push_back(id == kNoId ? graph.add_internal(graph.value(input_id).tensor) : id);
    }
    graph.add_node({.op = WEFT_OP_SPLIT, .axis = split_dim}, {input_id}, parts);
  });
}
