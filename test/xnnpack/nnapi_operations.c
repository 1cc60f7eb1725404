#include "xnnpack/nnapi_operations.h"

#include <math.h>

/* X is a 2x2 image of one channel. W holds kWeights in the same shape, and B is the scalar 2. */
enum { X, Y, W, B, SPARE, ID_COUNT };
static const size_t kImage[] = {1, 2, 2, 1}, kOne[] = {1};
static const float kInput[] = {-2, -0.5F, 1.5F, 8}, kWeights[] = {1, 2, -1, 4}, kTwo[] = {2};

static enum xnn_status value(xnn_subgraph_t g, uint32_t id, size_t rank, const size_t* dims, const float* data,
                             uint32_t flags) {
  return xnn_define_tensor_value(g, xnn_datatype_fp32, rank, dims, data, id, flags, &id);
}

static enum xnn_status absolute(xnn_subgraph_t g) { return xnn_define_abs(g, X, Y, 0); }
static enum xnn_status add(xnn_subgraph_t g) { return xnn_define_add2(g, 0, 6, X, W, Y, 0); }
static enum xnn_status divide(xnn_subgraph_t g) { return xnn_define_divide(g, -INFINITY, INFINITY, X, W, Y, 0); }
static enum xnn_status round_down(xnn_subgraph_t g) { return xnn_define_floor(g, X, Y, 0); }
static enum xnn_status hard_swish(xnn_subgraph_t g) { return xnn_define_hardswish(g, X, Y, 0); }
static enum xnn_status logistic(xnn_subgraph_t g) { return xnn_define_sigmoid(g, X, Y, 0); }
static enum xnn_status maximum(xnn_subgraph_t g) { return xnn_define_maximum2(g, X, W, Y, 0); }
static enum xnn_status minimum(xnn_subgraph_t g) { return xnn_define_minimum2(g, X, W, Y, 0); }
static enum xnn_status multiply(xnn_subgraph_t g) { return xnn_define_multiply2(g, -INFINITY, 10, X, B, Y, 0); }
static enum xnn_status negate(xnn_subgraph_t g) { return xnn_define_negate(g, X, Y, 0); }
static enum xnn_status prelu(xnn_subgraph_t g) { return xnn_define_prelu(g, X, B, Y, 0); }
static enum xnn_status relu(xnn_subgraph_t g) { return xnn_define_clamp(g, 0, INFINITY, X, Y, 0); }
static enum xnn_status relu1(xnn_subgraph_t g) { return xnn_define_clamp(g, -1, 1, X, Y, 0); }
static enum xnn_status relu6(xnn_subgraph_t g) { return xnn_define_clamp(g, 0, 6, X, Y, 0); }
static enum xnn_status subtract(xnn_subgraph_t g) { return xnn_define_subtract(g, -INFINITY, INFINITY, X, W, Y, 0); }

static enum xnn_status average_pool(xnn_subgraph_t g) {
  return xnn_define_average_pooling_2d(g, 0, 0, 0, 0, 2, 2, 1, 1, -INFINITY, INFINITY, X, Y,
                                       XNN_FLAG_TENSORFLOW_SAME_PADDING);
}

static enum xnn_status max_pool(xnn_subgraph_t g) {
  return xnn_define_max_pooling_2d(g, 0, 0, 0, 0, 2, 1, 1, 1, 1, 1, -INFINITY, 6, X, Y, 0);
}

static enum xnn_status mean(xnn_subgraph_t g) {
  return xnn_define_global_average_pooling_2d(g, -INFINITY, INFINITY, X, Y, 0);
}

static enum xnn_status convolution(xnn_subgraph_t g) {
  return xnn_define_convolution_2d(g, 0, 1, 0, 0, 2, 2, 1, 1, 1, 1, 1, 1, 1, -INFINITY, INFINITY, X, W, B, Y, 0);
}

static enum xnn_status depthwise(xnn_subgraph_t g) {
  return xnn_define_depthwise_convolution_2d(g, 1, 0, 0, 0, 2, 2, 1, 1, 1, 1, 1, 1, -INFINITY, INFINITY, X, W, B, Y, 0);
}

static enum xnn_status fully_connected(xnn_subgraph_t g) {
  const enum xnn_status status = value(g, SPARE, 2, (size_t[]){2, 1}, kWeights, 0);
  return status ? status : xnn_define_fully_connected(g, -3, INFINITY, X, SPARE, XNN_INVALID_VALUE_ID, Y, 0);
}

static enum xnn_status pad(xnn_subgraph_t g) {
  return xnn_define_static_constant_pad(g, (size_t[]){0, 1, 0, 0}, (size_t[]){0, 0, 0, 0}, 5, X, Y, 0);
}

