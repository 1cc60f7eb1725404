// The stand-alone operators.
#include "xnnpack/subgraph.h"
#include "xnnpack/window.h"

using namespace weft::xnn;

namespace {

using OwnedOperator = std::unique_ptr<weft_operator, weft::model::HandleDeleter<weft_delete_operator>>;

// What a reshape makes.
struct Planned {
  OwnedOperator op;
  OwnedOperator op_with_bias;            // Only the setup tells whether there is one.
  size_t workspace_bytes = 0;            // With room to align it.
  std::vector<std::byte> own_workspace;  // Argmax pooling only.
};

// What a setup gives.
struct Buffers {
  const weft_operator* op = nullptr;
  std::array<const void*, 3> inputs{};
  std::array<void*, 2> outputs{};
  size_t input_count = 1, output_count = 1;
  void* workspace = nullptr;
};

}  // namespace

struct xnn_operator {
  weft_node node;
  Planned planned;
  Buffers buffers;
};

namespace {

template <class Describe>
xnn_status create_operator(xnn_operator_t* op_out, Describe describe) {
  return guarded([&] {
    host_allocator();
    xnn_operator_t& result = present(op_out);
    result = new xnn_operator{describe()};
  });
}

xnn_operator& operator_of(xnn_operator_t op, weft_op kind) {
  require(present(op).node.op == kind, "the operator is of another kind");
  return *op;
}

const Planned& planned_for_setup(xnn_operator_t op, weft_op kind) {
  require(operator_of(op, kind).planned.op != nullptr, "the operator has not been reshaped", xnn_status_invalid_state);
  return op->planned;
}

weft_tensor strided_floats(const weft_shape& shape, size_t stride) {
  require(stride >= shape.dims[shape.rank - 1], "a stride is less than the channels");
  return {.type = WEFT_F32, .shape = shape, .role = WEFT_INPUT, .pixel_stride = stride};
}

// Raises the plan's workspace to what the operator needs.
OwnedOperator plan_operator(const weft_node& node, const std::vector<const weft_tensor*>& inputs,
                            const std::vector<const weft_tensor*>& outputs, pthreadpool_t threadpool, Planned& plan) {
  const weft_operator_options options{.thread_count = pthreadpool_get_threads_count(threadpool),
                                      .allocator = host_allocator()};
  weft_operator* op = nullptr;
  pass(weft_create_operator(&node, inputs.size(), inputs.data(), outputs.size(), outputs.data(), &options, &op));
  OwnedOperator owner(op);
  weft_runtime_info info{};
  pass(weft_get_operator_info(op, &info));
  if (info.workspace_bytes != 0) {
    plan.workspace_bytes = std::max(plan.workspace_bytes, info.workspace_bytes + WEFT_ALIGNMENT);
  }
  return owner;
}

}  // namespace

xnn_status xnn_create_argmax_pooling2d_nhwc_f32(uint32_t top, uint32_t right, uint32_t bottom, uint32_t left,
                                                uint32_t height, uint32_t width, uint32_t flags,
                                                xnn_operator_t* op_out) {
  return create_operator(op_out, [&] {
    return weft_node{.op = WEFT_OP_ARGMAX_POOLING_2D,
                     .window = tiled_window({top, right, bottom, left}, {height, width}, flags)};
  });
}

xnn_status xnn_reshape_argmax_pooling2d_nhwc_f32(xnn_operator_t op, size_t batch_size, size_t input_height,
                                                 size_t input_width, size_t channels, size_t input_pixel_stride,
                                                 size_t output_pixel_stride, size_t* output_height_out,
                                                 size_t* output_width_out, pthreadpool_t threadpool) {
  return guarded([&] {
    const weft_node& node = operator_of(op, WEFT_OP_ARGMAX_POOLING_2D).node;
    require(std::min({input_height, input_width, channels}) != 0, "the input's height, width or channels are 0");
    weft_shape shape{4, {batch_size, input_height, input_width, channels}};
    const weft_tensor input = strided_floats(shape, input_pixel_stride), indices{WEFT_I32};
    const weft_tensor output = strided_floats(shape, output_pixel_stride);
    Planned plan;
    plan.op = plan_operator(node, {&input}, {&output, &indices}, threadpool, plan);
    plan.own_workspace.resize(plan.workspace_bytes);
    pass(weft_get_operator_shape(plan.op.get(), 0, &shape));
    op->planned = std::move(plan);
    op->buffers = {};
    if (output_height_out) *output_height_out = shape.dims[1];
    if (output_width_out) *output_width_out = shape.dims[2];
  });
}

