// The calls that XNNPACK keeps for older programs, each in terms of its successor.
#include "xnnpack/subgraph.h"

using namespace weft::xnn;

#define WEFT_XNN_UNARY(name, type)                                                             \
  xnn_status xnn_define_##name(xnn_subgraph_t subgraph, Id input, Id output, uint32_t flags) { \
    return xnn_define_unary(subgraph, xnn_unary_##type, nullptr, input, output, flags);        \
  }

#define WEFT_XNN_BINARY(name, type)                                                              \
  xnn_status xnn_define_##name(xnn_subgraph_t subgraph, Id a, Id b, Id output, uint32_t flags) { \
    return xnn_define_binary(subgraph, xnn_binary_##type, nullptr, a, b, output, flags);         \
  }

#define WEFT_XNN_BOUNDED_BINARY(name, type)                                                                            \
  xnn_status xnn_define_##name(xnn_subgraph_t subgraph, float min, float max, Id a, Id b, Id output, uint32_t flags) { \
    const xnn_binary_params params{min, max};                                                                          \
    return xnn_define_binary(subgraph, xnn_binary_##type, &params, a, b, output, flags);                               \
  }

WEFT_XNN_UNARY(abs, abs)
WEFT_XNN_UNARY(bankers_rounding, bankers_rounding)
WEFT_XNN_UNARY(ceiling, ceiling)
WEFT_XNN_UNARY(convert, convert)
WEFT_XNN_UNARY(exp, exp)
WEFT_XNN_UNARY(floor, floor)
WEFT_XNN_UNARY(gelu, gelu)
WEFT_XNN_UNARY(hardswish, hardswish)
WEFT_XNN_UNARY(log, log)
WEFT_XNN_UNARY(negate, negate)
WEFT_XNN_UNARY(reciprocal_square_root, reciprocal_square_root)
WEFT_XNN_UNARY(sigmoid, sigmoid)
WEFT_XNN_UNARY(square, square)
WEFT_XNN_UNARY(square_root, square_root)
WEFT_XNN_UNARY(tanh, tanh)
WEFT_XNN_BINARY(copysign, copysign)
WEFT_XNN_BINARY(maximum2, maximum)
WEFT_XNN_BINARY(minimum2, minimum)
WEFT_XNN_BINARY(prelu, prelu)
WEFT_XNN_BINARY(squared_difference, squared_difference)
WEFT_XNN_BOUNDED_BINARY(add2, add)
WEFT_XNN_BOUNDED_BINARY(divide, divide)
WEFT_XNN_BOUNDED_BINARY(multiply2, multiply)
WEFT_XNN_BOUNDED_BINARY(subtract, subtract)

xnn_status xnn_define_clamp(xnn_subgraph_t subgraph, float min, float max, Id input, Id output, uint32_t flags) {
  const xnn_unary_params params{.clamp = {min, max}};
  return xnn_define_unary(subgraph, xnn_unary_clamp, &params, input, output, flags);
}

xnn_status xnn_define_elu(xnn_subgraph_t subgraph, float alpha, Id input, Id output, uint32_t flags) {
  const xnn_unary_params params{.elu = {alpha}};
  return xnn_define_unary(subgraph, xnn_unary_elu, &params, input, output, flags);
}

xnn_status xnn_define_leaky_relu(xnn_subgraph_t subgraph, float negative_slope, Id input, Id output, uint32_t flags) {
  const xnn_unary_params params{.leaky_relu = {negative_slope}};
  return xnn_define_unary(subgraph, xnn_unary_leaky_relu, &params, input, output, flags);
}

xnn_status xnn_define_static_mean(xnn_subgraph_t subgraph, size_t num_axes, const size_t* axes, Id input, Id output,
                                  uint32_t flags) {
  return xnn_define_static_reduce(subgraph, xnn_reduce_mean, num_axes, axes, input, output, flags);
}

// The filter is stored densely all the same.
xnn_status xnn_define_fully_connected_sparse(xnn_subgraph_t subgraph, float min, float max, Id input, Id filter,
                                             Id bias, Id output, uint32_t flags) {
  return xnn_define_fully_connected(subgraph, min, max, input, filter, bias, output, flags);
}

xnn_status xnn_define_concatenate2(xnn_subgraph_t subgraph, int32_t axis, Id a, Id b, Id output, uint32_t flags) {
  return xnn_define_concatenate(subgraph, axis, 2, std::data({a, b}), output, flags);
}

xnn_status xnn_define_concatenate3(xnn_subgraph_t subgraph, int32_t axis, Id a, Id b, Id c, Id output, uint32_t flags) {
  return xnn_define_concatenate(subgraph, axis, 3, std::data({a, b, c}), output, flags);
}

xnn_status xnn_define_concatenate4(xnn_subgraph_t subgraph, int32_t axis, Id a, Id b, Id c, Id d, Id output,
                                   uint32_t flags) {
  return xnn_define_concatenate(subgraph, axis, 4, std::data({a, b, c, d}), output, flags);
}

xnn_status xnn_define_concatenate5(xnn_subgraph_t subgraph, int32_t axis, Id a, Id b, Id c, Id d, Id e, Id output,
                                   uint32_t flags) {
  return xnn_define_concatenate(subgraph, axis, 5, std::data({a, b, c, d, e}), output, flags);
}