static enum xnn_status reshape(xnn_subgraph_t g) { return xnn_define_static_reshape(g, 2, (size_t[]){0, 4}, X, Y, 0); }

static enum xnn_status resize(xnn_subgraph_t g) {
  return xnn_define_static_resize_bilinear_2d(g, 2, 3, X, Y, XNN_FLAG_ALIGN_CORNERS);
}

static enum xnn_status softmax(xnn_subgraph_t g) {
  enum xnn_status status = value(g, SPARE, 0, NULL, NULL, 0);
  if (!status) status = xnn_define_static_reshape(g, 2, (size_t[]){2, 2}, X, SPARE, 0);
  return status ? status : xnn_define_softmax(g, SPARE, Y, 0);
}

static enum xnn_status square_root(xnn_subgraph_t g) {
  enum xnn_status status = value(g, SPARE, 4, kImage, NULL, 0);
  if (!status) status = xnn_define_abs(g, X, SPARE, 0);
  return status ? status : xnn_define_square_root(g, SPARE, Y, 0);
}

const struct nnapi_operation kNnapiOperations[] = {
    {"abs", absolute, 4, {2, 0.5F, 1.5F, 8}},
    {"add", add, 4, {0, 1.5F, 0.5F, 6}},
    {"average pool", average_pool, 4, {1.75F, 3.75F, 4.75F, 8}},
    {"convolution", convolution, 2, {29.5F, -6.5F}},
    {"depthwise", depthwise, 2, {2, 29.5F}},
    {"divide", divide, 4, {-2, -0.25F, -1.5F, 2}},
    {"floor", round_down, 4, {-2, -1, 1, 8}},
    {"fully connected", fully_connected, 8, {-2, -3, -0.5F, -1, 1.5F, 3, 8, 16}},
    {"hard-swish", hard_swish, 4, {-1 / 3.0F, -5 / 24.0F, 1.125F, 8}},
    {"logistic", logistic, 4, {0.119203F, 0.377541F, 0.817574F, 0.999665F}},
    {"max pool", max_pool, 2, {1.5F, 6}},
    {"maximum", maximum, 4, {1, 2, 1.5F, 8}},
    {"mean", mean, 1, {1.75F}},
    {"minimum", minimum, 4, {-2, -0.5F, -1, 4}},
    {"multiply", multiply, 4, {-4, -1, 3, 10}},
    {"negate", negate, 4, {2, 0.5F, -1.5F, -8}},
    {"pad", pad, 6, {5, 5, -2, -0.5F, 1.5F, 8}},
    {"PReLU", prelu, 4, {-4, -1, 1.5F, 8}},
    {"ReLU", relu, 4, {0, 0, 1.5F, 8}},
    {"ReLU1", relu1, 4, {-1, -0.5F, 1, 1}},
    {"ReLU6", relu6, 4, {0, 0, 1.5F, 6}},
    {"reshape", reshape, 4, {-2, -0.5F, 1.5F, 8}},
    {"resize", resize, 6, {-2, -1.25F, -0.5F, 1.5F, 4.75F, 8}},
    {"softmax", softmax, 4, {0.182426F, 0.817574F, 0.001501F, 0.998499F}},
    {"square root", square_root, 4, {1.414214F, 0.707107F, 1.224745F, 2.828427F}},
    {"subtract", subtract, 4, {-3, -2.5F, 2.5F, 4}},
    {NULL, NULL, 0, {0}},
};

enum xnn_status run_nnapi_operation(const struct nnapi_operation* operation, float* output, size_t* count) {
  const struct xnn_external_value buffers[] = {{X, (void*)kInput}, {Y, output}};
  xnn_subgraph_t g = NULL;
  xnn_runtime_t runtime = NULL;
  size_t rank = 0, dims[XNN_MAX_TENSOR_DIMS];
  enum xnn_status status = xnn_create_subgraph(ID_COUNT, 0, &g);
  if (!status) status = value(g, X, 4, kImage, NULL, XNN_VALUE_FLAG_EXTERNAL_INPUT);
  if (!status) status = value(g, Y, 4, kImage, NULL, XNN_VALUE_FLAG_EXTERNAL_OUTPUT);
  if (!status) status = value(g, W, 4, kImage, kWeights, 0);
  if (!status) status = value(g, B, 1, kOne, kTwo, 0);
  if (!status) status = operation->define(g);
  if (!status) status = xnn_create_runtime_v2(g, NULL, 0, &runtime);
  if (!status) status = xnn_setup_runtime(runtime, 2, buffers);
  if (!status) status = xnn_invoke_runtime(runtime);
  if (!status) status = xnn_get_external_value_shape(runtime, Y, &rank, dims);
  for (*count = 1; rank > 0; --rank) *count *= dims[rank - 1];
  xnn_delete_runtime(runtime);
  xnn_delete_subgraph(g);
  return status;
}
