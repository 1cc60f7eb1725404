// Unary and binary nodes.
#include <cmath>
#include <utility>

#include "xnnpack/scalar_operations.h"

namespace weft::xnn {
namespace {

constexpr std::pair<xnn_unary_operator, weft_op> kUnaryOps[] = {
    {xnn_unary_abs, WEFT_OP_ABS},
    {xnn_unary_approxgelu, WEFT_OP_GELU_TANH},
    {xnn_unary_bankers_rounding, WEFT_OP_ROUND},
    {xnn_unary_bitwise_not, WEFT_OP_BITWISE_NOT},
    {xnn_unary_ceiling, WEFT_OP_CEIL},
    {xnn_unary_clamp, WEFT_OP_CLAMP},
    {xnn_unary_cosine, WEFT_OP_COS},
    {xnn_unary_elu, WEFT_OP_ELU},
    {xnn_unary_exp, WEFT_OP_EXP},
    {xnn_unary_floor, WEFT_OP_FLOOR},
    {xnn_unary_gelu, WEFT_OP_GELU},
    {xnn_unary_hardswish, WEFT_OP_HARD_SWISH},
    {xnn_unary_leaky_relu, WEFT_OP_LEAKY_RELU},
    {xnn_unary_log, WEFT_OP_LOG},
    {xnn_unary_negate, WEFT_OP_NEGATE},
    {xnn_unary_reciprocal_square_root, WEFT_OP_RSQRT},
    {xnn_unary_sigmoid, WEFT_OP_SIGMOID},
    {xnn_unary_sign, WEFT_OP_SIGN},
    {xnn_unary_sine, WEFT_OP_SIN},
    {xnn_unary_square, WEFT_OP_SQUARE},
    {xnn_unary_square_root, WEFT_OP_SQRT},
    {xnn_unary_tanh, WEFT_OP_TANH},
};

constexpr std::pair<xnn_binary_operator, weft_op> kBinaryOps[] = {
    {xnn_binary_add, WEFT_OP_ADD},
    {xnn_binary_atan2, WEFT_OP_ATAN2},
    {xnn_binary_bitwise_and, WEFT_OP_BITWISE_AND},
    {xnn_binary_bitwise_or, WEFT_OP_BITWISE_OR},
    {xnn_binary_bitwise_xor, WEFT_OP_BITWISE_XOR},
    {xnn_binary_copysign, WEFT_OP_COPY_SIGN},
    {xnn_binary_divide, WEFT_OP_DIVIDE},
    {xnn_binary_maximum, WEFT_OP_MAXIMUM},
    {xnn_binary_minimum, WEFT_OP_MINIMUM},
    {xnn_binary_multiply, WEFT_OP_MULTIPLY},
    {xnn_binary_pow, WEFT_OP_POWER},
    {xnn_binary_prelu, WEFT_OP_PRELU},
    {xnn_binary_squared_difference, WEFT_OP_SQUARED_DIFFERENCE},
    {xnn_binary_subtract, WEFT_OP_SUBTRACT},
};

weft_node unary_node(xnn_unary_operator type, const xnn_unary_params* params) {
  weft_node node{op_for(kUnaryOps, type)};
  if (type == xnn_unary_clamp) node.bounds = {true, present(params).clamp.min, present(params).clamp.max};
  if (type == xnn_unary_leaky_relu) node.alpha = present(params).leaky_relu.negative_slope;
  if (type == xnn_unary_elu) {
    node.alpha = present(params).elu.alpha;
    require(node.alpha > 0, "ELU's alpha is not positive");
  }
  return node;
}

// Two conversions only relabel their input for a weighted node: floats as dynamically quantised, and qint8 codes as
// channelwise. The output then keeps the input's encoding.
void add_conversion(Definition& graph, Id input_id, Id output_id) {
  const Value input = graph.value(input_id);
  Value output = graph.value(output_id);
  const bool relabels = output.dynamically_quantized()
                            ? input.is_float()
                            : output.datatype == xnn_datatype_qcint8 && input.datatype == xnn_datatype_qint8;
  if (relabels && !output.tensor.data) {
    output.tensor.type = input.tensor.type;
    output.tensor.quantization = input.tensor.quantization;
    output.channel_scales = nullptr;
    graph.replace_value(output_id, output);
  }
  if (relabels || output.dynamically_quantized()) graph.allow_weighted_values();
  weft_node node{relabels ? WEFT_OP_COPY : WEFT_OP_CONVERT};
  // XNNPACK saturates at the largest integer that is also a float.
  if (input.is_float() && output.datatype == xnn_datatype_int32) node.bounds = {true, -0x1p31F, 0x1p31F - 128};
  graph.add_node(node, {input_id}, {output_id});
}

}  // namespace
}  // namespace weft::xnn

using namespace weft::xnn;

xnn_status xnn_define_unary(xnn_subgraph_t subgraph, xnn_unary_operator type, const xnn_unary_params* params,
                            uint32_t input_id, uint32_t output_id, uint32_t) {
  return define(subgraph, [&](Definition& graph) {
    if (type == xnn_unary_convert) {
      add_conversion(graph, input_id, output_id);
    } else if (const ScalarOperation* operation = scalar_operation(type)) {
      add_scalar_operation(graph, *operation, {}, input_id, input_id, output_id);
    } else {
      graph.add_node(unary_node(type, params), {input_id}, {output_id});
    }
  });
}

xnn_status xnn_define_binary(xnn_subgraph_t subgraph, xnn_binary_operator type, const xnn_binary_params* params,
                             uint32_t input1_id, uint32_t input2_id, uint32_t output_id, uint32_t) {
  return define(subgraph, [&](Definition& graph) {
    weft_bounds bounds{};
    if (params) bounds = bounds_of(static_cast<float>(params->output_min), static_cast<float>(params->output_max));
    if (const ScalarOperation* operation = scalar_operation(type, graph.value(output_id).tensor.type == WEFT_I32)) {
      add_scalar_operation(graph, *operation, bounds, input1_id, input2_id, output_id);
    } else {
      graph.add_node({.op = op_for(kBinaryOps, type), .bounds = bounds}, {input1_id, input2_id}, {output_id});
    }
  });
}
