/* XNNPACK's subgraph API of August 2026, carried out by Weft. Names, numbers and layouts are XNNPACK's, so a program
 * written for it compiles unchanged. docs/xnnpack.md lists the differences.
 *
 * After a failure, weft_last_error() from weft.h names the cause. Flags that a call does not know are ignored.
 */
#ifndef WEFT_XNNPACK_XNNPACK_H_
#define WEFT_XNNPACK_XNNPACK_H_

#include <pthreadpool.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
/* These fix the type that the compiler picks anyway, so that any value a C caller stores is defined in C++. */
#define WEFT_XNN_INT : int
#define WEFT_XNN_UNSIGNED : unsigned
extern "C" {
#else
#define WEFT_XNN_INT
#define WEFT_XNN_UNSIGNED
#endif

#pragma GCC visibility push(default)

/* ---- Constants ------------------------------------------------------------------------------------------------ */

#define XNN_MAX_TENSOR_DIMS 6
#define XNN_INVALID_VALUE_ID UINT32_MAX
#define XNN_MIN_BLOCKSIZE 32
#define XNN_DEPRECATED __attribute__((deprecated))

/* Weft needs neither kind of spare room. */
#define XNN_EXTRA_BYTES 16
#define XNN_EXTRA_QUANTIZATION_PARAMS 15

/* Flags of values. */
#define XNN_VALUE_FLAG_EXTERNAL_INPUT 0x1
#define XNN_VALUE_FLAG_EXTERNAL_OUTPUT 0x2

/* Flags of nodes and operators. */
#define XNN_FLAG_TRANSPOSE_WEIGHTS 0x1
#define XNN_FLAG_TRANSPOSE_B XNN_FLAG_TRANSPOSE_WEIGHTS
#define XNN_FLAG_TENSORFLOW_SAME_PADDING 0x4
#define XNN_FLAG_TENSORFLOW_LEGACY_MODE 0x4
#define XNN_FLAG_ALIGN_CORNERS 0x8
#define XNN_FLAG_KEEP_DIMS 0x40

/* Flags of runtimes. */
#define XNN_FLAG_BASIC_PROFILING 0x8
#define XNN_FLAG_DONT_SPIN_WORKERS 0x10
#define XNN_FLAG_YIELD_WORKERS XNN_FLAG_DONT_SPIN_WORKERS
/* Both allow fp16 arithmetic where Weft has it. Elsewhere the runtime computes in fp32. */
#define XNN_FLAG_HINT_FP16_INFERENCE 0x2
#define XNN_FLAG_FORCE_FP16_INFERENCE 0x4

/* Flags that have no effect here. */
#define XNN_VALUE_FLAG_PACK_TO_FP16 0x4
#define XNN_FLAG_HINT_SPARSE_INFERENCE 0x1
#define XNN_FLAG_DEPTHWISE_CONVOLUTION 0x1
#define XNN_FLAG_TRANSPOSE_A 0x2
#define XNN_FLAG_INPUT_NHWC 0x2
#define XNN_FLAG_FP32_STATIC_WEIGHTS 0x8
#define XNN_FLAG_TRANSIENT_INDIRECTION_BUFFER 0x20
#define XNN_FLAG_FP32_STATIC_BIASES 0x80
#define XNN_FLAG_NO_BROADCAST 0x1000
#define XNN_FLAG_SLOW_CONSISTENT_ARITHMETIC 0x2000

enum xnn_status WEFT_XNN_UNSIGNED {
  xnn_status_success = 0,
  xnn_status_uninitialized = 1,
  xnn_status_invalid_parameter = 2,
  xnn_status_invalid_state = 3,
  xnn_status_unsupported_parameter = 4,
  xnn_status_unsupported_hardware = 5,
  xnn_status_out_of_memory = 6,
  xnn_status_reallocation_required = 7,
  xnn_status_deprecated = 8,
};

/* ---- The library ---------------------------------------------------------------------------------------------- */

/* Weft calls the aligned pair, for weights, workspaces and tables. */
struct xnn_allocator {
  void* context;
  void* (*allocate)(void* context, size_t size);
  void* (*reallocate)(void* context, void* pointer, size_t size);
  void (*deallocate)(void* context, void* pointer);
  void* (*aligned_allocate)(void* context, size_t alignment, size_t size);
  void (*aligned_deallocate)(void* context, void* pointer);
};

/* Comes before all else. The first call's allocator, which may be null, serves for the life of the process. */
enum xnn_status xnn_initialize(const struct xnn_allocator* allocator);
enum xnn_status xnn_deinitialize(void);

/* False: unless a runtime's flags allow fp16, Weft computes on 16-bit floats in fp32. */
bool xnn_is_f16_native_supported(void);

/* Bytes that name Weft and its version. */
const void* xnn_experimental_get_build_identifier_data(void);
size_t xnn_experimental_get_build_identifier_size(void);
bool xnn_experimental_check_build_identifier(const void* data, size_t size);

/* ---- Subgraphs and values ------------------------------------------------------------------------------------- */

typedef struct xnn_subgraph* xnn_subgraph_t;

/* The caller hands out the ids below `external_value_ids`. Only its flags make a value an input or output. */
enum xnn_status xnn_create_subgraph(uint32_t external_value_ids, uint32_t flags, xnn_subgraph_t* subgraph_out);
enum xnn_status xnn_delete_subgraph(xnn_subgraph_t subgraph);

enum xnn_datatype WEFT_XNN_UNSIGNED {
  xnn_datatype_invalid = 0,
  xnn_datatype_fp32 = 1,
  xnn_datatype_fp16 = 2,
  xnn_datatype_qint8 = 3,
  xnn_datatype_quint8 = 4,
  xnn_datatype_qint32 = 5,
  xnn_datatype_qcint8 = 6,
  xnn_datatype_qcint32 = 7,
  xnn_datatype_qcint4 = 8,
  xnn_datatype_qdint8 = 9,
  xnn_datatype_qpint8 = 10,
  xnn_datatype_int32 = 11,
  xnn_datatype_qbint4 = 12,
  xnn_datatype_pfp32 = 13,
  xnn_datatype_bf16 = 14,
  xnn_datatype_qduint8 = 15,
  xnn_datatype_pfp16 = 16,
  xnn_datatype_pqint8 = 17,
  xnn_datatype_qcint2 = 18,
  xnn_datatype_qint4 = 19,
  xnn_datatype_qint2 = 20,
};

struct xnn_quantization_params {
  int32_t zero_point;
  float scale;
};

/* A value with `data` is a constant. Its data and scales must last until the runtime is created, and are not read after
 * that. The dimensions of any other value are a hint. With XNN_INVALID_VALUE_ID as `external_id`, Weft picks the id. */
enum xnn_status xnn_define_tensor_value(xnn_subgraph_t subgraph, enum xnn_datatype datatype, size_t num_dims,
                                        const size_t* dims, const void* data, uint32_t external_id, uint32_t flags,
                                        uint32_t* id_out);
enum xnn_status xnn_define_quantized_tensor_value(xnn_subgraph_t subgraph, enum xnn_datatype datatype,
                                                  int32_t zero_point, float scale, size_t num_dims, const size_t* dims,
                                                  const void* data, uint32_t external_id, uint32_t flags,
                                                  uint32_t* id_out);
enum xnn_status xnn_define_channelwise_quantized_tensor_value(xnn_subgraph_t subgraph, enum xnn_datatype datatype,
                                                              const float* scale, size_t num_dims, size_t channel_dim,
                                                              const size_t* dims, const void* data,
                                                              uint32_t external_id, uint32_t flags, uint32_t* id_out);
enum xnn_status xnn_define_channelwise_quantized_tensor_value_v2(
    xnn_subgraph_t subgraph, enum xnn_datatype datatype, int32_t zero_point, const float* scale, size_t num_dims,
    size_t channel_dim, const size_t* dims, const void* data, uint32_t external_id, uint32_t flags, uint32_t* id_out);
enum xnn_status xnn_define_channelwise_quantized_tensor_value_v3(xnn_subgraph_t subgraph, enum xnn_datatype datatype,
                                                                 int32_t zero_point, const float* scale,
                                                                 size_t num_dims, size_t channel_dim,
                                                                 const size_t* dims, const void* data,
                                                                 uint32_t external_id, uint32_t flags, uint32_t* id_out,
                                                                 const float* channelwise_zero_point);

/* The scales are bf16, unless `scale_type` says fp16. */
enum xnn_status xnn_define_blockwise_quantized_tensor_value(xnn_subgraph_t subgraph, enum xnn_datatype datatype,
                                                            int32_t zero_point, const uint16_t* scale, size_t num_dims,
                                                            size_t channel_dim, size_t block_size, const size_t* dims,
                                                            const void* data, uint32_t external_id, uint32_t flags,
                                                            uint32_t* id_out);
enum xnn_status xnn_define_blockwise_quantized_tensor_value_v2(xnn_subgraph_t subgraph, enum xnn_datatype datatype,
                                                               int32_t zero_point, const void* scale, size_t num_dims,
                                                               size_t channel_dim, size_t block_size,
                                                               const size_t* dims, const void* data,
                                                               uint32_t external_id, uint32_t flags,
                                                               enum xnn_datatype scale_type, uint32_t* id_out);

/* Written by a convert node, and read by convolutions and matrix products. */
enum xnn_status xnn_define_dynamically_quantized_tensor_value(xnn_subgraph_t subgraph, enum xnn_datatype datatype,
                                                              size_t num_dims, size_t num_nonbatch_dims,
                                                              const size_t* dims, uint32_t external_id, uint32_t flags,
                                                              uint32_t* id_out);

/* The checks that defining such a value makes. */
enum xnn_status xnn_validate_quantized_tensor(enum xnn_datatype datatype, int32_t zero_point, float scale,
                                              size_t num_dims, const size_t* dims);
enum xnn_status xnn_validate_channelwise_quantized_tensor(enum xnn_datatype datatype, int32_t zero_point,
                                                          const float* scale, size_t num_dims, size_t channel_dim,
                                                          const size_t* dims);

/* ---- Elementwise nodes ---------------------------------------------------------------------------------------- */

enum xnn_unary_operator WEFT_XNN_INT {
  xnn_unary_invalid = -1,
  xnn_unary_abs,
  xnn_unary_approxgelu,
  xnn_unary_bankers_rounding,
  xnn_unary_ceiling,
  xnn_unary_clamp,
  xnn_unary_convert,
  xnn_unary_cosine,
  xnn_unary_elu,
  xnn_unary_exp,
  xnn_unary_floor,
  xnn_unary_gelu,
  xnn_unary_hardswish,
  xnn_unary_leaky_relu,
  xnn_unary_log,
  xnn_unary_negate,
  xnn_unary_reciprocal_square_root,
  xnn_unary_sigmoid,
  xnn_unary_sine,
  xnn_unary_square_root,
  xnn_unary_square,
  xnn_unary_tanh,
  xnn_unary_bitwise_not,
  xnn_unary_count_leading_zeros,
  xnn_unary_cube_root,
  xnn_unary_popcount,
  xnn_unary_sign,
};

union xnn_unary_params {
  struct {
    float min;
    float max;
  } clamp;
  struct {
    float alpha;
  } elu;
  struct {
    float negative_slope;
  } leaky_relu;
};

/* `params` may be null unless it has a member for the operator. */
enum xnn_status xnn_define_unary(xnn_subgraph_t subgraph, enum xnn_unary_operator type,
                                 const union xnn_unary_params* params, uint32_t input_id, uint32_t output_id,
                                 uint32_t flags);

enum xnn_binary_operator WEFT_XNN_INT {
  xnn_binary_invalid = -1,
  xnn_binary_add,
  xnn_binary_subtract,
  xnn_binary_multiply,
  xnn_binary_divide,
  xnn_binary_maximum,
  xnn_binary_minimum,
  xnn_binary_copysign,
  xnn_binary_squared_difference,
  xnn_binary_prelu,
  xnn_binary_modulus,
  xnn_binary_atan2,
  xnn_binary_pow,
  xnn_binary_bitwise_and,
  xnn_binary_bitwise_or,
  xnn_binary_bitwise_xor,
  xnn_binary_shift_left,
  xnn_binary_shift_right_logical,
  xnn_binary_shift_right_arithmetic,
};

struct xnn_binary_params {
  double output_min;
  double output_max;
};

/* Broadcasts as NumPy does. Null `params` means no bounds. Integer division is Euclidean, and by zero it gives zero. */
enum xnn_status xnn_define_binary(xnn_subgraph_t subgraph, enum xnn_binary_operator type,
                                  const struct xnn_binary_params* params, uint32_t input1_id, uint32_t input2_id,
                                  uint32_t output_id, uint32_t flags);

/* ---- Nodes with weights --------------------------------------------------------------------------------------- */

/* Images are NHWC, and filters [output channels, height, width, group's input channels]. Without a bias, `bias_id` is
 * XNN_INVALID_VALUE_ID. */
enum xnn_status xnn_define_convolution_2d(xnn_subgraph_t subgraph, uint32_t input_padding_top,
                                          uint32_t input_padding_right, uint32_t input_padding_bottom,
                                          uint32_t input_padding_left, uint32_t kernel_height, uint32_t kernel_width,
                                          uint32_t subsampling_height, uint32_t subsampling_width,
                                          uint32_t dilation_height, uint32_t dilation_width, uint32_t groups,
                                          size_t group_input_channels, size_t group_output_channels, float output_min,
                                          float output_max, uint32_t input_id, uint32_t filter_id, uint32_t bias_id,
                                          uint32_t output_id, uint32_t flags);
enum xnn_status xnn_define_deconvolution_2d(xnn_subgraph_t subgraph, uint32_t padding_top, uint32_t padding_right,
                                            uint32_t padding_bottom, uint32_t padding_left, uint32_t adjustment_height,
                                            uint32_t adjustment_width, uint32_t kernel_height, uint32_t kernel_width,
                                            uint32_t upsampling_height, uint32_t upsampling_width,
                                            uint32_t dilation_height, uint32_t dilation_width, uint32_t groups,
                                            size_t group_input_channels, size_t group_output_channels, float output_min,
                                            float output_max, uint32_t input_id, uint32_t filter_id, uint32_t bias_id,
                                            uint32_t output_id, uint32_t flags);

/* The filter is [1, height, width, output channels]. */
enum xnn_status xnn_define_depthwise_convolution_2d(
    xnn_subgraph_t subgraph, uint32_t input_padding_top, uint32_t input_padding_right, uint32_t input_padding_bottom,
    uint32_t input_padding_left, uint32_t kernel_height, uint32_t kernel_width, uint32_t subsampling_height,
    uint32_t subsampling_width, uint32_t dilation_height, uint32_t dilation_width, uint32_t depth_multiplier,
    size_t input_channels, float output_min, float output_max, uint32_t input_id, uint32_t filter_id, uint32_t bias_id,
    uint32_t output_id, uint32_t flags);

/* The filter is [outputs, inputs], or the reverse with XNN_FLAG_TRANSPOSE_WEIGHTS. When a float input meets a qcint8 or
 * qcint4 filter with no convert node between, the bias is multiplied by the filter's scales too. */
enum xnn_status xnn_define_fully_connected(xnn_subgraph_t subgraph, float output_min, float output_max,
                                           uint32_t input_id, uint32_t filter_id, uint32_t bias_id, uint32_t output_id,
                                           uint32_t flags);
enum xnn_status xnn_define_fully_connected_sparse(xnn_subgraph_t subgraph, float output_min, float output_max,
                                                  uint32_t input_id, uint32_t filter_id, uint32_t bias_id,
                                                  uint32_t output_id, uint32_t flags);

/* A qcint8 second input has a scale for each column of each of its matrices. */
enum xnn_status xnn_define_batch_matrix_multiply(xnn_subgraph_t subgraph, uint32_t input1_id, uint32_t input2_id,
                                                 uint32_t output_id, uint32_t flags);

/* The input is [..., tokens, heads, channels]. A row of the weights holds a token's cosines, then its sines. */
enum xnn_status xnn_define_rope(xnn_subgraph_t subgraph, size_t max_sequence_size, uint32_t input_id,
                                uint32_t weights_id, uint32_t output_id, uint32_t flags);

/* No call takes these two. */
enum xnn_attention_logits_cap_type WEFT_XNN_UNSIGNED {
  xnn_attention_logits_cap_type_none = 0,
  xnn_attention_logits_cap_type_tanh,
};
struct xnn_attention_logits_cap_tanh_params {
  float cap;
};

/* ---- Pooling, resizing and reductions ------------------------------------------------------------------------- */

/* Padding takes no part, not even in the average's divisor. */
enum xnn_status xnn_define_average_pooling_2d(xnn_subgraph_t subgraph, uint32_t input_padding_top,
                                              uint32_t input_padding_right, uint32_t input_padding_bottom,
                                              uint32_t input_padding_left, uint32_t pooling_height,
                                              uint32_t pooling_width, uint32_t stride_height, uint32_t stride_width,
                                              float output_min, float output_max, uint32_t input_id, uint32_t output_id,
                                              uint32_t flags);
enum xnn_status xnn_define_max_pooling_2d(xnn_subgraph_t subgraph, uint32_t input_padding_top,
                                          uint32_t input_padding_right, uint32_t input_padding_bottom,
                                          uint32_t input_padding_left, uint32_t pooling_height, uint32_t pooling_width,
                                          uint32_t stride_height, uint32_t stride_width, uint32_t dilation_height,
                                          uint32_t dilation_width, float output_min, float output_max,
                                          uint32_t input_id, uint32_t output_id, uint32_t flags);

/* An index is 32 bits: column * pooling_height + row, within its window. */
enum xnn_status xnn_define_argmax_pooling_2d(xnn_subgraph_t subgraph, uint32_t input_padding_top,
                                             uint32_t input_padding_right, uint32_t input_padding_bottom,
                                             uint32_t input_padding_left, uint32_t pooling_height,
                                             uint32_t pooling_width, uint32_t input_id, uint32_t output_value_id,
                                             uint32_t output_index_id, uint32_t flags);
enum xnn_status xnn_define_unpooling_2d(xnn_subgraph_t subgraph, uint32_t padding_top, uint32_t padding_right,
                                        uint32_t padding_bottom, uint32_t padding_left, uint32_t pooling_height,
                                        uint32_t pooling_width, uint32_t input_value_id, uint32_t input_index_id,
                                        uint32_t output_id, uint32_t flags);

/* Samples at half-pixel centres, unless a flag asks for aligned corners or for the legacy mode's plain scaling. */
enum xnn_status xnn_define_static_resize_bilinear_2d(xnn_subgraph_t subgraph, size_t new_height, size_t new_width,
                                                     uint32_t input_id, uint32_t output_id, uint32_t flags);

enum xnn_reduce_operator WEFT_XNN_INT {
  xnn_reduce_invalid = -1,
  xnn_reduce_sum,
  xnn_reduce_sum_squared,
  xnn_reduce_mean,
  xnn_reduce_mean_squared,
  xnn_reduce_max,
  xnn_reduce_min,
};

enum xnn_status xnn_define_static_reduce(xnn_subgraph_t subgraph, enum xnn_reduce_operator reduce_operator_type,
                                         size_t num_reduction_axes, const size_t* reduction_axes, uint32_t input_id,
                                         uint32_t output_id, uint32_t flags);
enum xnn_status xnn_define_static_reduce_v2(xnn_subgraph_t subgraph, enum xnn_reduce_operator reduce_operator_type,
                                            size_t num_reduction_axes, const int64_t* reduction_axes, uint32_t input_id,
                                            uint32_t output_id, uint32_t flags);

/* Along the last axis. */
enum xnn_status xnn_define_softmax(xnn_subgraph_t subgraph, uint32_t input_id, uint32_t output_id, uint32_t flags);

/* ---- Nodes that move data ------------------------------------------------------------------------------------- */

enum xnn_status xnn_define_copy(xnn_subgraph_t subgraph, uint32_t input_id, uint32_t output_id, uint32_t flags);
enum xnn_status xnn_define_concatenate(xnn_subgraph_t subgraph, int32_t axis, size_t num_inputs, const uint32_t* inputs,
                                       uint32_t output_id, uint32_t flags);
enum xnn_status xnn_define_even_split(xnn_subgraph_t subgraph, int32_t split_dim, uint32_t input_id, size_t num_outputs,
                                      const uint32_t* outputs, uint32_t flags);
enum xnn_status xnn_define_static_transpose(xnn_subgraph_t subgraph, size_t num_dims, const size_t* perm,
                                            uint32_t input_id, uint32_t output_id, uint32_t flags);
enum xnn_status xnn_define_static_expand_dims(xnn_subgraph_t subgraph, size_t num_new_axes, const size_t* new_axes,
                                              uint32_t input_id, uint32_t output_id, uint32_t flags);
enum xnn_status xnn_define_fuse_dims(xnn_subgraph_t subgraph, size_t axis, size_t axes_count, uint32_t input_id,
                                     uint32_t output_id, uint32_t flags);
enum xnn_status xnn_define_depth_to_space_2d(xnn_subgraph_t subgraph, uint32_t block_size, uint32_t input_id,
                                             uint32_t output_id, uint32_t flags);
enum xnn_status xnn_define_space_to_depth_2d(xnn_subgraph_t subgraph, uint32_t block_size, uint32_t input_id,
                                             uint32_t output_id, uint32_t flags);

/* A dimension of 0 is inferred. */
enum xnn_status xnn_define_static_reshape(xnn_subgraph_t subgraph, size_t num_dims, const size_t* new_shape,
                                          uint32_t input_id, uint32_t output_id, uint32_t flags);
enum xnn_status xnn_define_split_dim(xnn_subgraph_t subgraph, size_t axis, size_t num_splits, const size_t* splits,
                                     uint32_t input_id, uint32_t output_id, uint32_t flags);

/* A dimension of 0 keeps the input's. */
enum xnn_status xnn_define_static_broadcast(xnn_subgraph_t subgraph, size_t num_dims, const size_t* new_shape,
                                            uint32_t input_id, uint32_t output_id, uint32_t flags);

/* `padding_value` is a real value, also for a quantised input. */
enum xnn_status xnn_define_static_constant_pad_v2(xnn_subgraph_t subgraph, size_t num_padding_dims,
                                                  const size_t* pre_paddings, const size_t* post_paddings,
                                                  float padding_value, uint32_t input_id, uint32_t output_id,
                                                  uint32_t flags);

/* Negative positions count from the end, and an end of 0 is the end. `strides` may be null. */
enum xnn_status xnn_define_static_slice_v3(xnn_subgraph_t subgraph, size_t num_dims, const int64_t* begins,
                                           const int64_t* ends, const int64_t* strides, uint32_t input_id,
                                           uint32_t output_id, uint32_t flags);

/* ---- Older names for the nodes above -------------------------------------------------------------------------- */

enum xnn_status xnn_define_abs(xnn_subgraph_t subgraph, uint32_t input_id, uint32_t output_id, uint32_t flags);
enum xnn_status xnn_define_bankers_rounding(xnn_subgraph_t subgraph, uint32_t input_id, uint32_t output_id,
                                            uint32_t flags);
enum xnn_status xnn_define_ceiling(xnn_subgraph_t subgraph, uint32_t input_id, uint32_t output_id, uint32_t flags);
enum xnn_status xnn_define_clamp(xnn_subgraph_t subgraph, float output_min, float output_max, uint32_t input_id,
                                 uint32_t output_id, uint32_t flags);
enum xnn_status xnn_define_convert(xnn_subgraph_t subgraph, uint32_t input_id, uint32_t output_id, uint32_t flags);
enum xnn_status xnn_define_elu(xnn_subgraph_t subgraph, float alpha, uint32_t input_id, uint32_t output_id,
                               uint32_t flags);
enum xnn_status xnn_define_exp(xnn_subgraph_t subgraph, uint32_t input_id, uint32_t output_id, uint32_t flags);
enum xnn_status xnn_define_floor(xnn_subgraph_t subgraph, uint32_t input_id, uint32_t output_id, uint32_t flags);
enum xnn_status xnn_define_gelu(xnn_subgraph_t subgraph, uint32_t input_id, uint32_t output_id, uint32_t flags);
enum xnn_status xnn_define_hardswish(xnn_subgraph_t subgraph, uint32_t input_id, uint32_t output_id, uint32_t flags);
enum xnn_status xnn_define_leaky_relu(xnn_subgraph_t subgraph, float negative_slope, uint32_t input_id,
                                      uint32_t output_id, uint32_t flags);
enum xnn_status xnn_define_log(xnn_subgraph_t subgraph, uint32_t input_id, uint32_t output_id, uint32_t flags);
enum xnn_status xnn_define_negate(xnn_subgraph_t subgraph, uint32_t input_id, uint32_t output_id, uint32_t flags);
enum xnn_status xnn_define_reciprocal_square_root(xnn_subgraph_t subgraph, uint32_t input_id, uint32_t output_id,
                                                  uint32_t flags);
enum xnn_status xnn_define_sigmoid(xnn_subgraph_t subgraph, uint32_t input_id, uint32_t output_id, uint32_t flags);
enum xnn_status xnn_define_square(xnn_subgraph_t subgraph, uint32_t input_id, uint32_t output_id, uint32_t flags);
enum xnn_status xnn_define_square_root(xnn_subgraph_t subgraph, uint32_t input_id, uint32_t output_id, uint32_t flags);
enum xnn_status xnn_define_tanh(xnn_subgraph_t subgraph, uint32_t input_id, uint32_t output_id, uint32_t flags);

enum xnn_status xnn_define_add2(xnn_subgraph_t subgraph, float output_min, float output_max, uint32_t input1_id,
                                uint32_t input2_id, uint32_t output_id, uint32_t flags);
enum xnn_status xnn_define_subtract(xnn_subgraph_t subgraph, float output_min, float output_max, uint32_t input1_id,
                                    uint32_t input2_id, uint32_t output_id, uint32_t flags);
enum xnn_status xnn_define_multiply2(xnn_subgraph_t subgraph, float output_min, float output_max, uint32_t input1_id,
                                     uint32_t input2_id, uint32_t output_id, uint32_t flags);
enum xnn_status xnn_define_divide(xnn_subgraph_t subgraph, float output_min, float output_max, uint32_t input1_id,
                                  uint32_t input2_id, uint32_t output_id, uint32_t flags);
enum xnn_status xnn_define_maximum2(xnn_subgraph_t subgraph, uint32_t input1_id, uint32_t input2_id, uint32_t output_id,
                                    uint32_t flags);
enum xnn_status xnn_define_minimum2(xnn_subgraph_t subgraph, uint32_t input1_id, uint32_t input2_id, uint32_t output_id,
                                    uint32_t flags);
enum xnn_status xnn_define_squared_difference(xnn_subgraph_t subgraph, uint32_t input1_id, uint32_t input2_id,
                                              uint32_t output_id, uint32_t flags);
enum xnn_status xnn_define_copysign(xnn_subgraph_t subgraph, uint32_t input1_id, uint32_t input2_id, uint32_t output_id,
                                    uint32_t flags);
enum xnn_status xnn_define_prelu(xnn_subgraph_t subgraph, uint32_t input_id, uint32_t slope_id, uint32_t output_id,
                                 uint32_t flags);

enum xnn_status xnn_define_global_average_pooling_1d(xnn_subgraph_t subgraph, float output_min, float output_max,
                                                     uint32_t input_id, uint32_t output_id, uint32_t flags);
enum xnn_status xnn_define_global_average_pooling_2d(xnn_subgraph_t subgraph, float output_min, float output_max,
                                                     uint32_t input_id, uint32_t output_id, uint32_t flags);
enum xnn_status xnn_define_global_sum_pooling_1d(xnn_subgraph_t subgraph, float output_min, float output_max,
                                                 uint32_t input_id, uint32_t output_id, uint32_t flags);
enum xnn_status xnn_define_global_sum_pooling_2d(xnn_subgraph_t subgraph, float output_min, float output_max,
                                                 uint32_t input_id, uint32_t output_id, uint32_t flags);
enum xnn_status xnn_define_static_mean(xnn_subgraph_t subgraph, size_t num_reduction_axes, const size_t* reduction_axes,
                                       uint32_t input_id, uint32_t output_id, uint32_t flags);

enum xnn_status xnn_define_concatenate2(xnn_subgraph_t subgraph, int32_t axis, uint32_t input1_id, uint32_t input2_id,
                                        uint32_t output_id, uint32_t flags);
enum xnn_status xnn_define_concatenate3(xnn_subgraph_t subgraph, int32_t axis, uint32_t input1_id, uint32_t input2_id,
                                        uint32_t input3_id, uint32_t output_id, uint32_t flags);
enum xnn_status xnn_define_concatenate4(xnn_subgraph_t subgraph, int32_t axis, uint32_t input1_id, uint32_t input2_id,
                                        uint32_t input3_id, uint32_t input4_id, uint32_t output_id, uint32_t flags);
enum xnn_status xnn_define_concatenate5(xnn_subgraph_t subgraph, int32_t axis, uint32_t input1_id, uint32_t input2_id,
                                        uint32_t input3_id, uint32_t input4_id, uint32_t input5_id, uint32_t output_id,
                                        uint32_t flags);
enum xnn_status xnn_define_even_split2(xnn_subgraph_t subgraph, int32_t split_dim, uint32_t input_id,
                                       uint32_t output1_id, uint32_t output2_id, uint32_t flags);
enum xnn_status xnn_define_even_split3(xnn_subgraph_t subgraph, int32_t split_dim, uint32_t input_id,
                                       uint32_t output1_id, uint32_t output2_id, uint32_t output3_id, uint32_t flags);
enum xnn_status xnn_define_even_split4(xnn_subgraph_t subgraph, int32_t split_dim, uint32_t input_id,
                                       uint32_t output1_id, uint32_t output2_id, uint32_t output3_id,
                                       uint32_t output4_id, uint32_t flags);
enum xnn_status xnn_define_depth_to_space(xnn_subgraph_t subgraph, uint32_t input_id, uint32_t output_id,
                                          uint32_t block_size, uint32_t flags);
enum xnn_status xnn_define_static_constant_pad(xnn_subgraph_t subgraph, const size_t* pre_paddings,
                                               const size_t* post_paddings, float padding_value, uint32_t input_id,
                                               uint32_t output_id, uint32_t flags);
enum xnn_status xnn_define_static_slice(xnn_subgraph_t subgraph, size_t num_dims, const size_t* offsets,
                                        const size_t* sizes, uint32_t input_id, uint32_t output_id, uint32_t flags);
enum xnn_status xnn_define_static_slice_v2(xnn_subgraph_t subgraph, size_t num_dims, const int64_t* offsets,
                                           const size_t* sizes, uint32_t input_id, uint32_t output_id, uint32_t flags);

/* ---- Weights caches and workspaces ---------------------------------------------------------------------------- */

/* Any cache is accepted and none is used: each runtime holds its own packed weights. */
struct xnn_weights_cache_look_up_key {
  uint32_t seed;
  const void* kernel;
  const void* bias;
  uint32_t fingerprint_id;
};

struct xnn_weights_cache_provider {
  void* context;
  size_t (*look_up)(void* context, const struct xnn_weights_cache_look_up_key* cache_key);
  void* (*reserve_space)(void* context, size_t n);
  size_t (*look_up_or_insert)(void* context, const struct xnn_weights_cache_look_up_key* cache_key, void* ptr,
                              size_t size);
  bool (*is_finalized)(void* context);
  void* (*offset_to_addr)(void* context, size_t offset);
  enum xnn_status (*delete_cache)(void* context);
  enum xnn_status (*alias_data)(void* context, void* alias, void* original);
};
typedef struct xnn_weights_cache_provider* xnn_weights_cache_t;

enum xnn_weights_cache_finalization_kind WEFT_XNN_UNSIGNED {
  xnn_weights_cache_finalization_kind_hard,
  xnn_weights_cache_finalization_kind_soft,
};

/* Finalise and delete take only caches that these two made. */
enum xnn_status xnn_create_weights_cache(xnn_weights_cache_t* weights_cache_out);
enum xnn_status xnn_create_weights_cache_with_size(size_t size, xnn_weights_cache_t* weights_cache_out);
enum xnn_status xnn_finalize_weights_cache(xnn_weights_cache_t weights_cache,
                                           enum xnn_weights_cache_finalization_kind finalization_kind);
bool xnn_weights_cache_is_finalized(xnn_weights_cache_t cache);
enum xnn_status xnn_delete_weights_cache(xnn_weights_cache_t weights_cache);

/* Memory shared by runtimes that take turns. It lasts until it is released and they are all deleted. */
typedef struct xnn_workspace* xnn_workspace_t;

enum xnn_status xnn_create_workspace(xnn_workspace_t* workspace_out);
enum xnn_status xnn_release_workspace(xnn_workspace_t workspace);

/* ---- Runtimes ------------------------------------------------------------------------------------------------- */

typedef struct xnn_runtime* xnn_runtime_t;

/* The cache, the workspace and the pool may be null. Afterwards the subgraph and its constants may be freed. */
enum xnn_status xnn_create_runtime(xnn_subgraph_t subgraph, xnn_runtime_t* runtime_out);
enum xnn_status xnn_create_runtime_v2(xnn_subgraph_t subgraph, pthreadpool_t threadpool, uint32_t flags,
                                      xnn_runtime_t* runtime_out);
enum xnn_status xnn_create_runtime_v3(xnn_subgraph_t subgraph, xnn_weights_cache_t weights_cache,
                                      pthreadpool_t threadpool, uint32_t flags, xnn_runtime_t* runtime_out);
enum xnn_status xnn_create_runtime_v4(xnn_subgraph_t subgraph, xnn_weights_cache_t weights_cache,
                                      xnn_workspace_t workspace, pthreadpool_t threadpool, uint32_t flags,
                                      xnn_runtime_t* runtime_out);
enum xnn_status xnn_delete_runtime(xnn_runtime_t runtime);

/* The order of calls: reshape inputs, reshape the runtime, read the outputs' shapes, set up, invoke. */
enum xnn_status xnn_reshape_external_value(xnn_runtime_t runtime, uint32_t external_id, size_t num_dims,
                                           const size_t* dims);
enum xnn_status xnn_reshape_runtime(xnn_runtime_t runtime);
enum xnn_status xnn_get_external_value_shape(xnn_runtime_t runtime, uint32_t external_id, size_t* num_dims,
                                             size_t* dims);

struct xnn_external_value {
  uint32_t id;
  void* data;
};

/* Values that are not named keep their buffers. The first version also reshapes the runtime. */
enum xnn_status xnn_setup_runtime(xnn_runtime_t runtime, size_t num_external_values,
                                  const struct xnn_external_value* external_values);
enum xnn_status xnn_setup_runtime_v2(xnn_runtime_t runtime, size_t num_external_values,
                                     const struct xnn_external_value* external_values);
enum xnn_status xnn_invoke_runtime(xnn_runtime_t runtime);

enum xnn_profile_info WEFT_XNN_UNSIGNED {
  xnn_profile_info_num_operators,   /* One size_t. */
  xnn_profile_info_operator_name,   /* A null-terminated string for each operator, end to end. */
  xnn_profile_info_operator_timing, /* A uint64_t for each: its microseconds in the latest invoke. */
};

/* Needs XNN_FLAG_BASIC_PROFILING. Gives the size needed, and xnn_status_out_of_memory if the buffer is smaller. */
enum xnn_status xnn_get_runtime_profiling_info(xnn_runtime_t runtime, enum xnn_profile_info param_name,
                                               size_t param_value_size, void* param_value,
                                               size_t* param_value_size_ret);

/* ---- Stand-alone operators: create, reshape, set up, run ------------------------------------------------------ */

typedef struct xnn_operator* xnn_operator_t;

enum xnn_status xnn_run_operator(xnn_operator_t op, pthreadpool_t threadpool);
enum xnn_status xnn_delete_operator(xnn_operator_t op);

/* Strides count elements. The indices are dense. */
enum xnn_status xnn_create_argmax_pooling2d_nhwc_f32(uint32_t input_padding_top, uint32_t input_padding_right,
                                                     uint32_t input_padding_bottom, uint32_t input_padding_left,
                                                     uint32_t pooling_height, uint32_t pooling_width, uint32_t flags,
                                                     xnn_operator_t* argmax_pooling_op_out);
enum xnn_status xnn_reshape_argmax_pooling2d_nhwc_f32(xnn_operator_t argmax_pooling_op, size_t batch_size,
                                                      size_t input_height, size_t input_width, size_t channels,
                                                      size_t input_pixel_stride, size_t output_pixel_stride,
                                                      size_t* output_height_out, size_t* output_width_out,
                                                      pthreadpool_t threadpool);
enum xnn_status xnn_setup_argmax_pooling2d_nhwc_f32(xnn_operator_t argmax_pooling_op, const float* input, float* output,
                                                    uint32_t* index);

/* The kernel may change from run to run. The bias may be null. */
enum xnn_status xnn_create_dynamic_fully_connected_nc_f32(float output_min, float output_max, uint32_t flags,
                                                          xnn_operator_t* dynamic_fully_connected_op_out);
enum xnn_status xnn_reshape_dynamic_fully_connected_nc_f32(xnn_operator_t dynamic_fully_connected_op, size_t batch_size,
                                                           size_t input_channels, size_t output_channels,
                                                           size_t input_stride, size_t output_stride,
                                                           size_t* workspace_size, pthreadpool_t threadpool);
enum xnn_status xnn_setup_dynamic_fully_connected_nc_f32(xnn_operator_t dynamic_fully_connected_op, void* workspace,
                                                         const float* input, const float* kernel, const float* bias,
                                                         float* output);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* WEFT_XNNPACK_XNNPACK_H_ */
