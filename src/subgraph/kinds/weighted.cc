#include "subgraph/kinds/weighted.h"

#include "operators/gemm/dynamic_range.h"
#include "subgraph/graph/fusion.h"

namespace weft {
namespace {

Arithmetic arithmetic_of(const NodeView& node) {
  if (is_quantized8(node.input(0).type)) return Arithmetic::kStatic;
  return is_quantized(node.input(1).type) && !node.params.dequantize_filter ? Arithmetic::kDynamic : Arithmetic::kFloat;
}

// The longest sum that 32 bits hold whatever the data.
size_t max_integer_depth(const TensorInfo& filter) {
  const CodeRange codes = code_range(filter.type);
  const int32_t zero_point = filter.quantization.zero_point;
  const int32_t largest = is_quantized4(filter.type) ? 8 : std::max(zero_point - codes.min, codes.max - zero_point);
  return INT32_MAX / (255 * largest);
}

Epilogue epilogue_of(const NodeView& node, std::vector<ValueId>& inputs) {
  const Fusion* fusion = node.node.fusion.get();
  if (!fusion || fusion->stages.empty()) return {node.output(), node.bounds()};
  std::vector<EpilogueStage> stages = fusion->stages;
  for (EpilogueStage& stage : stages) {
    if (!stage.input) continue;
    stage.operand = node.input(*stage.input);
    inputs.push_back(node.input_id(*stage.input));
    stage.input = inputs.size() - 1;
  }
  TensorInfo result = fusion->result;
  result.pixel_stride = node.output().pixel_stride;
  return {result, node.bounds(), std::move(stages)};
}

}  // namespace

Status check_weighted_types(const NodeView& node) {
  const weft_type x = node.input(0).type, filter = node.input(1).type, y = node.output().type;
  const bool fits = is_float(x) ? is_float(y) && (is_float(filter) || is_quantized(filter))
                                : is_quantized8(x) && is_quantized8(y) && is_quantized(filter);
  if (!fits) return unsupported("it does not take ", x, " with a filter of ", filter, " to ", y);
  if (node.has_input(2) && (is_float(x) ? !is_float(node.input(2).type) : node.input(2).type != WEFT_I32)) {
    return invalid("the bias is ", node.input(2).type, ", but an input of ", x, " takes ",
                   is_float(x) ? "a float" : "i32");
  }
  const Quantization& quantization = node.input(1).quantization;
  const bool centred = quantization.zero_point == (filter == WEFT_QU4 ? 8 : 0);
  const bool plain_blocks = is_quantized4(filter) && quantization.axis == 0 && quantization.block_size % 32 == 0 &&
                            node.input(1).shape.channels() % std::max<size_t>(quantization.block_size, 1) == 0;
  if (is_quantized2(filter) || quantization.zero_points || (is_quantized4(filter) && !centred) ||
      (quantization.block_size && !plain_blocks)) {
    return unsupported("it does not take this filter's quantisation");
  }
  if (is_quantized4(filter) && node.params.op != WEFT_OP_FULLY_CONNECTED) {
    return unsupported("only a fully connected node takes a 4-bit filter");
  }
  if (node.input(1).quantization.block_size && !is_float(x)) return unsupported("scales by block need a float input");
  return {};
}

Status check_filter_shape(const NodeView& node, const FilterShape& shape) {
  const Value& filter = node.input(1);
  if (filter.quantization.scales && filter.quantization.axis != shape.column_axis) {
    return unsupported("the filter's scales run along axis ", filter.quantization.axis,
                       ", not along its output channels, axis ", shape.column_axis);
  }
  if (node.has_input(2) && node.input(2).shape.elements() != shape.columns) {
    return invalid("the bias has shape ", node.input(2).shape, ", but there are ", shape.columns, " output channels");
  }
  const size_t products = filter.quantization.block_size ? filter.quantization.block_size : shape.depth;
  if (arithmetic_of(node) != Arithmetic::kFloat && products > max_integer_depth(filter)) {
    return unsupported("a sum of ", products, " products could overflow 32 bits; the limit is ",
                       max_integer_depth(filter));
  }
  return {};
}

bool has_constant_weights(const NodeView& node) {
  return node.input(1).constant && (!node.has_input(2) || node.input(2).constant);
}

Status check_convolution_filter(const NodeView& node) {
  WEFT_TRY(check_weighted_types(node));
  if (!has_constant_weights(node)) return unsupported("the filter and the bias must be constant");
  const Shape& filter = node.input(1).shape;
  if (filter.rank != 4 || filter.elements() == 0)
    return invalid("the filter has shape ", filter, ", but needs 4 dimensions above 0");
  if (node.params.window.ceil_mode) return invalid("ceil mode is for pooling only");
  if (node.params.op != WEFT_OP_DEPTHWISE_CONVOLUTION_2D && node.params.groups && filter[0] % node.params.groups != 0) {
    return invalid("the filter's ", filter[0], " output channels do not divide into ", node.params.groups, " groups");
  }
  return check_window(node.params.window, {filter[1], filter[2]});
}

Status check_input_channels(const NodeView& node, size_t wanted) {
  const Shape& input = node.input(0).shape;
  if (input.channels() == wanted) return {};
  return invalid("the input ", input, " has ", input.channels(), " channels, but the filter ", node.input(1).shape,
                 " takes ", wanted);
}

FilterShape convolution_filter_shape(const Shape& filter) { return {0, filter[0], filter.product(1, 4)}; }

Filter filter_of(const NodeView& node, const FilterShape& shape) {
  const Fusion* fusion = node.node.fusion.get();
  const TensorInfo& result = fusion && !fusion->stages.empty() ? fusion->result : node.output();
  return {.arithmetic = arithmetic_of(node),
          .tensor = &node.input(1),
          .data = node.input(1).data,
          .columns = shape.columns,
          .depth = shape.depth,
          .transposed = shape.transposed,
          .matrices = shape.matrices,
          .bias_type = node.has_input(2) ? node.input(2).type : WEFT_F32,
          .bias_data = node.has_input(2) ? node.input(2).data : nullptr,
          .input_scale = node.input(0).quantization.scale,
          .output_scale = result.quantization.scale};
}

WeightedStep::WeightedStep(const NodeView& node, Lowering& lowering, ValueId input, bool dynamic, size_t ranges)
    : lowering_(lowering),
      output_(node.output_id()),
      inputs_{input, kNoValue, kNoValue},
      epilogue_(epilogue_of(node, inputs_)) {
  if (!dynamic) return;
  inputs_[kRangesInput] = lowering.temporary(dynamic_ranges(ranges));
  lowering.add(make_dynamic_range(lowering.kernels(), lowering.value(input), ranges), {input}, {inputs_[kRangesInput]});
}

void WeightedStep::add(std::shared_ptr<const Operator> op, ValueId panels) {
  inputs_[kPanelsInput] = panels;
  lowering_.add(std::move(op), inputs_, {output_});
}

}  // namespace weft