xnn_status xnn_setup_argmax_pooling2d_nhwc_f32(xnn_operator_t op, const float* input, float* output, uint32_t* index) {
  return guarded([&] {
    const Planned& plan = planned_for_setup(op, WEFT_OP_ARGMAX_POOLING_2D);
    op->buffers = {plan.op.get(), {input}, {output, index}, 1, 2, op->planned.own_workspace.data()};
  });
}

xnn_status xnn_create_dynamic_fully_connected_nc_f32(float output_min, float output_max, uint32_t flags,
                                                     xnn_operator_t* op_out) {
  return create_operator(op_out, [&] {
    require(output_min <= output_max, "the bounds are not in order");
    return weft_node{.op = WEFT_OP_FULLY_CONNECTED,
                     .bounds = bounds_of(output_min, output_max),
                     .transpose_b = (flags & XNN_FLAG_TRANSPOSE_WEIGHTS) != 0};
  });
}

xnn_status xnn_reshape_dynamic_fully_connected_nc_f32(xnn_operator_t op, size_t batch_size, size_t input_channels,
                                                      size_t output_channels, size_t input_stride, size_t output_stride,
                                                      size_t* workspace_size, pthreadpool_t threadpool) {
  return guarded([&] {
    const weft_node& node = operator_of(op, WEFT_OP_FULLY_CONNECTED).node;
    size_t& result = present(workspace_size);
    require(input_channels != 0 && output_channels != 0, "a count of channels is 0");
    const weft_tensor input = strided_floats({2, {batch_size, input_channels}}, input_stride);
    const weft_tensor output = strided_floats({2, {batch_size, output_channels}}, output_stride);
    const weft_tensor bias{WEFT_F32, {1, {output_channels}}, WEFT_INPUT};
    weft_tensor filter{WEFT_F32, {2, {output_channels, input_channels}}, WEFT_INPUT};
    if (node.transpose_b) std::swap(filter.shape.dims[0], filter.shape.dims[1]);
    Planned plan;
    plan.op = plan_operator(node, {&input, &filter}, {&output}, threadpool, plan);
    plan.op_with_bias = plan_operator(node, {&input, &filter, &bias}, {&output}, threadpool, plan);
    result = plan.workspace_bytes;
    op->planned = std::move(plan);
    op->buffers = {};
  });
}

xnn_status xnn_setup_dynamic_fully_connected_nc_f32(xnn_operator_t op, void* workspace, const float* input,
                                                    const float* kernel, const float* bias, float* output) {
  return guarded([&] {
    const Planned& plan = planned_for_setup(op, WEFT_OP_FULLY_CONNECTED);
    require(workspace || plan.workspace_bytes == 0, "the workspace is null");
    const OwnedOperator& chosen = bias ? plan.op_with_bias : plan.op;
    op->buffers = {chosen.get(), {input, kernel, bias}, {output}, bias ? 3U : 2U, 1, workspace};
  });
}

xnn_status xnn_run_operator(xnn_operator_t op, pthreadpool_t threadpool) {
  return guarded([&] {
    const Buffers& buffers = present(op).buffers;
    require(buffers.op != nullptr, "the operator has not been set up since its reshape", xnn_status_invalid_state);
    weft_operator_call call{.input_count = buffers.input_count,
                            .inputs = buffers.inputs.data(),
                            .output_count = buffers.output_count,
                            .outputs = buffers.outputs.data(),
                            .workspace_bytes = op->planned.workspace_bytes,
                            .workspace = buffers.workspace,
                            .threadpool = threadpool};
    if (!std::align(WEFT_ALIGNMENT, 1, call.workspace, call.workspace_bytes)) call.workspace = nullptr;
    pass(weft_run_operator(buffers.op, &call));
  });
}

xnn_status xnn_delete_operator(xnn_operator_t op) {
  delete op;
  return xnn_status_success;
}