xnn_status xnn_define_even_split2(xnn_subgraph_t subgraph, int32_t axis, Id input, Id a, Id b, uint32_t flags) {
  return xnn_define_even_split(subgraph, axis, input, 2, std::data({a, b}), flags);
}

xnn_status xnn_define_even_split3(xnn_subgraph_t subgraph, int32_t axis, Id input, Id a, Id b, Id c, uint32_t flags) {
  return xnn_define_even_split(subgraph, axis, input, 3, std::data({a, b, c}), flags);
}

xnn_status xnn_define_even_split4(xnn_subgraph_t subgraph, int32_t axis, Id input, Id a, Id b, Id c, Id d,
                                  uint32_t flags) {
  return xnn_define_even_split(subgraph, axis, input, 4, std::data({a, b, c, d}), flags);
}

xnn_status xnn_define_depth_to_space(xnn_subgraph_t subgraph, Id input, Id output, uint32_t block_size,
                                     uint32_t flags) {
  return xnn_define_depth_to_space_2d(subgraph, block_size, input, output, flags);
}

// There is a padding for each dimension that the input is declared with.
xnn_status xnn_define_static_constant_pad(xnn_subgraph_t subgraph, const size_t* before, const size_t* after,
                                          float value, Id input, Id output, uint32_t flags) {
  const size_t rank = subgraph && input < subgraph->values.size() ? subgraph->values[input].tensor.shape.rank : 0;
  return xnn_define_static_constant_pad_v2(subgraph, rank, before, after, value, input, output, flags);
}

template <class Offset>
static xnn_status define_sized_slice(xnn_subgraph_t subgraph, size_t rank, const Offset* offsets, const size_t* sizes,
                                     Id input, Id output, uint32_t flags) {
  weft_list begins{}, ends{};
  const xnn_status status = guarded([&] {
    begins = list_of(rank, offsets);
    ends = list_of(rank, sizes);
    for (size_t axis = 0; axis < rank; ++axis) {
      int64_t& end = ends.values[axis];
      if (__builtin_add_overflow(end, begins.values[axis], &end)) end = INT64_MAX;
    }
  });
  if (status != xnn_status_success) return status;
  return xnn_define_static_slice_v3(subgraph, rank, begins.values, ends.values, nullptr, input, output, flags);
}

xnn_status xnn_define_static_slice(xnn_subgraph_t subgraph, size_t num_dims, const size_t* offsets, const size_t* sizes,
                                   Id input, Id output, uint32_t flags) {
  return define_sized_slice(subgraph, num_dims, offsets, sizes, input, output, flags);
}

xnn_status xnn_define_static_slice_v2(xnn_subgraph_t subgraph, size_t num_dims, const int64_t* offsets,
                                      const size_t* sizes, Id input, Id output, uint32_t flags) {
  return define_sized_slice(subgraph, num_dims, offsets, sizes, input, output, flags);
}

xnn_status xnn_define_channelwise_quantized_tensor_value(xnn_subgraph_t subgraph, xnn_datatype datatype,
                                                         const float* scale, size_t num_dims, size_t channel_dim,
                                                         const size_t* dims, const void* data, Id external_id,
                                                         uint32_t flags, Id* id_out) {
  return xnn_define_channelwise_quantized_tensor_value_v2(subgraph, datatype, 0, scale, num_dims, channel_dim, dims,
                                                          data, external_id, flags, id_out);
}

xnn_status xnn_define_channelwise_quantized_tensor_value_v2(xnn_subgraph_t subgraph, xnn_datatype datatype,
                                                            int32_t zero_point, const float* scale, size_t num_dims,
                                                            size_t channel_dim, const size_t* dims, const void* data,
                                                            Id external_id, uint32_t flags, Id* id_out) {
  return xnn_define_channelwise_quantized_tensor_value_v3(subgraph, datatype, zero_point, scale, num_dims, channel_dim,
                                                          dims, data, external_id, flags, id_out, nullptr);
}

xnn_status xnn_define_blockwise_quantized_tensor_value(xnn_subgraph_t subgraph, xnn_datatype datatype,
                                                       int32_t zero_point, const uint16_t* scale, size_t num_dims,
                                                       size_t channel_dim, size_t block_size, const size_t* dims,
                                                       const void* data, Id external_id, uint32_t flags, Id* id_out) {
  return xnn_define_blockwise_quantized_tensor_value_v2(subgraph, datatype, zero_point, scale, num_dims, channel_dim,
                                                        block_size, dims, data, external_id, flags, xnn_datatype_bf16,
                                                        id_out);
}

xnn_status xnn_create_runtime(xnn_subgraph_t subgraph, xnn_runtime_t* runtime_out) {
  return xnn_create_runtime_v2(subgraph, nullptr, 0, runtime_out);
}

xnn_status xnn_create_runtime_v2(xnn_subgraph_t subgraph, pthreadpool_t threadpool, uint32_t flags,
                                 xnn_runtime_t* runtime_out) {
  return xnn_create_runtime_v3(subgraph, nullptr, threadpool, flags, runtime_out);
}

xnn_status xnn_create_runtime_v3(xnn_subgraph_t subgraph, xnn_weights_cache_t weights_cache, pthreadpool_t threadpool,
                                 uint32_t flags, xnn_runtime_t* runtime_out) {
  return xnn_create_runtime_v4(subgraph, weights_cache, nullptr, threadpool, flags, runtime_out);
}
